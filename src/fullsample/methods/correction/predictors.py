"""The columns of the imputation models and of the associations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats.types import Flags, Floats, Ints

WIDEST_PAIR = 200
"""Columns. Two demographics that would need more do not interact."""
PAIR_SCALE = 0.35
"""The prior's spread for two demographics' interaction, against that for an outcome's."""


@dataclass(frozen=True)
class Predictors:
    x: Floats
    """The first column is the intercept."""
    shrunk: Flags
    """Interactions that the data are too thin to fit freely."""

    def penalty(self, main: float, interaction: float) -> Floats:
        return np.append(main / 100, np.where(self.shrunk[1:], interaction, main))


def main_effects(grid: Grid) -> Floats:
    """Cells by columns. Every level has one, so a ridge pulls a thin level towards the average."""
    columns = [np.ones((len(grid), 1)), *map(grid.indicators, grid.demographics)]
    return np.hstack([*columns, *(_events(grid, outcome) for outcome in grid.outcomes)])


def imputation_predictors(
    sample: Sample, variable: Variable, cell: Ints, others: Mapping[str, Floats]
) -> Predictors:
    """Main effects; each outcome by each demographic and by each other outcome, shrunk; then the
    `others` (covariates and answers, by pattern), by each outcome too; and the products in the
    variable's associations.
    """
    grid = sample.grid
    events = [_events(grid, outcome) for outcome in grid.outcomes]
    pairs = [(event, grid.indicators(column)) for event in events for column in grid.demographics]
    shrunk = [_products(a, b)[cell] for a, b in [*pairs, *combinations(events, 2)]]
    if variable.settings.discrete:  # for the other kinds, donors of the same cell carry these
        for a, b in combinations(map(grid.indicators, grid.demographics), 2):
            if a.shape[1] * b.shape[1] <= WIDEST_PAIR:
                shrunk.append(PAIR_SCALE * _products(a, b)[cell])
    free = [main_effects(grid)[cell]]
    related = {name for each in variable.settings.association for name in each.columns}
    for name, values in others.items():
        own = block = _standardised(term(sample, name, cell, others)[1])
        if name in sample.variables and sample.variables[name].settings.kind == "amount":
            shape = np.column_stack([values > 0, np.log1p(values / (values.mean() / 4 or 1))])
            block = np.hstack([own, _standardised(shape)])
        free.append(block)
        shrunk += [_products(event[cell], block) for event in events]
        if name in related:  # its slope may differ among the groups that respond less
            shrunk += [_products(grid.indicators(d)[cell], own) for d in grid.demographics]
    for association in variable.settings.association:
        for name in association.terms:
            if ":" in name and all(part in {*others, *grid.codes} for part in name.split(":")):
                free.append(_standardised(term(sample, name, cell, others)[1]))
    x = np.hstack([*free, *shrunk])
    return Predictors(x, np.arange(x.shape[1]) >= sum(block.shape[1] for block in free))


def term(
    sample: Sample, name: str, cell: Ints, values: Mapping[str, Floats]
) -> tuple[list[str], Floats]:
    """The names and columns of a regression term. A category's first level is its reference."""
    grid, names = sample.grid, [""]
    x: Floats = np.ones((len(cell), 1))
    for part in name.split(":"):
        levels: Sequence[str] = ()
        if part in grid.codes:
            levels, column = grid.levels[part], grid.codes[part][cell] * 1.0
        else:
            column = values[part]
            if part in sample.variables and sample.variables[part].settings.kind == "category":
                levels = sample.variables[part].levels
        own = [f"{part}={label}" for label in levels[1:]] if levels else [part]
        block = column[:, None] == np.arange(1, len(levels)) if levels else column[:, None]
        names, x = [f"{a}:{b}" for a in names for b in own], _products(x, block * 1.0)
    return [name[1:] for name in names], x


def _events(grid: Grid, outcome: str) -> Floats:
    return grid.indicators(outcome, omit=grid.no_event(outcome))


def _products(a: Floats, b: Floats) -> Floats:
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])


def _standardised(x: Floats) -> Floats:
    spread = x.std(axis=0)
    return np.asarray((x - x.mean(axis=0)) / np.where(spread > 0, spread, 1))
