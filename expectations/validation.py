"""Judge the evidence with Great Expectations. No other module imports it."""

from __future__ import annotations

from collections.abc import Mapping
from threading import Lock
from typing import TYPE_CHECKING

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.core.expect_column_values_to_be_between import (
    ExpectColumnValuesToBeBetween,
)
from great_expectations.expectations.metadata_types import FailureSeverity

from fullsample.expectations.suite import SUITE

if TYPE_CHECKING:
    from fullsample.core.check_settings import CheckName

# Making a context also makes it the process's current one, so calls take turns.
_ONE_AT_A_TIME = Lock()


def run_suite(evidence: Mapping[CheckName, list[float]]) -> dict[CheckName, list[int]]:
    """Each check's aggregates are one column of a single batch.

    Shorter columns end in nulls, which the expectations pass over, so the evidence may hold none.
    """
    columns = {name: pd.Series(values) for name, values in evidence.items()}
    if undefined := [name for name, column in columns.items() if column.hasnans]:
        raise ArithmeticError(f"The evidence for {', '.join(undefined)} is undefined.")
    with _ONE_AT_A_TIME:
        source = gx.get_context(mode="ephemeral", project_config=_quiet()).data_sources
        whole = source.add_pandas("wave").add_dataframe_asset("evidence")
        batch = whole.add_batch_definition_whole_dataframe("all").get_batch(
            {"dataframe": pd.DataFrame(columns)}
        )
        suite = gx.ExpectationSuite("population margins", [_expectation(name) for name in columns])
        results = batch.validate(suite, result_format="COMPLETE").results
    broken = {}
    for result in results:
        assert result.expectation_config is not None
        broken[result.expectation_config.kwargs["column"]] = result.result["unexpected_index_list"]
    return broken


def _expectation(name: CheckName) -> ExpectColumnValuesToBeBetween:
    expected = SUITE[name]
    return ExpectColumnValuesToBeBetween(
        column=name,
        min_value=expected.least,
        max_value=expected.most,
        strict_min=expected.strictly,
        description=expected.description,
        notes=expected.remedy,
        severity=FailureSeverity.CRITICAL if expected.stops else FailureSeverity.WARNING,
        catch_exceptions=False,
    )


def _quiet() -> DataContextConfig:
    """No analytics, no progress bars and nothing on disk."""
    return DataContextConfig(
        analytics_enabled=False,
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
    )
