"""Run tasks on a Dask cluster."""

import asyncio
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from prefect.settings import get_current_settings

from fullsample.core.errors import SettingsError
from fullsample.flows.loopback import LOOPBACK, no_proxy
from fullsample.flows.server import send_events
from fullsample.store.fingerprint import code
from fullsample.store.manifest import CodeVersion
from fullsample.store.revision import code_changes

try:
    from distributed import Client
    from prefect_dask.task_runners import DaskTaskRunner
except ImportError:
    raise SettingsError('--dask needs an extra. In the checkout: pip install ".[dask]"') from None

_SECONDS_TO_ANSWER = 10


@contextmanager
def dask_runner(address: str) -> Iterator[DaskTaskRunner]:
    """A runner on workers that have this code, so that the manifest tells the truth."""
    with DaskTaskRunner(address=address, client_kwargs={"timeout": _SECONDS_TO_ANSWER}) as runner:
        with _answering(address):
            client: Any = runner.client
            client.wait_for_workers(1, timeout=6 * _SECONDS_TO_ANSWER)
        api_is_local = urlsplit(get_current_settings().api.url or "").hostname == LOOPBACK
        for worker, found in client.run(_introduce, on_error="return").items():
            if isinstance(found, OSError):  # It has just gone, and Dask will do without it.
                continue
            if isinstance(found, Exception):
                raise SettingsError(f"Dask worker {worker}: install our dask extra there.")
            if changes := code_changes(code(), found[1]):
                raise SettingsError(
                    f"Dask worker {worker} has other code ({'; '.join(changes)}). Install the "
                    "same releases there, and restart it."
                )
            if api_is_local and found[0] != platform.node():
                raise SettingsError(
                    f"Dask worker {worker} is on another machine, so it cannot reach a Prefect "
                    "server on loopback. Name one that it can reach with --prefect-url."
                )
        yield runner


@contextmanager
def recorded(address: str) -> Iterator[None]:
    """Have the workers report to this command's server, and finish doing so before it stops.

    A worker keeps its connection to the first server that it reports to until it is drained.
    """
    with ExitStack() as stack:
        with _answering(address):
            connect: Any = Client
            client = stack.enter_context(
                connect(address, timeout=_SECONDS_TO_ANSWER, set_as_default=False)
            )
        client.run(_drain, on_error="ignore")
        try:
            yield
        finally:
            with suppress(OSError):
                client.run(_drain, on_error="ignore")


@contextmanager
def _answering(address: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError):
        raise SettingsError(
            f"--dask: no scheduler with a worker answers at {address}. Check the address."
        ) from None


def _introduce() -> tuple[str, CodeVersion]:
    os.environ.update(no_proxy())
    return platform.node(), code()


async def _drain() -> None:
    await asyncio.to_thread(send_events, timeout=_SECONDS_TO_ANSWER)
