"""Each check as one of Great Expectations' own expectations, and what its result says."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

import pandas as pd
from great_expectations.core import ExpectationValidationResult
from great_expectations.expectations import (
    ExpectColumnSumToBeBetween,
    ExpectColumnUniqueValueCountToBeBetween,
    ExpectColumnValuesToBeBetween,
    ExpectColumnValuesToBeUnique,
    ExpectCompoundColumnsToBeUnique,
)
from great_expectations.expectations.expectation import Expectation
from great_expectations.expectations.metadata_types import FailureSeverity
from great_expectations.expectations.row_conditions import Column

from fullsample.expectations.suite import SUITE, Broken, ControlRange, PopulationCells

if TYPE_CHECKING:
    from fullsample.core.check_settings import CheckName

Validate = Callable[[str, pd.DataFrame, Sequence[Expectation]], list[ExpectationValidationResult]]
"""Runs a suite of this name on these rows, and gives a result for each expectation."""


def judge_cells(cells: PopulationCells, validate: Validate) -> Broken:
    """Completeness, uniqueness, signs and control totals, on the population's cells."""
    measures = {"cell": cells.cell, "people": cells.people, "smallest_count": cells.smallest_count}
    rows = pd.DataFrame({**cells.codes, **measures})
    controls = list(dict.fromkeys(cells.controls))  # A suite holds equal expectations once.
    of_table = [] if cells.combinations is None else _of_a_table_of_counts(cells)
    results = validate("population cells", rows, [*map(_control_total, controls), *of_table])

    broken: Broken = {}
    if controls:
        met = {control: r.success for control, r in zip(controls, results, strict=False)}
        broken["control_totals"] = [i for i, each in enumerate(cells.controls) if not met[each]]
    if of_table:
        complete, unique, signs = results[len(controls) :]
        broken["complete_grid"] = [] if complete.success else [0]
        broken["no_duplicate_cell"] = sorted({cells.cell[row] for row in _unexpected(unique)})
        broken["no_negative_cell"] = sorted({cells.cell[row] for row in _unexpected(signs)})
    return broken


def judge_evidence(evidence: Mapping[CheckName, list[float]], validate: Validate) -> Broken:
    """Each statistical check's aggregates are one column of a single batch.

    Shorter columns end in nulls, which the expectations pass over, so the evidence may hold none.
    """
    columns = {name: pd.Series(values) for name, values in evidence.items()}
    if undefined := [name for name, column in columns.items() if column.hasnans]:
        raise ArithmeticError(f"The evidence for {', '.join(undefined)} is undefined.")
    results = validate("evidence", pd.DataFrame(columns), [*map(_within_limits, columns)])
    return dict(zip(columns, map(_unexpected, results), strict=True))


def _of_a_table_of_counts(cells: PopulationCells) -> list[Expectation]:
    complete = ExpectColumnUniqueValueCountToBeBetween(
        column="cell", min_value=cells.combinations, **_about("complete_grid")
    )
    labels, about = list(cells.codes), _about("no_duplicate_cell")
    unique = (
        ExpectCompoundColumnsToBeUnique(column_list=labels, **about)
        if len(labels) > 1
        else ExpectColumnValuesToBeUnique(column=labels[0], **about)
    )
    signs = ExpectColumnValuesToBeBetween(
        column="smallest_count", min_value=0, **_about("no_negative_cell")
    )
    return [complete, unique, signs]


def _control_total(control: ControlRange) -> Expectation:
    conditions = [Column(column) == code for column, code in control.where]
    return ExpectColumnSumToBeBetween(
        column="people",
        min_value=control.least,
        max_value=control.most,
        row_condition=reduce(operator.and_, conditions) if conditions else None,
        **_about("control_totals"),
    )


def _within_limits(name: CheckName) -> Expectation:
    expected = SUITE[name]
    return ExpectColumnValuesToBeBetween(
        column=name,
        min_value=expected.least,
        max_value=expected.most,
        strict_min=expected.strictly,
        **_about(name),
    )


def _about(name: CheckName) -> dict[str, Any]:
    expected = SUITE[name]
    return {
        "description": expected.description,
        "notes": expected.remedy,
        "severity": FailureSeverity.CRITICAL if expected.stops else FailureSeverity.WARNING,
        "catch_exceptions": False,
    }


def _unexpected(result: ExpectationValidationResult) -> list[int]:
    """The rows that broke an expectation."""
    return list(result.result["unexpected_index_list"])
