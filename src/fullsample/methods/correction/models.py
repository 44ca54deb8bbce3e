"""The imputation models: their data, their predictors, and their fit to each resample.

Each is a weighted generalised linear model with a ridge penalty, fitted within one stratum.
Coefficients are not drawn, since the resample already carries their uncertainty.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.stats import fits
from fullsample.stats.design import summing
from fullsample.stats.domain_variance import renumber
from fullsample.stats.factors import MISSING, Factor
from fullsample.stats.terms import Variables, model_matrix
from fullsample.stats.types import Flags, Floats, Ints


class RidgePenalty(NamedTuple):
    """The precisions of normal priors on the coefficients. The intercept's is `main` / 100."""

    main: float
    interaction: float


PENALTIES: dict[fits.Family, RidgePenalty] = {
    fits.logistic: RidgePenalty(1 / 2.5**2, 1.0),
    fits.log_link: RidgePenalty(0.1, 40.0),
    fits.linear: RidgePenalty(0.1, 10.0),
}
WIDEST_PAIR = 200
"""Columns. Two demographics that would need more do not interact."""
PAIR_SCALE = 0.35
"""The prior's spread for two demographics' interaction, against that for an outcome's."""
FURTHEST = 2.0
"""The factor by which a predicted amount may lie beyond all the donors'."""
CERTAIN = 30.0
"""The log odds in a stratum where everybody gave the same answer."""


@dataclass(frozen=True)
class Resamples:
    """How often each row was drawn in each imputation, laid out both ways for speed."""

    times: Floats
    """Imputations by rows."""
    transposed: Floats

    @classmethod
    def of(cls, times: Floats) -> Self:
        return cls(times, np.ascontiguousarray(times.T))

    def __len__(self) -> int:
        return len(self.times)

    def totals(self, group: Ints, groups: int, values: Floats) -> Floats:
        """Imputations by groups: the sum of the resampled rows' values."""
        return np.asarray(summing(group, groups, values) @ self.transposed).T

    def covering(self, group: Ints, groups: int, rows: Flags) -> Self:
        """Where a resample missed all of a group's `rows`, the sample's own rows stand in."""
        missed = self.totals(group, groups, rows * 1.0) == 0
        return self.of(self.times + (missed[:, group] & rows)) if missed.any() else self


@dataclass(frozen=True)
class ImputationData:
    """One variable's answers in one batch of resamples, and the values that are wanted.

    People with the same predictors form a pattern. Where only cells predict, it is the cell.
    """

    y: Floats
    """By participant's row, as are the next three: the answer, or zero."""
    answered: Flags
    weight: Floats
    pattern: Ints
    stratum: Ints
    """By pattern: the imputation stratum, which has models of its own."""
    resamples: Resamples
    recipients: Ints
    """For each value wanted, its slot: imputation * patterns + pattern."""

    def totals(self, values: Floats) -> Floats:
        """Imputations by patterns: the sum of the resampled rows' values."""
        return self.resamples.totals(self.pattern, len(self.stratum), values)

    def covering(self, rows: Flags) -> Self:
        """With some of these rows in every stratum of every resample."""
        strata = self.stratum[self.pattern], self.stratum.max() + 1
        return replace(self, resamples=self.resamples.covering(*strata, rows))


def patterns(cell: Ints, columns: Sequence[Floats]) -> tuple[Ints, Ints]:
    """Number the distinct combinations: each person's pattern, and one person of each."""
    distinct, pattern = renumber(cell)
    for column in columns:
        values, place = np.unique(column, return_inverse=True)
        distinct, pattern = renumber(pattern * len(values) + place)
    example = np.empty(len(distinct), np.intp)
    example[pattern] = np.arange(len(pattern))
    return pattern, example


@dataclass(frozen=True)
class Predictors:
    x: Floats
    """Patterns by regressors. The first is the intercept."""
    shrunk: Flags
    """The interactions that the data are too thin to fit freely."""

    def penalty(self, family: fits.Family) -> Floats:
        main, interaction = PENALTIES[family]
        return np.append(main / 100, np.where(self.shrunk[1:], interaction, main))


