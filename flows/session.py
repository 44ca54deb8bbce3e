"""The flow runs of one command."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import TaskRunFilter, TaskRunFilterId

from fullsample.core.errors import FullsampleError, SettingsError
from fullsample.core.redaction import RunError
from fullsample.flows import context
from fullsample.flows.request import RunRequest, WaveOutcome, WaveTarget
from fullsample.flows.server import send_events
from fullsample.flows.wave import refresh
from fullsample.store.fingerprint import code
from fullsample.store.wave_files import read_wave

_WAVES_AT_ONCE_ON_DASK = 4
_SECONDS_TO_SEND, _SECONDS_TO_RECORD = 30, 10
_POLL_SECONDS = 0.02
_PAGE = 200
"""The most task runs that Prefect returns at once."""


def preload(request: RunRequest) -> None:
    """Import what the flow will need, while the server starts."""
    code()
    with suppress(FullsampleError):
        read_wave(request.targets[0].file).methods()


@contextmanager
def connected(request: RunRequest) -> Iterator[None]:
    """See that the server answers; afterwards, that it has heard of every task run.

    Our own server ends with the command, so it must have recorded them too.
    """
    if request.options.prefect_url:
        _greet()
    ended: list[UUID] = []
    context.task_ended.set(ended.append)
    try:
        yield
    finally:
        send_events(_SECONDS_TO_SEND)
        if not request.options.prefect_url:
            _wait_until_final(set(ended))


def _wait_until_final(task_runs: set[UUID]) -> None:
    """Give up in the end: the store, not Prefect, is the audit record."""
    deadline = time.monotonic() + _SECONDS_TO_RECORD
    with get_client(sync_client=True) as client:
        while task_runs and time.monotonic() < deadline:
            some = TaskRunFilter(id=TaskRunFilterId(any_=list(task_runs)[:_PAGE]))
            found = client.read_task_runs(task_run_filter=some)
            if final := {run.id for run in found if run.state and run.state.is_final()}:
                task_runs -= final
            else:
                time.sleep(_POLL_SECONDS)


def _greet() -> None:
    try:
        with get_client(sync_client=True) as client:
            client.hello().raise_for_status()
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403):
            raise SettingsError(
                "--prefect-url: the server refused us. Set PREFECT_API_AUTH_STRING or "
                "PREFECT_API_KEY to your credential."
            ) from None
        raise SettingsError(
            "--prefect-url: no Prefect server answers there. Its address ends in /api."
        ) from None


def run(request: RunRequest, send: Callable[[WaveOutcome], object]) -> None:
    options = request.options

    def run_one(target: WaveTarget) -> None:
        named = refresh.with_options(flow_run_name=target.name)
        try:
            version = named(str(target.file), str(target.store), options.workers, options.dask)
            send(WaveOutcome(target.name, version))
        except RunError as failure:
            send(WaveOutcome(target.name, failure.error))

    if not options.dask:
        for target in request.targets:
            run_one(target)
        return

    from fullsample.flows.cluster import recorded

    at_once = options.workers or _WAVES_AT_ONCE_ON_DASK
    with recorded(options.dask), ThreadPoolExecutor(at_once) as pool:
        for each in [pool.submit(copy_context().run, run_one, t) for t in request.targets]:
            each.result()
