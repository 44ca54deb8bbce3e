"""What the participants say about how far Rubin's variance is out under this design."""

from dataclasses import dataclass, replace

import numpy as np

from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.measures import Measure
from fullsample.methods.correction.participants import Participants, observed
from fullsample.methods.correction.predictors import main_effects
from fullsample.methods.correction.sample import Sample
from fullsample.stats import fits
from fullsample.stats.domain_variance import DomainVariance
from fullsample.stats.types import Floats

Evidence = tuple[tuple[Floats, Floats], tuple[Floats, Floats], Floats]
"""The arguments of `pooling.design_adjustment` after the first."""


@dataclass(frozen=True, repr=False)
class Adjuster:
    people: Participants
    reach: float
    """The share of the gap to the population that the synthetic records could close: near 1,
    unless response is so high that many inferred counts are negative. 0 with a register."""

    @classmethod
    def of(cls, sample: Sample, draws: Draws) -> "Adjuster":
        inferred = sample.absent.count is None
        reach = draws.wanted.sum() / np.abs(draws.wanted).sum() if inferred else 0.0
        return cls(observed(sample, sample.weight * sample.linked), float(reach))

    def evidence(self, measure: Measure, variance: DomainVariance) -> Evidence:
        people = self.people
        top, base = people.values(measure)
        weight = people.weight.fixed * base.fixed
        by_cell, inflation = self._fitted(measure)
        fitted = by_cell[people.sample.cell] * base.fixed

        def variances(z: Floats) -> tuple[Floats, Floats]:
            mass, total = (
                np.bincount(variance.domain, v, variance.domains) for v in (weight, weight * z)
            )
            z = z - (total / np.where(mass > 0, mass, 1))[variance.domain]
            totals = variance.totals(top._replace(fixed=weight * z))
            simple = np.bincount(variance.domain, weight * z * z, variance.domains)
            design = np.maximum(variance.covariance(totals, totals)[:, 0], 0)
            return design, simple * people.sample.absent.typical_weight

        residual = (top.fixed - fitted) * np.sqrt(inflation)
        return variances(top.fixed), variances(residual), variances(fitted)[0]

    def _fitted(self, measure: Measure) -> tuple[Floats, float]:
        """By cell, the part of the measure that the cells' main effects explain; and the factor
        that makes up for fitting them."""
        sample, grid = self.people.sample, self.people.sample.grid
        top, base = self.people.values(replace(measure, linear=None))
        weight = self.people.weight.fixed * base.fixed
        mass, total = sample.by_cell(weight), sample.by_cell(weight * top.fixed)
        x, strata = main_effects(grid), grid.partition(grid.within)
        rows = np.count_nonzero(weight)
        used = (x.shape[1] - len(grid.demographics)) * len(strata.labels)
        if rows < 3 * used or not self.reach:
            return np.zeros(len(grid)), 1.0
        mean = total / np.where(mass > 0, mass, 1)
        centre = total.sum() / mass.sum()
        found = fits.fit(
            fits.linear, x, mean - centre, strata.member * mass, penalty=1e-3, exact=False
        )
        fitted = centre + found.eta[strata.group, np.arange(len(grid))]
        if measure.linear is not None:
            fitted = measure.linear[0] * fitted + measure.linear[1]
        return self.reach * fitted, rows / (rows - used)
