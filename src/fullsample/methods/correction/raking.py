"""Weights raked to the population's margins: the cross-check on imputation.

The margins of each demographic and of the joint outcomes are met exactly. Those of every pair of
cell variables, and the cells themselves, are approached as far as their participants allow, by
ridge calibration (Rao and Singh, 1997) on the terms of the model in `models`. Every participant has
one weight, whatever they answered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.notes import Note
from fullsample.methods.correction import notes
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.models import (
    MOST_LEVERAGE,
    Priors,
    cell_terms,
    leverage_inflation,
)
from fullsample.stats.calibration import RakingMargin, rake
from fullsample.stats.design import summing
from fullsample.stats.groupings import Grouping
from fullsample.stats.multilevel import Smoother, fit_shrunk
from fullsample.stats.replicates import ReplicateDesign
from fullsample.stats.types import Flags, Floats, Ints

PRIORS = Priors(pair=0.6)
"""Weights adjust on the answers' own scale, where pairs matter more than under a log link."""


class Raker:
    """Rakes any totals of one sample's cells: softly to everything, then to the exact margins."""

    def __init__(self, sample: InvitedSample) -> None:
        grid, weight = sample.grid, sample.published * sample.linked
        self.held = sample.by_cell(weight)
        self.people = grid.population * sample.invited / grid.population.sum()
        tables = [(column,) for column in grid.demographics] + [grid.outcomes]
        margins = [_margin(grid, columns, self.held) for columns in tables]
        self.merged = [pair for _, pairs in margins for pair in pairs]
        self.targets = [RakingMargin(member, self.people[None] @ member) for member, _ in margins]
        self.exact = sum(m.shape[1] - len(grid.strata) for m, _ in margins) + len(grid.strata)
        squares, self.strata = sample.by_cell(weight**2), cell_terms(grid, PRIORS)
        self.penalties = [
            self.people[here].sum() * squares[here].sum() / (self.held[here].sum() ** 2 or 1)
            for here, _ in self.strata
        ]
        """A stratum's sum(w^2) / sum(w), once its weights add up to its people."""

    def __call__(self, held: Floats) -> tuple[Floats, Floats]:
        """From tables by cells: the raked tables, and how far each stays from a margin."""
        return rake(np.array([self._softly(each) for each in held]), self.targets, tolerance=1e-6)

    def _softly(self, held: Floats) -> Floats:
        """The weights W exp(X b) at which each margin misses its people by penalty * b."""
        found = held * self.people.sum() / max(held.sum(), 1e-300)
        for (here, terms), penalty in zip(self.strata, self.penalties, strict=True):
            if (start := found[here]).any():
                centre = np.log(self.people[here].sum() / start.sum())
                at, _ = fit_shrunk("log", terms, start, self.people[here], penalty, centre)
                found[here] *= at.mean
        return np.asarray(found)

    def smoothers(self, raked: Floats) -> list[tuple[Ints, Smoother]]:
        return [
            (here, Smoother(terms, raked[here], penalty or 1))
            for (here, terms), penalty in zip(self.strata, self.penalties, strict=True)
        ]

    def factors(self, held: Floats) -> Floats:
        """Tables by cells: what raking multiplies each cell's weights by."""
        return np.asarray(self(held)[0] / np.where(held > 0, held, 1))


@dataclass(frozen=True, repr=False)
class RakedWeights:
    """A calibrated total's variance is that of the residuals from a weighted regression on the
    margins (Deville and Särndal, 1992). Here the regression is a ridge, and each residual is
    inflated for its leverage. A design's own replicates are each raked afresh instead."""

    weight: Floats
    """By row. They add up to those invited."""
    inflation: Floats
    """By row: see `leverage_inflation`."""
    smoothers: Sequence[tuple[Ints, Smoother]]
    """For each stratum: its cells, and that regression."""
    by_replicate: Floats | None
    """The sample and then its replicates, by cells: what raking each afresh multiplies it by."""
    merged: Sequence[tuple[Domain, Domain]]
    margins_met: bool
    enough: bool
    """False where there are so few participants that the residuals would hide most of the error.
    The weights are then the published ones, and there is no `raked` figure."""

    def in_some_cells(self, sample: InvitedSample, rows: Ints, cells: Flags) -> Self:
        """The same weights, for a `sample` that is these rows and cells of theirs."""
        weight = self.weight[rows] * sample.linked
        times = sample.invited / (weight.sum() or 1)
        smoothers = Raker(sample).smoothers(sample.by_cell(weight * times)) if self.enough else []
        return replace(
            self,
            weight=weight * times,
            inflation=self.inflation[rows],
            smoothers=smoothers,
            by_replicate=None if self.by_replicate is None else self.by_replicate[:, cells],
        )

    def said(self, variable: str) -> Iterator[Note]:
        if not self.enough:
            yield notes.TOO_FEW_TO_RAKE(variable)
            return
        yield from (notes.MARGIN_MERGED(variable, empty=a, joined=b) for a, b in self.merged)
        if not self.margins_met:
            yield notes.MARGINS_NOT_MET(variable)


def raked_weights(sample: InvitedSample) -> RakedWeights:
    """Rake the linked participants, within `within`."""
    raker, weight = Raker(sample), sample.published * sample.linked
    if np.count_nonzero(weight) < 3 * raker.exact:
        weight = weight * sample.invited / (weight.sum() or 1)
        return RakedWeights(weight, np.ones(len(weight)), [], None, [], False, False)
    [raked], [residual] = raker(raker.held[None])
    weight = weight * (raked / np.where(raker.held > 0, raker.held, 1))[sample.cell]
    smoothers, leverage = raker.smoothers(raked), np.zeros(len(raked))
    for here, smoother in smoothers:
        leverage[here] = smoother.diagonal()
    inflation = leverage_inflation(weight, leverage[sample.cell])
    weight, by_replicate = weight * ratio_bias_factor(sample, weight, leverage), None
    if isinstance(design := sample.design, ReplicateDesign):
        by_cluster = summing(design.psu, len(design.multipliers), weight)
        held = design.from_clusters(by_cluster @ summing(sample.cell, len(raked)).T)
        by_replicate = raked_again(sample, weight, held)
        by_replicate[0] = 1
    return RakedWeights(
        weight, inflation, smoothers, by_replicate, raker.merged, residual <= 0.5, True
    )


def raked_again(sample: InvitedSample, weight: Floats, held: Floats) -> Floats:
    """Replicates by cells: what to multiply replicates of the raked `weight` by, so that each is
    raked as the sample was, from its published weights. `held` are their totals by cell."""
    raker = Raker(sample)
    first = sample.by_cell(weight) / np.where(raker.held > 0, raker.held, 1)
    first = np.where(first > 0, first, 1)
    return np.asarray(raker.factors(held / first) / first)


def ratio_bias_factor(sample: InvitedSample, weight: Floats, leverage: Floats) -> Floats:
    """By row, 1 + h - the weighted mean of h in its cell, for leverage h. It keeps the cells'
    totals, and undoes the lean of a small cell's weighted mean towards its unweighted one."""
    pull = np.minimum(weight * leverage[sample.cell], MOST_LEVERAGE)
    usual = sample.by_cell(weight * pull) / np.maximum(sample.by_cell(weight), 1e-300)
    return np.asarray(1 + pull - usual[sample.cell])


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
