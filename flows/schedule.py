"""Serve the refresh flow on a schedule, one deployment to a wave."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import prefect
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.schedules import CronSchedule
from prefect.deployments.runner import RunnerDeployment
from prefect.settings import get_current_settings
from prefect.types.entrypoint import EntrypointType

from fullsample.core.errors import SettingsError
from fullsample.core.progress import Say
from fullsample.flows.context import progress
from fullsample.flows.request import RunRequest, Schedule, WaveTarget
from fullsample.flows.wave import refresh
from fullsample.store import Store, journal

_WAVES_AT_ONCE = 2


def serve(request: RunRequest, schedule: Schedule) -> None:
    """Until interrupted."""
    say, when = progress.get(), _cron(schedule)
    deployments = [_deployment(target, request, when) for target in request.targets]
    with _announced(request, say):
        threading.Thread(target=_follow_logs, args=(request.targets, say), daemon=True).start()
        names = ", ".join(target.name for target in request.targets)
        say(f"Serving {names} on '{schedule.cron}' ({schedule.timezone}). Ctrl-C stops it.")
        prefect.serve(*deployments, limit=_WAVES_AT_ONCE, print_starting_message=False)


def _cron(schedule: Schedule) -> CronSchedule:
    try:
        return CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    except ValueError:
        raise SettingsError(
            f"'{schedule.cron}' in '{schedule.timezone}' is no schedule. Give --cron five fields, "
            'as in "0 6 1 * *", and --timezone a name such as Europe/London.'
        ) from None


def _deployment(target: WaveTarget, request: RunRequest, when: CronSchedule) -> RunnerDeployment:
    places = {"wave": str(target.file), "store": str(target.store)}
    return RunnerDeployment.from_flow(
        refresh,
        target.name,
        schedules=[when],
        parameters={**places, "workers": request.options.workers, "dask": request.options.dask},
        concurrency_limit=1,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


@contextmanager
def _announced(request: RunRequest, say: Say) -> Iterator[None]:
    """While our own server runs, keep its address and credential where only the owner can read."""
    if request.options.prefect_url:
        yield
        return
    _free_slots()
    api, file = get_current_settings().api, request.home / "server.json"
    assert api.url and api.auth_string
    file.touch(0o600)
    file.write_text(json.dumps({"url": api.url, "credential": api.auth_string.get_secret_value()}))
    say(f"Prefect's UI is at {api.url.removesuffix('/api')}. Its credential is in {file}")
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def _free_slots() -> None:
    """A run that died with the last server still holds its deployment's one slot."""
    with prefect.get_client(sync_client=True) as client:
        offset = 0
        while limits := client.read_global_concurrency_limits(limit=200, offset=offset):
            offset += len(limits)
            for limit in (each for each in limits if each.active_slots):
                free = GlobalConcurrencyLimitUpdate(active_slots=0)
                client.update_global_concurrency_limit(limit.name, free)


def _follow_logs(targets: list[WaveTarget], say: Say) -> None:
    """Tell the terminal how each run ends. The runs have processes of their own."""
    logs = {target.name: Store(target.store).run_log(target.name) for target in targets}
    sizes = {name: _size(log) for name, log in logs.items()}
    told = {name: len(journal.entries(log)) for name, log in logs.items()}
    while True:
        time.sleep(1)
        for name, log in logs.items():
            if (size := _size(log)) != sizes[name]:
                entries = journal.entries(log)
                for entry in entries[told[name] :]:
                    subject = f"{name}@{entry['version']}" if "version" in entry else name
                    line = f"{entry['time']} {subject}: {entry['event']}"
                    say("\n  ".join([line, *entry.get("faults", ())]))
                sizes[name], told[name] = size, len(entries)


def _size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0
