"""Means and shares as the limit of endless imputations, with their linearised variances.

A figure is sum_c C_c T_c over the cells' `ExpectedTotals` T. To first order its error is the sum of
a w e over the participants, where a = C + H b: their own answer, and their pull on the model.
docs/correction.md has every formula.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fullsample.methods.correction.expected import NODE_SHARES, ExpectedTotals, ScenarioTotals
from fullsample.methods.correction.models import FittedMean
from fullsample.stats.design import summing
from fullsample.stats.groupings import Grouping
from fullsample.stats.linearised import PRIOR_DF, PatternTotals, shrunk_variance, variance_df
from fullsample.stats.types import Floats

VARIANCE_POWER = 1.5
"""An amount's variance is taken to grow as this power of its mean."""
DOUBT = 0.5
"""The part of the priors' variance that is counted. They are set wider than real interactions are,
to keep bias low, so all of it would make intervals too long."""
MOST_ENTRIES = 2_000_000
"""Of an array of people or patterns by figures. More figures are taken a part at a time."""


class MeansCombined(NamedTuple):
    """Figures that are weighted sums of the means of some sets of cells."""

    member: sparse.sparray
    """Sets by cells."""
    weights: sparse.sparray
    """Figures by sets."""

    @classmethod
    def of(cls, cells: Grouping) -> Self:
        """The mean of each domain."""
        return cls(summing(cells.index, len(cells)), summing(np.arange(len(cells)), len(cells)))


class ClosedFigures(NamedTuple):
    """Each array is by figure."""

    estimate: Floats
    variance: Floats
    df: Floats
    unshrunk: Floats
    """The variance by the design alone, from which two figures' correlation can be had."""


class _Influence(NamedTuple):
    """Some of the figures, one in each column."""

    figures: slice
    coefficient: Floats
    """C, by cell."""
    centre: Floats
    """C times the mean of the cell's set."""
    a: Floats
    """By pattern."""
    doubt: Floats
    """The variance that the priors leave."""


class _Sums(NamedTuple):
    """By figure, the sums from which its variance under MAR is made."""

    design: Floats
    """v, the design variance of sum a w e."""
    unclustered: Floats
    q: Floats
    """The sum of q = a^2 w^2 V(m)."""
    q_squared: Floats
    other: Floats
    """What priors, links, a register's sampling and a condition add."""


@dataclass(frozen=True, repr=False)
class _ResidualSpread:
    """The participants' residuals, summed by pattern in the ways that variances need."""

    totals: PatternTotals
    q: Floats
    q_squared: Floats
    links: Floats
    """p (1 - p) (w e)^2, for a row whose link has the chance p."""
    scale: float
    """s = sum w^2 e^2 / sum w^2 V(m)."""
    kurtosis: float
    """Of e / sqrt(V(m))."""

    @classmethod
    def of(cls, expected: ExpectedTotals) -> Self:
        sample, fit = expected.sample, expected.fit
        predictors, e = fit.predictors, fit.residual
        spread = _variance_function(fit)[predictors.participant] * (fit.weight > 0)
        q, z, chance = fit.weight**2 * spread, fit.weight * e, sample.link_chance
        squares = e[spread > 0] ** 2 / spread[spread > 0]
        return cls(
            PatternTotals(sample.design, predictors.participant, len(predictors), z),
            predictors.totals(q),
            predictors.totals(q**2),
            predictors.totals(z**2 * (1 - chance) / np.where(chance > 0, chance, 1)),
            float(z @ z / (q.sum() or 1)),
            float(len(squares) * squares @ squares / (squares.sum() ** 2 or 1)),
        )


def _variance_function(fit: FittedMean) -> Floats:
    """V(m), by pattern: how an answer's variance depends on its mean."""
    if fit.link == "logit":
        return fit.mean * (1 - fit.mean)
    return (fit.mean / (fit.mean.max() or 1)) ** VARIANCE_POWER if fit.link == "log" else fit.slope


