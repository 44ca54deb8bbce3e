"""What every task has in common: Prefect learns its name and its upstream tasks, and no value."""

from collections.abc import Callable
from typing import Any

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

from fullsample.core.redaction import RunError, TransientError, redacted
from fullsample.pipeline import blas


class Opaque:
    """A task's argument or result, which Prefect and Dask would otherwise walk through and hash."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __dask_tokenize__(self) -> int:
        return id(self)  # Each submission is unique already, by its task run's id.


def guarded_task(function: Callable[..., Any], name: str, description: str) -> Task[..., Opaque]:
    """A task of which Prefect keeps no argument, result or error text.

    It calls `function` on an opaque `argument`, then on the results of the `upstream` tasks. These
    are given as futures, from which Prefect draws the graph.
    """

    def guarded(run_name: str, argument: Opaque, upstream: list[Opaque]) -> Opaque:
        blas().limit(limits=1)  # Never lifted, since other tasks share the process.
        inputs = [each.value for each in (argument, *upstream)]
        return Opaque(redacted(lambda: function(*inputs)))

    guarded.__name__ = guarded.__qualname__ = name  # Prefect's and Dask's keys start with it.
    return Task(
        guarded,
        name=name,
        description=description,
        task_run_name="{run_name}",
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=3,
        retry_delay_seconds=[1, 4, 15],
        retry_condition_fn=_may_pass,
    )


def task(function: Callable[..., Any]) -> Task[..., Opaque]:
    """`guarded_task` as a decorator, which takes the name and description from the function."""
    return guarded_task(function, function.__name__, function.__doc__ or "")


def _may_pass(task: Task[..., Any], task_run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, RunError) and isinstance(state.data.error, TransientError)
