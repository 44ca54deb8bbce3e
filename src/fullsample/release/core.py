"""Disclosure rules for the tables that belong to no method."""

import polars as pl

from fullsample.labels import domain_name
from fullsample.release.rules import Rule
from fullsample.report.view import View

MOST_CELLS = 1500
"""The work of protecting a population table grows with the cube of its cells."""


def _cells(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Name each cell as a domain. A benchmark survey's counts are weights, so they stay inside."""
    wave = view.wave
    if not wave.cells or not wave.population or wave.population.weight or len(table) > MOST_CELLS:
        return table.clear()
    cells = pl.DataFrame([table[column] for column in wave.cells.columns])
    names = pl.Series("domain", [domain_name(row) for row in cells.iter_rows(named=True)])
    return cells.with_columns(names, table["count"])


RULES = {
    "population": Rule(
        "People in the population, by cell", ("domain",), counts=("count",), prepare=_cells
    ),
    "checks": Rule("Checks on the inputs", ("check", "status", "description", "reason")),
    "notes": Rule(
        "Fallbacks and warnings", ("method", "subject", "level", "note"), counts=("count",)
    ),
}