def imputation_predictors(
    sample: InvitedSample, variable: CorrectedVariable, cell: Ints, others: Mapping[str, Floats]
) -> Predictors:
    """The columns of a variable's imputation models, for patterns in these cells.

    Free: the main effects, the `others` (covariates and answers), and the products that the
    variable's associations name. Shrunk: each outcome by each demographic, by each other outcome
    and by each of the `others`.
    """
    grid, associations = sample.grid, variable.settings.association
    events = [grid.events(outcome) for outcome in grid.outcomes]
    demographics = [grid[column].indicators() for column in grid.demographics]
    pairs = [(event, levels) for event in events for levels in demographics]
    shrunk = [_products(a, b)[cell] for a, b in [*pairs, *combinations(events, 2)]]
    if variable.settings.discrete:  # for the other kinds, donors of the same cell carry these
        for a, b in combinations(demographics, 2):
            if a.shape[1] * b.shape[1] <= WIDEST_PAIR:
                shrunk.append(PAIR_SCALE * _products(a, b)[cell])
    free = [grid.main_effects[cell]]
    known = model_variables(sample, cell, others)

    def columns(term: Sequence[str]) -> Floats:
        return _z_scores(np.ascontiguousarray(model_matrix(known, [term], len(cell)).x))

    related = {name for association in associations for name in association.columns}
    for name, values in others.items():
        own = block = columns([name])
        if name in sample.variables and sample.variables[name].settings.kind == "amount":
            shape = np.column_stack([values > 0, np.log1p(values / (values.mean() / 4 or 1))])
            block = np.hstack([own, _z_scores(shape)])
        free.append(block)
        shrunk += [_products(event[cell], block) for event in events]
        if name in related:  # its slope may differ among the groups that respond less
            shrunk += [_products(levels[cell], own) for levels in demographics]
    for association in associations:
        free += [columns(t) for t in association.products if len(t) > 1 and set(t) <= set(known)]
    x = np.hstack([*free, *shrunk])
    return Predictors(x, np.arange(x.shape[1]) >= sum(block.shape[1] for block in free))


def model_variables(sample: InvitedSample, cell: Ints, values: Mapping[str, Floats]) -> Variables:
    """All that a term may name, for people in these cells with these answers and covariates."""
    found: dict[str, Factor | Floats] = dict(values)
    for name, variable in sample.variables.items():
        if name in values and variable.settings.kind == "category":
            codes = np.nan_to_num(values[name], nan=MISSING).astype(np.intp)
            found[name] = Factor(name, variable.levels, codes)
    return found | {name: factor[cell] for name, factor in sample.grid.factors.items()}


def _products(a: Floats, b: Floats) -> Floats:
    """Each column of a times each column of b."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])


def _z_scores(x: Floats) -> Floats:
    spread = x.std(axis=0)
    return np.asarray((x - x.mean(axis=0)) / np.where(spread > 0, spread, 1))


def predict(
    family: fits.Family,
    data: ImputationData,
    predictors: Predictors,
    y: Floats | Flags,
    rows: Flags,
) -> Floats:
    """The linear predictor of y among `rows`, imputations by patterns, up to a stratum's constant
    for the families whose predictions are only compared with each other."""
    weight = data.weight * rows
    mass, total = data.totals(weight), data.totals(weight * y)
    eta = np.zeros(mass.shape)
    for stratum in range(data.stratum.max() + 1):
        here = data.stratum == stratum
        observed = y[rows & here[data.pattern]] * 1.0
        used = here & mass.any(axis=0)
        if not used.any() or observed.min() == observed.max():
            if family is fits.logistic and len(observed):
                eta[:, here] = CERTAIN if observed[0] else -CERTAIN
            continue
        columns = predictors.x[used].any(axis=0)
        x, ridge = predictors.x[used][:, columns], predictors.penalty(family)[columns]
        coefficients = _fit(family, x, ridge, mass[:, used], total[:, used], observed)
        eta[:, here] = coefficients @ predictors.x[here][:, columns].T
        if family is fits.log_link:
            eta[:, here] = _near_the_donors(eta[:, here], mass[:, here] > 0)
    return eta


def _fit(
    family: fits.Family, x: Floats, ridge: Floats, mass: Floats, total: Floats, observed: Floats
) -> Floats:
    """One stratum's coefficients in each resample, from its patterns' sums of w and of w y.

    y is first put on a scale where the penalties mean the same whatever its units.
    """
    centre, unit = 0.0, 1.0
    if family is fits.linear:
        centre, unit = observed.mean(), observed.std()
    elif family is fits.log_link:
        unit = observed.mean()

    def fit(mean: Floats, weight: Floats, start: fits.Fit | None) -> fits.Fit:
        y = (mean - centre) / unit
        # Newton's error is about the square of its last step, far below a resample's own noise.
        return fits.fit(
            family, x, y, weight, penalty=ridge, start=start, tolerance=0.1, exact=False
        )

    start = None
    if len(mass) > 1:
        start = fit(total.sum(axis=0) / mass.sum(axis=0), mass.mean(axis=0), None)
    coefficients = fit(total / np.maximum(mass, 1e-300), mass, start).coefficients
    return unit * coefficients if family is fits.linear else coefficients


def _near_the_donors(eta: Floats, donors: Flags) -> Floats:
    """A log link would carry an outlying predictor, such as a large income, to any answer."""
    low = eta.min(axis=1, keepdims=True, where=donors, initial=np.inf)
    high = eta.max(axis=1, keepdims=True, where=donors, initial=-np.inf)
    return np.clip(eta, low - np.log(FURTHEST), high + np.log(FURTHEST))
