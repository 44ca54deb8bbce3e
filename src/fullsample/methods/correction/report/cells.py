"""Released figures as a sheet's cells: a number where there is one, and otherwise a marker."""

from fullsample.core.sheets import Cell, Number
from fullsample.core.view import CAUTION, MARKER, Row, why_absent
from fullsample.methods.correction.report.results import ScenarioResults
from fullsample.report.formats import Percent, decimals_of, known

BESIDE = (
    *("Usual", "Usual: lower limit", "Usual: upper limit"),
    *("Corrected", "Corrected: lower limit", "Corrected: upper limit"),
)
"""The headings of `beside`."""


def cell(row: Row, key: str, result: ScenarioResults | None = None) -> Cell:
    """With a `result`, a figure on its scale: a share is in per cent. Without, a base."""
    if not known(value := row.get(key)):
        return (key == "estimate" and row.get("bound")) or why_absent(row)
    if result is None:
        return Number(row[key], decimals_of([value]))
    value = row[key] * (100 if isinstance(result.style, Percent) else 1)
    caution = key == "estimate" and row.get(MARKER) == CAUTION
    return Number(round(value, result.decimals) + 0.0, result.decimals, caution)


def beside(result: ScenarioResults) -> list[Cell]:
    """The usual figure and any corrected one, each with its limits."""
    rows = [result.usual] if result.uncorrected else [result.usual, result.corrected]
    return [cell(row, key, result) for row in rows for key in ("estimate", "lower", "upper")]
