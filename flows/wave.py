"""The flow that turns a wave file into a stored version."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from prefect import Task, flow
from prefect.futures import PrefectFuture
from prefect.runtime import flow_run
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from fullsample import pipeline
from fullsample.core.errors import SettingsError
from fullsample.core.redaction import FlowError, RunError, withholding
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.runner import surroundings
from fullsample.store import Store, Version
from fullsample.store.recipe import stamps
from fullsample.store.wave_files import wave_hash, wave_name
from fullsample.store.writer import log_failure, writing
from fullsample.tasks import artifacts, computing, storing
from fullsample.tasks.base import sealed
from fullsample.wave import Wave, load_wave


@flow(name="fullsample-refresh", persist_result=False, retries=0)
def refresh(
    wave: str, store: str | None = None, workers: int | None = None, dask: str | None = None
) -> Version:
    """Store a new version of a wave, unless its inputs, settings and code are unchanged.

    Args:
        wave: The wave file.
        store: The store's folder. By default, `results` beside the wave file.
        workers: Threads for the wave's tasks.
        dask: The address of a Dask scheduler, in place of threads.
    """
    file = Path(wave).absolute()
    root = Path(store).absolute() if store else file.parent / "results"
    try:
        version = withholding(lambda: _refresh(file, Store(root), workers, dask))
    except RunError as failure:
        error = failure.error
    else:
        artifacts.succeeded(version)
        return version
    artifacts.failed(wave_name(file), error)
    raise FlowError(error)


def _refresh(file: Path, store: Store, workers: int | None, dask: str | None) -> Version:
    say, digest = surroundings.progress.get(), wave_hash(file)
    try:
        wave = load_wave(file)
    except SettingsError as error:
        log_failure(store, file, error)
        raise
    steady = digest if digest == wave_hash(file) else None
    with writing(store, wave.name, file, steady, flow_run.id, say) as writer:
        before = stamps(wave)
        recipe = storing.fingerprint(**sealed(wave=wave, store=store.root))
        if version := writer.reuse(recipe):
            return version
        writer.log("started", wave_file=str(file), fingerprint=recipe["fingerprint"])
        with _runner(workers, dask) as runner:
            study, tables = _compute(wave, runner)
        say(f"{wave.name}: report")
        both = sealed(tables=tables, writer=writer, made_from=recipe)
        files = storing.report(**both, **sealed(study=study))
        stored: Version = storing.store(**both, **sealed(wave=wave, before=before, contents=files))
        return stored


def _runner(workers: int | None, dask: str | None) -> AbstractContextManager[TaskRunner[Any]]:
    if dask:
        from fullsample.flows.cluster import dask_runner

        return dask_runner(dask)
    return ThreadPoolTaskRunner(workers or min(os.cpu_count() or 1, 4))


def _compute(wave: Wave, runner: TaskRunner[Any]) -> tuple[Study, Tables]:
    """What `pipeline.analyse` does, with each piece as a task."""

    def submit(task: Task[..., Any], name: str, **inputs: object) -> PrefectFuture[Any]:
        future: PrefectFuture[Any] = runner.submit(task, {"name": name, **sealed(**inputs)})
        return future

    def do(task: Task[..., Any], name: str, **inputs: object) -> Any:
        surroundings.progress.get()(f"{wave.name}: {name}")
        return submit(task, name, **inputs).result()

    study = do(computing.read, "read", wave=wave)
    for name in pipeline.steps(wave):
        study = do(computing.step, name, study=study)
    plans = do(computing.plan, "plan", study=study)

    batches = [
        [
            submit(computing.batch, f"{plan.name}: batch {number}", work=work)
            for number, work in enumerate(plan.batches, 1)
        ]
        for plan in plans
    ]
    estimates = []
    for plan, futures in zip(plans, batches, strict=True):
        surroundings.progress.get()(f"{wave.name}: {plan.name}")
        shared = None
        if parts := [future.result() for future in futures]:
            name = f"{plan.name}: gather"
            shared = submit(computing.gather, name, work=plan.gather, parts=parts).result()
        estimates += [
            submit(computing.estimate, f"{plan.name}: {name}", work=work, shared=shared)
            for name, work in plan.estimates.items()
        ]
    parts = [future.result() for future in estimates]
    return study, computing.results(**sealed(study=study, parts=parts))
