"""Weights raked to the population's margins: the cross-check on imputation."""

from dataclasses import dataclass

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.notes import Note
from fullsample.methods.correction import notes
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.totals import Participants, RatioTotals
from fullsample.stats import fits
from fullsample.stats.calibration import RakingMargin, rake
from fullsample.stats.design import summing
from fullsample.stats.domain_variance import DomainVariance, RowValues
from fullsample.stats.groupings import Grouping
from fullsample.stats.types import Floats


@dataclass(frozen=True, repr=False)
class RakedParticipants(Participants):
    """A calibrated total's variance is that of the residuals from a weighted regression on the
    margins X (Deville and Särndal, 1992):

    V(z - X b) = V(z) - 2 Cov(z, X) b + b' V(X) b
    """

    x: Floats
    """Cells by margins."""
    inverse: Floats
    """Of X'WX."""
    x_variance: Floats
    """V(X)."""
    x_covariance: Floats
    """Rows by margins: z @ x_covariance is Cov(z, X), for a weighted z."""

    def totals(
        self, numerator: RowValues, denominator: RowValues, variance: DomainVariance
    ) -> RatioTotals:
        plain, sample = super().totals(numerator, denominator, variance), self.sample
        domain = np.zeros(len(sample.grid), np.intp)
        domain[sample.cell] = variance.domain

        def regressed(values: RowValues) -> tuple[Floats, Floats]:
            """Domains by margins: b, and Cov(z, X)."""
            z = values.fixed * self.weight.fixed
            slopes = summing(domain, variance.domains, sample.by_cell(z)) @ self.x @ self.inverse
            return slopes, summing(variance.domain, variance.domains, z) @ self.x_covariance

        def explained(u: tuple[Floats, Floats], v: tuple[Floats, Floats]) -> Floats:
            """The part of Cov(u, v) that the margins account for."""
            (b_u, cov_u), (b_v, cov_v) = u, v
            both = np.vecdot(b_u, cov_v - b_v @ self.x_variance) + np.vecdot(cov_u, b_v)
            return np.asarray(both[:, None])

        y, x = regressed(numerator), regressed(denominator)
        return plain._replace(
            numerator_variance=plain.numerator_variance - explained(y, y),
            covariance=plain.covariance - explained(y, x),
            denominator_variance=plain.denominator_variance - explained(x, x),
        )


def raked_participants(
    sample: InvitedSample, variable: CorrectedVariable
) -> tuple[RakedParticipants, list[Note]]:
    """Rake those who answered to each demographic and to the joint outcomes, within `within`."""
    grid, design = sample.grid, sample.design
    weight = sample.published * (sample.linked & variable.answered)
    held = sample.by_cell(weight)
    tables = [(column,) for column in grid.demographics] + [grid.outcomes]
    margins = [_margin(grid, columns, held) for columns in tables]
    said = [
        notes.MARGIN_MERGED(variable.name, empty=empty, joined=joined)
        for _, merged in margins
        for empty, joined in merged
    ]
    people = grid.population * sample.invited / grid.population.sum()
    start = held[None] * sample.invited / max(held.sum(), 1e-300)
    targets = [RakingMargin(member, people[None] @ member) for member, _ in margins]
    [raked], [residual] = rake(start, targets, tolerance=1e-6)
    weight = weight * (raked / np.where(held > 0, held, 1))[sample.cell]

    x = np.hstack([member for member, _ in margins])
    x = x[:, fits.independent(fits.cross_products(x, raked))]
    if np.count_nonzero(weight) < 3 * x.shape[1]:  # the residuals would hide most of the error
        weight, said = 0 * weight, [notes.TOO_FEW_TO_RAKE(variable.name)]
    elif residual > 0.5:
        said.append(notes.MARGINS_NOT_MET(variable.name))
    root = design.root(design.totals(x[sample.cell], weight))
    by_cluster = root * np.sqrt(design.scale * design.inflation())[design.stratum, None]
    x_variance = root.T @ root
    if grid.sampled:  # the margins have a sampling error of their own
        x_variance += fits.cross_products(x, people * sample.non_participants.typical_weight)
    found = RakedParticipants(
        **vars(Participants.observed(sample, weight)),
        x=x,
        inverse=np.linalg.inv(fits.cross_products(x, raked)),
        x_variance=x_variance,
        x_covariance=by_cluster[design.psu],
    )
    return found, said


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
