"""The inputs of our adjustment of Rubin's variance, measured on the participants.

`stats.pooling.design_adjustment` has the formula and the reason.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.estimands import Estimand
from fullsample.methods.correction.totals import Participants
from fullsample.stats import fits
from fullsample.stats.domain_variance import DomainVariance
from fullsample.stats.pooling import VariancePair
from fullsample.stats.types import Floats


class ParticipantVariances(NamedTuple):
    """By domain, the variances of the totals of an answer and of its two parts."""

    answer: VariancePair
    residual: VariancePair
    fitted: Floats
    """The design variance of the part that the cells explain."""


@dataclass(frozen=True, repr=False)
class VarianceAdjuster:
    participants: Participants
    """The linked participants, as observed."""
    calibrated: float
    """How far the synthetic records could bring the sample to the population's cells: near 1,
    unless response is so high that many inferred counts are negative. 0 with a register."""

    @classmethod
    def of(cls, sample: InvitedSample, inferred: Floats) -> "VarianceAdjuster":
        """`inferred` are the counts of non-participants before their repair."""
        synthetic = sample.non_participants.inferred
        calibrated = inferred.sum() / np.abs(inferred).sum() if synthetic else 0.0
        return cls(Participants.observed(sample, sample.weight * sample.linked), float(calibrated))

    def variances(self, estimand: Estimand, variance: DomainVariance) -> ParticipantVariances:
        sample, domain = self.participants.sample, variance.domain
        numerator, denominator = self.participants.contributions(estimand)
        weight = self.participants.weight.fixed * denominator.fixed
        mass = np.bincount(domain, weight, variance.domains)

        def about_the_mean(z: Floats) -> VariancePair:
            total = np.bincount(domain, weight * z, variance.domains)
            z = z - (total / np.where(mass > 0, mass, 1))[domain]
            totals = variance.totals(numerator._replace(fixed=weight * z))
            design = np.maximum(variance.covariance(totals, totals)[:, 0], 0)
            simple = np.bincount(domain, weight * z * z, variance.domains)
            return VariancePair(design, simple * sample.non_participants.typical_weight)

        by_cell, inflation = self._fitted(estimand)
        fitted = by_cell[sample.cell] * denominator.fixed
        residual = (numerator.fixed - fitted) * np.sqrt(inflation)
        return ParticipantVariances(
            about_the_mean(numerator.fixed), about_the_mean(residual), about_the_mean(fitted).design
        )

    def _fitted(self, estimand: Estimand) -> tuple[Floats, float]:
        """By cell, the part of the numerator that the cells' main effects explain; and n / (n - p),
        which makes up for fitting p of them to n people."""
        sample, grid = self.participants.sample, self.participants.sample.grid
        numerator, denominator = self.participants.contributions(replace(estimand, linear=None))
        weight = self.participants.weight.fixed * denominator.fixed
        mass, total = sample.by_cell(weight), sample.by_cell(weight * numerator.fixed)
        x, strata = grid.main_effects, grid.strata
        n, p = np.count_nonzero(weight), (x.shape[1] - len(grid.demographics)) * len(strata)
        if n < 3 * p or not self.calibrated:
            return np.zeros(len(grid)), 1.0
        centre = total.sum() / mass.sum()
        y = total / np.where(mass > 0, mass, 1) - centre
        found = fits.fit(fits.linear, x, y, strata.membership * mass, penalty=1e-3, exact=False)
        fitted = centre + found.eta[strata.index, np.arange(len(grid))]
        if estimand.linear is not None:
            fitted = estimand.linear[0] * fitted + estimand.linear[1]
        return self.calibrated * fitted, n / (n - p)
