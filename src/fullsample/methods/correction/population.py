"""The population as a `Grid` of cells, and the cell that each person is in."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import in_order
from fullsample.core.study import Study, codes, places, weights
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.settings import Correct
from fullsample.stats.types import Floats, Ints

MOST_CELLS = 50_000


def build_grid(study: Study, section: Correct) -> Grid:
    wave = study.wave
    assert wave.cells is not None
    columns = wave.cells.columns
    if wave.population:
        cells = study.cells
        summed = "no_duplicate_cell" in wave.checks.overrides
        _refuse_bad_cells(cells, columns, summed)
        cells = cells.filter(cells["people"] > 0)
        labels = {column: cells[f"c{i}"] for i, column in enumerate(columns)}
        people = cells["people"].to_numpy()
    else:
        labels, people = _invited(study, columns)
    if not 0 < len(people) <= MOST_CELLS:
        raise InputError(f"The population must fill between 1 and {MOST_CELLS:,} cells.")
    levels = {column: in_order(labels[column]) for column in columns}
    coded = {column: places(labels[column], levels[column]) for column in columns}
    within = tuple(dict.fromkeys(section.within))
    others = tuple(c for c in wave.cells.demographics if c not in within)
    outcomes = tuple(sorted(wave.cells.outcomes, key=lambda c: c != section.harm))
    order = np.lexsort([coded[c] for c in (*others, *outcomes[::-1], *within[::-1])])
    coded = {column: values[order] for column, values in coded.items()}
    return Grid(within, others, outcomes, levels, coded, people[order], not wave.population)


def _refuse_bad_cells(cells: pl.DataFrame, columns: Sequence[str], summed: bool) -> None:
    faults = {
        "a negative count. Correct the population file": cells["smallest_row"] < 0,
        "more than one row. Give each cell once": (cells["population_rows"] > 1) & (not summed),
        "participants but no population. Make the labels, ages and follow-up agree": (
            (cells["participants"] > 0) & (cells["people"] == 0)
        ),
    }
    if found := [f"{bad.sum()} cells have {fault}." for fault, bad in faults.items() if bad.any()]:
        raise InputError(*(f"Cells of {', '.join(columns)}: {fault}" for fault in found))


def _invited(study: Study, columns: Sequence[str]) -> tuple[dict[str, pl.Series], Floats]:
    """With a register of non-participants and no population, the invited sample stands for it."""
    survey, register = study.wave.survey, study.wave.non_participants
    assert survey is not None and register is not None
    absent = study.non_participants
    both = pl.concat([study.survey.select(columns), absent.select(columns)])
    weight = np.r_[
        weights(study.survey, survey.design_weight),
        weights(absent, register.weight) * weights(absent, register.count),
    ]
    known = both.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not known.all():  # the unlinked are shared out among the cells of their demographics
        assert study.wave.cells is not None
        group = codes(both.select(study.wave.cells.demographics).to_struct())
        order = np.argsort(weight)  # so that the sums do not depend on the rows' order
        wanted, held = (
            np.bincount(group[order], w[order]) for w in (weight, weight * known.to_numpy())
        )
        weight = weight * (wanted / np.where(held > 0, held, 1))[group]
    cells = pl.DataFrame({"cell": both.to_struct(), "weight": weight}).filter(known)
    cells = cells.group_by("cell").agg(pl.col("weight").sort()).sort("cell")
    people = np.array([each.sum() for each in cells["weight"]])
    return cells["cell"].filter(people > 0).struct.unnest().to_dict(), people[people > 0]


def cells_of(rows: pl.DataFrame, grid: Grid, columns: Sequence[str]) -> Ints:
    """For each row, the first cell that agrees with it on these columns, or -1."""
    key = cell_key = np.zeros(1, np.intp)
    for column in columns:
        span = len(grid.levels[column]) + 1
        key = key * span + places(rows[column], grid.levels[column]) + 1
        cell_key = cell_key * span + grid.codes[column] + 1
    known, first = np.unique(cell_key, return_index=True)
    place = np.minimum(np.searchsorted(known, key), len(known) - 1)
    return np.where(known[place] == key, first[place], -1)


def locate(rows: pl.DataFrame, grid: Grid) -> Ints:
    """Each row's cell. Somebody with no link is filed under any cell of their demographics."""
    cell = cells_of(rows, grid, list(grid.levels))
    if (cell < 0).any():
        cell = np.where(cell < 0, cells_of(rows, grid, grid.within + grid.demographics), cell)
    if (cell < 0).any():
        raise InputError(
            f"Some participants' {', '.join(grid.within + grid.demographics)} occur nowhere in "
            "the population. Make the labels and ages agree."
        )
    return cell