@dataclass(frozen=True, repr=False)
class ClosedForm:
    """One estimand, ready for any figures."""

    expected: ExpectedTotals
    people: Floats
    """By cell, as are the `totals` under MAR."""
    totals: Floats
    residuals: _ResidualSpread
    condition: "ClosedForm | None"

    @classmethod
    def of(cls, expected: ExpectedTotals) -> Self:
        condition = cls.of(expected.condition) if expected.condition else None
        spread = _ResidualSpread.of(expected)
        return cls(expected, expected.people, expected.totals, spread, condition)

    @property
    def everybody(self) -> Floats:
        """By cell, the people with or without the condition."""
        return self.condition.everybody if self.condition else self.people

    def influence(self, coefficient: Floats) -> tuple[Floats, Floats]:
        """a, and the variance that the priors leave, for these coefficients on the totals."""
        expected = self.expected
        direct = coefficient[expected.fit.predictors.cell]
        pull, doubt = expected.fit.influence(direct * (expected.absent + expected.skipped)[:, None])
        return direct + pull, DOUBT * doubt

    def sums(self, part: _Influence, *, whole_denominator: bool) -> _Sums:
        spread, squared = self.residuals, part.a**2
        other = part.doubt + spread.links @ squared
        if self.condition:  # how many people have the condition is estimated too
            mean = self.totals / np.where(self.people != 0, self.people, 1)
            coefficient = part.coefficient * mean[:, None] - part.centre * (not whole_denominator)
            counted = _Influence(
                part.figures, coefficient, part.centre, *self.condition.influence(coefficient)
            )
            found = self.condition.sums(counted, whole_denominator=True)
            other = other + found.design + found.other
        totals = spread.totals
        return _Sums(
            totals.variance(part.a),
            totals.unclustered(part.a),
            spread.q @ squared,
            spread.q_squared @ squared**2,
            other,
        )


class ShiftedForm(NamedTuple):
    """One estimand's `ScenarioTotals`, with its residuals summed by pattern."""

    totals: ScenarioTotals
    residuals: PatternTotals
    with_deltas: Floats | None
    """Patterns by estimated deltas: the design covariance of the sum of w e with each."""

    @classmethod
    def of(cls, form: ClosedForm, totals: ScenarioTotals) -> Self:
        sample, predictors = form.expected.sample, form.expected.fit.predictors
        z, error = form.expected.fit.weight * totals.residual, totals.scenario.error
        pattern, design = (predictors.participant, len(predictors)), sample.design
        return cls(
            totals,
            PatternTotals(design, *pattern, z),
            summing(*pattern, z) @ error.with_rows if error else None,
        )


