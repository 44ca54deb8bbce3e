"""Run the suites in a Great Expectations context that keeps nothing and calls nobody."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING

import great_expectations as gx
import pandas as pd
from great_expectations.core import ExpectationValidationResult
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.datasource.fluent import PandasDatasource
from great_expectations.expectations.expectation import Expectation

from fullsample.expectations.judging import Validate, judge_cells, judge_evidence
from fullsample.expectations.suite import Broken, PopulationCells

if TYPE_CHECKING:
    from fullsample.core.check_settings import CheckName

# Making a context also makes it the process's current one, so calls take turns.
_ONE_AT_A_TIME = Lock()


def run_suites(evidence: Mapping[CheckName, list[float]], cells: PopulationCells | None) -> Broken:
    """One suite on the population's cells, and one on the statistical checks' evidence."""
    with validator() as validate:
        broken = judge_cells(cells, validate) if cells else {}
        return broken | (judge_evidence(evidence, validate) if evidence else {})


@contextmanager
def validator() -> Iterator[Validate]:
    """Runs suites in a context of its own."""
    with _ONE_AT_A_TIME:
        context = gx.get_context(mode="ephemeral", project_config=_quiet())
        yield partial(_validate, context.data_sources.add_pandas("wave"))


def _validate(
    source: PandasDatasource, name: str, rows: pd.DataFrame, expectations: Sequence[Expectation]
) -> list[ExpectationValidationResult]:
    """The expectations' results, in the expectations' order."""
    for place, expectation in enumerate(expectations):
        expectation.meta = {"place": place}
    whole = source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all")
    suite = gx.ExpectationSuite(name, expectations)
    results = whole.get_batch({"dataframe": rows}).validate(suite, result_format="COMPLETE").results
    by_place = {r.expectation_config.meta["place"]: r for r in results if r.expectation_config}
    return [by_place[place] for place in range(len(expectations))]


def _quiet() -> DataContextConfig:
    """No analytics, no progress bars and nothing on disk."""
    return DataContextConfig(
        analytics_enabled=False,
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
    )
