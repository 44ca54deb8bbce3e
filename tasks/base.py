"""What every task has in common."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from fullsample.faults import RunError, TransientError, withholding
from fullsample.pipeline import blas

R = TypeVar("R")


def guarded_task(function: Callable[..., R]) -> Task[..., R]:
    """A task of which Prefect keeps no input, result or error text. `name` names a run of it."""

    @wraps(function)
    def guarded(*arguments: Any, **named: Any) -> R:
        blas().limit(limits=1)  # Never lifted, since other tasks share the process.
        return withholding(lambda: function(*arguments, **named))

    return Task(
        guarded,
        task_run_name="{name}" if "name" in signature(function).parameters else function.__name__,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=3,
        retry_delay_seconds=[1, 4, 15],
        retry_condition_fn=_may_pass,
    )


def _may_pass(task: Task[..., Any], task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, RunError) and isinstance(state.data.error, TransientError)