class Linearisation:
    """Some figures of one estimand: all that no scenario changes.

    `design_df` is by figure. With `whole_denominator`, a mean is over everybody in its cells,
    whether they have the estimand's condition or not.
    """

    def __init__(
        self, form: ClosedForm, means: MeansCombined, design_df: Floats, *, whole_denominator: bool
    ) -> None:
        self._form, self._means, sample = form, means, form.expected.sample
        people = means.member @ (form.everybody if whole_denominator else form.people)
        self._per_person = 1 / np.where(people > 1e-9, people, np.nan)
        rows = max(
            len(form.expected.mean), len(sample.design.stratum) * form.residuals.totals.clustered
        )
        self._width = max(MOST_ENTRIES // rows, 1)
        self._kept = list(self._parts()) if len(design_df) <= self._width else None

        parts = [
            np.array([*form.sums(part, whole_denominator=whole_denominator), self._invited(part)])
            for part in self._kept or self._parts()
        ]
        *found, self._sampled = np.hstack(parts)
        self._sums = sums = _Sums(*found)
        nu = np.minimum(variance_df(sums.q, sums.q_squared, form.residuals.kurtosis), design_df)
        own = sums.design
        if form.residuals.totals.clustered:  # a domain's mean uses up one of its clusters
            own = own * np.where(design_df < sample.design_df, 1 + 1 / np.maximum(design_df, 1), 1)
        smooth = _design_effect(sums._replace(design=own)) * form.residuals.scale * sums.q
        self._shrunk = shrunk_variance(own, nu, smooth)
        self._df = np.minimum(nu + PRIOR_DF, sample.design_df) * (design_df >= 1)

    def under(self, shifted: ShiftedForm | None) -> ClosedFigures:
        """The figures under MAR, or under one scenario."""
        estimate, ratio, added = self._figures(self._form.totals[:, None])[:, 0], 1.0, self._sampled
        design = self._sums.design
        if shifted:
            moves = self._figures(shifted.totals.by_node)
            shares = NODE_SHARES if moves.shape[1] > 1 else np.ones(1)
            estimate = estimate + (move := moves @ shares)
            parts = [self._shifted(part, shifted) for part in self._kept or self._parts()]
            design, added = np.hstack(parts)
            ratio = np.divide(
                design, self._sums.design, out=np.ones(len(move)), where=self._sums.design > 0
            )
            added = added + (moves - move[:, None]) ** 2 @ shares
        variance = np.maximum(ratio * (self._shrunk + self._sums.other) + added, 0) + 0 * estimate
        return ClosedFigures(estimate, variance, self._df, np.maximum(design + added, 0))

    def _figures(self, totals: Floats) -> Floats:
        means = self._means
        return np.asarray(means.weights @ (self._per_person[:, None] * (means.member @ totals)))

    def _parts(self) -> Iterator[_Influence]:
        member, weights = self._means.member.T, self._means.weights.T.tocsc()
        per_person = np.nan_to_num(self._per_person)[:, None]
        mean = per_person * (self._means.member @ self._form.totals)[:, None]
        for first in range(0, weights.shape[1], self._width):
            figures = slice(first, first + self._width)
            chosen = weights if weights.shape[1] <= self._width else weights[:, figures]
            scaled = per_person * chosen.toarray()
            coefficient, centre = member @ scaled, member @ (mean * scaled)
            yield _Influence(figures, coefficient, centre, *self._form.influence(coefficient))

    def _shifted(self, part: _Influence, shifted: ShiftedForm) -> Floats:
        """Two rows: v under the scenario, and what its counts and its estimated deltas add."""
        sample, totals = self._form.expected.sample, shifted.totals
        if sample.non_participants.inferred:
            added = self._counted(part, shifted)
        else:
            added = self._invited(part, totals.effect)
        if totals.slopes is not None and (error := totals.scenario.error):
            assert shifted.with_deltas is not None
            groups = sample.grid.harm_groups
            by_group = (summing(groups.index, len(groups), each) for each in totals.slopes)
            slope = totals.scenario.multiple * np.vstack([s @ part.coefficient for s in by_group])
            covariance = error.covariance @ slope + 2 * shifted.with_deltas.T @ part.a
            added = added + (slope * covariance).sum(axis=0)
        return np.array([shifted.residuals.variance(part.a), added])

    def _counted(self, part: _Influence, shifted: ShiftedForm) -> Floats:
        """Whoever takes part is one fewer to shift, so the shifted total has the variance of the
        participants' sum of w C s, for a shift s. Their number is binomial."""
        sample = self._form.expected.sample
        shift = part.coefficient * shifted.totals.effect[:, None]
        weight = sample.by_cell(sample.weight * sample.presence)
        total, people = weight @ shift, weight.sum()
        binomial = (1 - sample.response) * total**2 / people
        return np.asarray(sample.weight_totals.variance(shift - total / people) + binomial)

    def _invited(self, part: _Influence, effect: Floats | float = 0.0) -> Floats:
        """With a register, the cells' sizes are a sample's and not the population's. That adds
        sum w^2 (m - mean)^2 C^2 over everybody invited, and what clusters add to it among the
        participants, over L^2."""
        expected = self._form.expected
        sample, predictors = expected.sample, expected.fit.predictors
        profiles = sample.non_participants
        if profiles.count is None:
            return np.zeros(part.a.shape[1])
        coefficient, centre = part.coefficient[predictors.cell], part.centre[predictors.cell]
        gap = coefficient * expected.mean[:, None] - centre
        taking_part = PatternTotals(
            sample.design, predictors.participant, len(predictors), expected.fit.weight
        )
        own = taking_part.unclustered(gap)
        clusters = np.maximum(taking_part.variance(gap) - own, 0) / sample.response**2
        gap = coefficient * (expected.mean + effect)[:, None] - centre
        imputed = (expected.absent + expected.skipped) * profiles.typical_weight
        return np.asarray(own + clusters + imputed @ gap**2)


def _design_effect(sums: _Sums) -> float:
    """D: what the clusters do to the variance, pooled over the figures, and at least 1."""
    per_q = 1 / np.where(sums.q > 0, sums.q, np.inf)
    return max(float(per_q @ sums.design / (per_q @ sums.unclustered or 1)), 1.0)
