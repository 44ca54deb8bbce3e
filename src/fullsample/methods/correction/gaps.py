"""The shifts that the paper's scenarios estimate from participants.

Each is an array of shifted numbers by groups (`within` by harm) by resamples.
"""

import numpy as np

from fullsample.methods.correction.problem import Resamples
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats import fits
from fullsample.stats.types import Flags, Floats, Ints

FEWEST = 5
"""Early and late respondents that a gap needs, each."""


def shift_groups(sample: Sample) -> Ints:
    return sample.grid.partition(sample.grid.within + sample.grid.harm).group


def late_rows(variable: Variable) -> Flags:
    """Who informs the late gap: for an amount, only those above zero."""
    assert variable.late is not None
    rows = ~np.isnan(variable.values) & ~np.isnan(variable.late)
    return rows & (variable.values > 0) if variable.settings.kind == "amount" else rows


def late_support(sample: Sample, variable: Variable, group: Ints, by_level: bool = False) -> Ints:
    """By group of cells: the fewer of its early and its late respondents, or the fewest of
    either at any level of the answer."""
    rows, groups = late_rows(variable) & sample.linked, group.max() + 1
    levels = len(variable.levels) if by_level and variable.levels else 1
    level = variable.values[rows].astype(np.intp) if levels > 1 else 0
    key = (group[sample.cell[rows]] * levels + level) * 2 + np.asarray(variable.late == 1)[rows]
    return np.asarray(
        np.bincount(key, minlength=groups * levels * 2).reshape(groups, -1).min(axis=1)
    )


def late_gap(sample: Sample, variable: Variable, resamples: Resamples) -> Floats:
    """How late respondents differ from early ones of the same demographics; NaN if unknown.

    A group too thin for a gap of its own takes that of its whole stratum.
    """
    grid, group = sample.grid, shift_groups(sample)
    stratum = grid.partition(grid.within).group
    own, pooled = (late_support(sample, variable, g) >= FEWEST for g in (group, stratum))
    pattern = 2 * sample.cell + (variable.late == 1)
    cells = np.hstack([np.ones((len(grid), 1)), *map(grid.indicators, grid.demographics)])
    x = np.column_stack([np.repeat(cells, 2, axis=0), np.tile([0, 1], len(grid))])
    discrete, answered = variable.settings.discrete, late_rows(variable)
    penalty = np.full(x.shape[1], 1 / 2.5**2 if discrete else 1e-6)
    family = fits.logistic if discrete else fits.linear

    gaps = np.full((variable.shifted, len(own), len(resamples)), np.nan)
    for level in range(variable.shifted):
        y, rows = np.nan_to_num(variable.values), answered
        if discrete:
            y, rows = 1.0 * (y == level + 1), rows & np.isin(y, (0, level + 1))
        weight = sample.weight * rows
        mass, total = (resamples.totals(pattern, len(x), v) for v in (weight, weight * y))
        for each in range(len(own)):
            home = stratum[group == each][0]
            if not own[each] and not pooled[home]:
                continue
            here = np.repeat(group == each if own[each] else stratum == home, 2)
            w, mean = mass[:, here], total[:, here] / np.maximum(mass[:, here], 1e-300)
            found = fits.fit(family, x[here], mean, w, penalty=penalty, tolerance=1e-3, exact=False)
            both = w[:, ::2].any(axis=1) & w[:, 1::2].any(axis=1)
            gaps[level, each] = np.where(both, found.coefficients[:, -1], np.nan)
    return gaps


def harmed(sample: Sample) -> Flags:
    """By cell."""
    grid = sample.grid
    return np.asarray(grid.codes[grid.outcomes[0]] != grid.no_event(grid.outcomes[0]))


def harmed_mean(sample: Sample, variable: Variable, resamples: Resamples) -> Floats:
    """The weighted mean of harmed participants: zero for the unharmed, NaN if there are none."""
    group = shift_groups(sample)
    weight = sample.weight * ~np.isnan(variable.values)
    mass, total = (
        resamples.totals(group[sample.cell], group.max() + 1, values)
        for values in (weight, weight * np.nan_to_num(variable.values))
    )
    mean = total / np.where(mass > 0, mass, np.nan)
    return np.where(np.bincount(group, harmed(sample)) > 0, mean, 0).T[None]


def estimated_shifts(sample: Sample, variable: Variable, resamples: Resamples) -> dict[str, Floats]:
    """Those of "late" and "harmed" that the variable's scenarios use."""
    sources = {"late": late_gap, "harmed": harmed_mean}
    return {key: sources[key](sample, variable, resamples) for key in variable.settings.sources}
