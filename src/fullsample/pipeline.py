"""The steps of a run, in order. The flow runs each as a task; `analyse` just calls them."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import polars as pl
from threadpoolctl import ThreadpoolController

from fullsample.core.errors import Faults
from fullsample.core.glossary import GLOSSARY
from fullsample.core.method import Plan
from fullsample.core.notes import notes_table
from fullsample.core.study import Study
from fullsample.core.tables import Tables, merge
from fullsample.core.wave import BaseWave
from fullsample.readers.cells import count_cells
from fullsample.readers.study import read_study


def steps(wave: BaseWave, checks: bool = True) -> dict[str, Callable[[Study], Study]]:
    """What happens between reading and planning, by name."""
    found: dict[str, Callable[[Study], Study]] = {}
    for method in wave.methods():
        if method.step:
            found[method.step.name] = method.step.run
    if wave.cells:
        found["count"] = count_cells
    if checks:
        found["check"] = _check
    return found


def _check(study: Study) -> Study:
    from fullsample.checks.run import check

    return study.with_tables(check(study))


def prepare(wave: BaseWave, checks: bool = True) -> Study:
    study = read_study(wave)
    for step in steps(wave, checks).values():
        study = step(study)
    return study


def plans(study: Study) -> list[Plan]:
    faults, found = Faults(), list[Plan]()
    for method in study.wave.methods():
        with faults.gather():
            found += method.plan(study)
    faults.raise_any()
    return found


def results(study: Study, parts: Iterable[Tables]) -> Tables:
    tables = merge([notes_table("", []), study.tables, *parts])
    tables[GLOSSARY] = tables.pop(GLOSSARY).unique().sort(pl.all())
    return tables


def blas() -> ThreadpoolController:
    """Hold this to one thread during a run: a threaded sum differs in its last digits."""
    return _loaded_blas("scipy.special" in sys.modules)


@cache
def _loaded_blas(with_scipys: bool) -> ThreadpoolController:
    return ThreadpoolController()


def analyse(wave: BaseWave, checks: bool = True) -> Tables:
    wave.methods()  # Importing them loads the BLAS libraries that they use.
    with blas().limit(limits=1):
        return compute(prepare(wave, checks))


def compute(study: Study) -> Tables:
    with ThreadPoolExecutor(2) as pool:
        return results(study, (part for plan in plans(study) for part in _work(plan, pool)))


def _work(plan: Plan, pool: ThreadPoolExecutor) -> list[Tables]:
    shared = None
    if plan.batches:
        shared = plan.gather(list(pool.map(lambda batch: batch(), plan.batches)))
    return list(pool.map(lambda estimate: estimate(shared), plan.estimates.values()))
