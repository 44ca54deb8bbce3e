"""What every task has in common."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import Any, TypeVar

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from fullsample.core.redaction import RunError, TransientError, withholding
from fullsample.pipeline import blas

R = TypeVar("R")


class Sealed:
    """A task's input, which Prefect and Dask would otherwise search for futures, and hash."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __dask_tokenize__(self) -> int:
        return id(self)  # Each submission is unique already, by its task run's id.


def sealed(**inputs: object) -> dict[str, Any]:
    return {name: Sealed(value) for name, value in inputs.items()}


def guarded_task(function: Callable[..., R]) -> Task[..., R]:
    """A task of which Prefect keeps no input, result or error text. `name` names a run of it."""

    @wraps(function)
    def guarded(*arguments: Any, **named: Any) -> R:
        blas().limit(limits=1)  # Never lifted, since other tasks share the process.
        inputs = signature(function).bind(*arguments, **named).arguments
        opened = {k: v.value if isinstance(v, Sealed) else v for k, v in inputs.items()}
        return withholding(lambda: function(**opened))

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
