"""The flow runs of one command."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import copy_context

from prefect import get_client
from prefect.events.worker import EventsWorker

from fullsample.core.errors import FullsampleError, SettingsError
from fullsample.core.redaction import RunError
from fullsample.flows.wave import refresh
from fullsample.runner.job import Job, Outcome, Target
from fullsample.store.recipe import code
from fullsample.wave import load_wave

_WAVES_AT_ONCE_ON_DASK = 4


def preload(job: Job) -> None:
    """Import what the flow will need, while the server starts."""
    code()
    with suppress(FullsampleError):
        load_wave(job.targets[0].file).methods()


@contextmanager
def connected(job: Job) -> Iterator[None]:
    """See that the server answers; afterwards, that it has heard of every task run."""
    if job.options.prefect_url:
        _greet()
    try:
        yield
    finally:
        EventsWorker.drain_all(timeout=30)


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


def run(job: Job, send: Callable[[Outcome], object]) -> None:
    options = job.options

    def run_one(target: Target) -> None:
        named = refresh.with_options(flow_run_name=target.name)
        try:
            version = named(str(target.file), str(target.store), options.workers, options.dask)
            send(Outcome(target.name, version))
        except RunError as failure:
            send(Outcome(target.name, failure.error))

    if not options.dask:
        for target in job.targets:
            run_one(target)
        return

    from fullsample.flows.cluster import recorded

    at_once = options.workers or _WAVES_AT_ONCE_ON_DASK
    with recorded(options.dask), ThreadPoolExecutor(at_once) as pool:
        for each in [pool.submit(copy_context().run, run_one, t) for t in job.targets]:
            each.result()
