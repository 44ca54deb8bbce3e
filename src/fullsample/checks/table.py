"""Evidence on the population's table by itself."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np
import polars as pl

from fullsample.checks.evidence import FEW, Evidence, listing, place
from fullsample.core.check_settings import CheckName, Checks
from fullsample.core.errors import SettingsError
from fullsample.core.labels import find, in_order
from fullsample.core.settings import nearest


def examine_counts(cells: pl.DataFrame, columns: tuple[str, ...]) -> dict[CheckName, Evidence]:
    """For a table that the user counted. One that we count from people has none of these faults."""
    listed = cells.filter(pl.col("population_rows") > 0)
    labels = listed.select(f"c{i}" for i in range(len(columns)))
    levels = [in_order(column.unique()) for column in labels]
    lacking = prod(map(len, levels)) - len(listed)

    def name(cell: tuple[str, ...]) -> str:
        return place(dict(zip(columns, cell, strict=True)))

    def absent(_: list[int]) -> str:
        present = set(labels.iter_rows())
        gaps = (name(cell) for cell in product(*levels) if cell not in present)
        return f"The population has no row for {_cells(lacking)}: {listing(gaps)}."

    def of_rows(column: str, fault: str) -> Evidence:
        def explain(broken: list[int]) -> str:
            names = (name(labels.row(row)) for row in broken)
            return f"The population has {fault} for {_cells(len(broken))}: {listing(names)}."

        return Evidence(listed[column].cast(pl.Float64).to_numpy(), explain)

    return {
        "complete_grid": Evidence(np.array([float(lacking)]), absent),
        "no_duplicate_cell": of_rows("population_rows", "more than one row"),
        "no_negative_cell": of_rows("smallest_row", "a negative count"),
    }


def control_totals(cells: pl.DataFrame, columns: tuple[str, ...], checks: Checks) -> Evidence:
    """By total, how far the population is beyond the tolerance, as a share of the total."""

    def gaps() -> Iterator[tuple[float, str]]:
        for control in checks.control_totals:
            people = _part(cells, columns, control.where)["people"].sum()
            gap = float(people) / control.total - 1
            tolerance = checks.tolerance if control.tolerance is None else control.tolerance
            held = "far fewer" if people < FEW else f"{people:,.0f} ({gap:+.2%})"
            yield (
                round(abs(gap) - tolerance, 12),
                f"For {place(control.where)} the control total is {control.total:,.0f} and the "
                f"population holds {held}; the tolerance is {100 * tolerance:g}%.",
            )

    return Evidence.each(gaps())


def _part(cells: pl.DataFrame, columns: tuple[str, ...], where: dict[str, str]) -> pl.DataFrame:
    keep = pl.lit(True)
    for column, wanted in where.items():
        if column not in columns:
            hint = nearest(column, columns)
            raise SettingsError(f"checks.control_totals: '{column}' is not in [cells]. {hint}")
        labels = cells[f"c{columns.index(column)}"]
        if (label := find(wanted, labels.unique())) is None:
            hint = nearest(wanted, in_order(labels.filter(cells["people"] >= FEW)))
            raise SettingsError(f"checks.control_totals: '{column}' has no '{wanted}'. {hint}")
        keep &= pl.col(labels.name) == label
    return cells.filter(keep)


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count != 1)}"
