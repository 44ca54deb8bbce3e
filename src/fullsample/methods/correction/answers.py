"""A survey column as the numbers that are imputed."""

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.labels import domain_name, in_order, truth
from fullsample.core.study import places
from fullsample.methods.correction.grid import MOST_LEVELS, Grid, known_label
from fullsample.methods.correction.sample import Variable
from fullsample.methods.correction.settings import Correct
from fullsample.stats.types import Flags, Ints


def read_variable(
    section: Correct, rows: pl.DataFrame, cell: Ints, listed: Flags, linked: Flags, grid: Grid
) -> Variable:
    name, column = section.variable, rows[section.variable]
    levels, by_cell = ["0", "1"] if section.kind == "binary" else [], None
    if column.dtype != pl.String:
        values = column.to_numpy().astype(float)
    else:
        labels = grid.levels.get(name) or in_order(column.drop_nulls().unique())
        meaning = np.arange(len(labels), dtype=float)
        if section.kind == "category":
            levels = labels
        elif section.yes:
            meaning = np.isin(labels, [known_label(name, y, labels) for y in section.yes]) * 1.0
        elif name in grid.outcomes:
            meaning = (meaning != grid.no_event(name)) * 1.0
        elif all(map(truth, labels)):
            meaning = np.array([truth(label) == "1" for label in labels], float)
        else:
            raise SettingsError(f"'{name}': name the labels that count, with yes = [...].")
        values = np.append(meaning, np.nan)[places(column, labels)]
        by_cell = meaning[grid.codes[name]] if name in grid.codes else None
    if section.kind == "category" and not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(f"Survey column '{name}': a category needs 2 to {MOST_LEVELS} levels.")

    strata = grid.partition(grid.within)
    answered = np.bincount(strata.group[cell], linked & ~np.isnan(values), len(strata.labels))
    if empty := [domain_name(strata.labels[i]) for i in np.flatnonzero(answered < 2)]:
        raise InputError(
            f"Survey column '{name}': too few answers to impute from in: {'; '.join(empty[:10])}. "
            "Check the column, or name fewer variables in `within`."
        )
    late = None
    if section.calls:
        calls = rows[section.calls]
        late = (calls > (calls.filter(listed).median() or 0)).cast(pl.Float64).to_numpy()
    return Variable(section, values, levels, late, by_cell)
