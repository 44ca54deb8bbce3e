"""The pipeline's pieces. They may run on any worker, and write nothing."""

from collections.abc import Callable
from typing import Any

from fullsample import pipeline
from fullsample.checks.run import check
from fullsample.core.method import Plan
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.readers.study import read_study
from fullsample.runner import surroundings
from fullsample.tasks.base import guarded_task
from fullsample.wave import Wave


@guarded_task
def read(name: str, wave: Wave) -> Study:
    return read_study(wave)


@guarded_task
def step(name: str, study: Study) -> Study:
    if name == "check":
        return study.with_tables(check(study, surroundings.validator.get()))
    return pipeline.steps(study.wave)[name](study)


@guarded_task
def plan(name: str, study: Study) -> list[Plan]:
    return pipeline.plans(study)


@guarded_task
def batch(name: str, work: Callable[[], Any]) -> Any:
    return work()


@guarded_task
def gather(name: str, work: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    return work(parts)


@guarded_task
def estimate(name: str, work: Callable[[Any], Tables], shared: Any) -> Tables:
    return work(shared)


@guarded_task
def results(study: Study, parts: list[Tables]) -> Tables:
    return pipeline.results(study, parts)
