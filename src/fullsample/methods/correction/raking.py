"""Weights raked to the population's margins: the cross-check on imputation.

The margins of each demographic and of the joint outcomes are met exactly. Those of every pair of
cell variables, and the cells themselves, are approached as far as their participants allow, by
ridge calibration (Rao and Singh, 1997) on the terms of the model in `models`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.notes import Note
from fullsample.methods.correction import notes
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.closed_form import MOST_ENTRIES
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.models import (
    MOST_LEVERAGE,
    Priors,
    cell_terms,
    leverage_inflation,
)
from fullsample.methods.correction.totals import Participants, RatioTotals
from fullsample.stats.calibration import RakingMargin, rake
from fullsample.stats.domain_variance import DomainVariance, RowValues
from fullsample.stats.groupings import Grouping
from fullsample.stats.linearised import PatternTotals
from fullsample.stats.multilevel import Smoother, fit_shrunk
from fullsample.stats.types import Floats, Ints

PRIORS = Priors(pair=0.6)
"""Weights adjust on the answers' own scale, where pairs matter more than under a log link."""


@dataclass(frozen=True, repr=False)
class RakedParticipants(Participants):
    """A calibrated total's variance is that of the residuals from a weighted regression on the
    margins (Deville and Särndal, 1992). Here the regression is a ridge, and each residual is
    inflated for its leverage."""

    smoothers: Sequence[tuple[Ints, Smoother]]
    """For each stratum: its cells, and that regression."""
    inflation: Floats
    """By row: see `leverage_inflation`."""

    def totals(
        self, numerator: RowValues, denominator: RowValues, variance: DomainVariance
    ) -> RatioTotals:
        """All of the ratio's variance is given as its numerator's."""
        sample, weight, cells = self.sample, self.weight.fixed, len(self.sample.grid)
        y, x = (variance.sums(z._replace(fixed=z.fixed * weight)) for z in (numerator, denominator))
        ratio = (y / np.where(x > 0, x, 1))[variance.domain, 0]
        z = weight * (numerator.fixed - ratio * denominator.fixed)
        residuals = PatternTotals(
            sample.design, sample.cell, cells, z * self.inflation, weight * self.inflation
        )
        domain, by_cell = np.zeros(cells, np.intp), sample.by_cell(z)[:, None]
        domain[sample.cell] = variance.domain
        found, width = (
            [],
            MOST_ENTRIES // max(cells, len(sample.design.stratum) * residuals.clustered) + 1,
        )
        for first in range(0, variance.domains, width):
            inside = 1.0 * np.equal.outer(
                domain, np.arange(variance.domains)[first : first + width]
            )
            fitted = np.zeros(inside.shape)
            for here, smoother in self.smoothers:
                fitted[here] = smoother(inside[here] * by_cell[here])
            found.append(residuals.variance(inside, -fitted))
            if sample.grid.sampled:  # the margins have a sampling error of their own
                found[-1] += (
                    sample.non_participants.typical_weight * sample.by_cell(weight) @ fitted**2
                )
        return RatioTotals(y, x, np.concatenate(found)[:, None], 0 * x, 0 * x)


def raked_participants(
    sample: InvitedSample, variable: CorrectedVariable
) -> tuple[RakedParticipants, list[Note]]:
    """Rake those who answered, within `within`: softly to everything, then to the exact margins."""
    grid = sample.grid
    weight = sample.published * sample.linked * variable.standing
    held = sample.by_cell(weight)
    tables = [(column,) for column in grid.demographics] + [grid.outcomes]
    margins = [_margin(grid, columns, held) for columns in tables]
    said = [
        notes.MARGIN_MERGED(variable.name, empty=empty, joined=joined)
        for _, merged in margins
        for empty, joined in merged
    ]
    people = grid.population * sample.invited / grid.population.sum()
    start = held * sample.invited / max(held.sum(), 1e-300)
    start, strata = softly_raked(start, people, weight, sample)
    targets = [RakingMargin(member, people[None] @ member) for member, _ in margins]
    [raked], [residual] = rake(start[None], targets, tolerance=1e-6)
    weight = weight * (raked / np.where(held > 0, held, 1))[sample.cell]

    exact = sum(member.shape[1] - len(grid.strata) for member, _ in margins) + len(grid.strata)
    if np.count_nonzero(weight) < 3 * exact:  # the residuals would hide most of the error
        weight, said = 0 * weight, [notes.TOO_FEW_TO_RAKE(variable.name)]
    elif residual > 0.5:
        said.append(notes.MARGINS_NOT_MET(variable.name))
    smoothers = [(here, Smoother(own.terms, raked[here], own.penalty)) for here, own in strata]
    leverage = np.zeros(len(grid))
    for here, smoother in smoothers:
        leverage[here] = smoother.diagonal()
    inflation = leverage_inflation(weight, leverage[sample.cell])
    weight = weight * ratio_bias_factor(sample, weight, leverage)
    observed = vars(Participants.observed(sample, weight))
    return RakedParticipants(**observed, smoothers=smoothers, inflation=inflation), said


def ratio_bias_factor(sample: InvitedSample, weight: Floats, leverage: Floats) -> Floats:
    """By row, 1 + h - the weighted mean of h in its cell, for leverage h. It keeps the cells'
    totals, and undoes the lean of a small cell's weighted mean towards its unweighted one."""
    pull = np.minimum(weight * leverage[sample.cell], MOST_LEVERAGE)
    usual = sample.by_cell(weight * pull) / np.maximum(sample.by_cell(weight), 1e-300)
    return np.asarray(1 + pull - usual[sample.cell])


def softly_raked(
    held: Floats, people: Floats, weight: Floats, sample: InvitedSample
) -> tuple[Floats, list[tuple[Ints, Smoother]]]:
    """The cells' weights W exp(X b) at which each margin misses its `people` by penalty * b.

    The penalty is a stratum's sum(w^2) / sum(w), once its weights add up to its people.
    """
    found, strata, totals = held.copy(), [], [sample.by_cell(weight**power) for power in (1, 2)]
    for here, terms in cell_terms(sample.grid, PRIORS):
        total, squares = (each[here].sum() for each in totals)
        penalty = people[here].sum() * squares / total**2
        centre = np.log(people[here].sum() / held[here].sum())
        at, smoother = fit_shrunk("log", terms, held[here], people[here], penalty, centre)
        found[here] *= at.mean
        strata.append((here, smoother))
    return found, strata


def _margin(
    grid: Grid, columns: tuple[str, ...], held: Floats
) -> tuple[Floats, list[tuple[Domain, Domain]]]:
    """Cells by levels, where a level with no participant has joined its nearest neighbour; and
    each such level with the one that it joined."""
    columns = grid.within + columns
    levels = grid.grouping(columns)
    member = levels.membership
    filled, size = member @ held > 0, member @ grid.population
    example = member.argmax(axis=1)
    codes = np.array([grid[c].codes[example] * (1000 if c in grid.within else 1) for c in columns])
    home, merged = np.arange(len(member)), []
    for level in np.flatnonzero(~filled):
        distance = np.abs(codes - codes[:, [level]]).sum(axis=0)
        home[level] = np.lexsort([size, distance, ~filled])[0]
        merged.append((levels.domains[level], levels.domains[home[level]]))
    return Grouping(levels.domains, home[levels.index]).membership[filled].T, merged
