"""Find stages: sets of situations that share one probability vector.

A stage's score is its Dirichlet-multinomial log marginal likelihood (Freeman and Smith, 2011).
With prior weights a and counts n, which sum to A and N, it is
lgamma(A) - lgamma(A + N) + sum(lgamma(a + n) - lgamma(a)). Each argument of lgamma there adds up
over the stage's situations. So a situation is held as the row of those arguments, and a stage is
the sum of its rows.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import gammaln

from fullsample.methods.event_graphs.settings import StageSearch
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True)
class MergeGroup:
    """Situations that may merge. A staging gives each of them a stage number from 0 up."""

    rows: Floats
    signs: Floats
    tolerance: float
    """Gains closer than this are ties. It grows with the rounding error of huge counts."""

    @classmethod
    def of(cls, prior: Floats, counts: Floats) -> Self:
        """From one row per situation and one column per edge."""
        posterior = prior + counts
        rows = np.column_stack([posterior, prior.sum(axis=1), prior, posterior.sum(axis=1)])
        signs = np.repeat([1.0, -1.0], prior.shape[1] + 1)
        return cls(rows, signs, max(1e-9, 4e-15 * float(gammaln(posterior.sum()))))

    def with_size_prior(self) -> Self:
        """Add lgamma(situations) to a stage's score: a Chinese-restaurant prior on stagings."""
        rows = np.column_stack([self.rows, np.ones(len(self.rows))])
        return replace(self, rows=rows, signs=np.append(self.signs, 1.0))

    def score(self, stages: Floats) -> Floats:
        scores: Floats = gammaln(stages) @ self.signs
        return scores

    def sums(self, staging: Ints) -> Floats:
        stages = np.zeros((staging.max() + 1, self.rows.shape[1]))
        np.add.at(stages, staging, self.rows)
        return stages

    def total(self, staging: Ints) -> float:
        return float(self.score(self.sums(staging)).sum())


def find_stages(group: MergeGroup, search: StageSearch) -> Ints:
    size, edges = len(group.rows), len(group.signs) // 2 - 1
    if size == 1 or edges == 1:
        return np.zeros(size, np.intp)
    staging = merge(group, np.arange(size))
    if search == "parsimonious":
        group = group.with_size_prior()
        return improve(group, merge(group, staging))
    if search == "refined":
        staging = improve(group, staging)
        if edges == 2:
            cut = improve(group, best_runs(group))
            if group.total(cut) > group.total(staging) + group.tolerance:
                return cut
    return staging


def merge(group: MergeGroup, staging: Ints) -> Ints:
    """Agglomerative hierarchical clustering (Freeman and Smith, 2011): merge the best pair until
    one stage is left, and return the best staging on the way. Of tied pairs, the first merges."""
    stages = group.sums(staging)
    scores, size = group.score(stages), len(stages)
    gains = np.full((size, size), -np.inf)  # of merging i and j, for i < j
    for i in range(size - 1):
        gains[i, i + 1 :] = group.score(stages[i] + stages[i + 1 :]) - scores[i] - scores[i + 1 :]
    ceilings = gains.max(axis=1)
    alive, owner = np.ones(size, bool), np.arange(size)
    best, since_best = owner.copy(), 0.0
    for _ in range(size - 1):
        i, j = _best_pair(gains, ceilings, group.tolerance)
        since_best += gains[i, j]
        owner[owner == j] = i
        if since_best > group.tolerance:
            best, since_best = owner.copy(), 0.0
        stages[i] += stages[j]
        scores[i] = group.score(stages[i])
        alive[j] = False
        gains[:j, j] = ceilings[j] = -np.inf
        others = alive.nonzero()[0]
        new = group.score(stages[i] + stages[others]) - scores[i] - scores[others]
        split = others.searchsorted(i)
        before, after = others[:split], others[split + 1 :]
        gains[before, i], gains[i, after] = new[:split], new[split + 1 :]
        ceilings[before] = np.maximum(ceilings[before], new[:split])
        ceilings[i] = gains[i].max()
    return _renumbered(best[staging])


def _best_pair(gains: Floats, ceilings: Floats, tolerance: float) -> tuple[int, int]:
    """`ceilings` bound each row's best gain. Only a row that seems to win is searched again."""
    while True:
        top = ceilings.argmax()
        bar = ceilings[top] - tolerance
        first = int((ceilings >= bar).argmax())
        for row in {int(top), first}:
            ceilings[row] = gains[row].max()
        if ceilings[top] - tolerance == bar and ceilings[first] >= bar:
            return first, int((gains[first] >= bar).argmax())


def improve(group: MergeGroup, staging: Ints) -> Ints:
    """Move situations and merge stages in turn, until neither helps."""
    while True:
        moved = move(group, staging)
        staging = merge(group, moved)
        if staging.max() == moved.max():
            return staging


def move(group: MergeGroup, staging: Ints) -> Ints:
    """Make the best move of one situation to another stage, or a new one, while any gains."""
    rows, staging = group.rows, staging.copy()
    alone = group.score(rows)
    joining = np.empty((len(rows), staging.max() + 2))  # the last stage is always empty
    leaving = np.empty(len(rows))

    def update(stage: int) -> None:
        inside = staging == stage
        members = rows[inside]
        if not len(members):
            joining[:, stage] = alone
            return
        total = members.sum(axis=0)
        score = group.score(total)
        joining[:, stage] = np.where(inside, -np.inf, group.score(total + rows) - score)
        # The floor keeps a tiny prior weight from being lost in the subtraction.
        rest = np.maximum(total - members, members.min(axis=0))
        leaving[inside] = (group.score(rest) if len(members) > 1 else 0) - score

    for stage in range(joining.shape[1]):
        update(stage)
    while True:
        gains = leaving[:, None] + joining
        if (top := gains.max()) <= group.tolerance:
            return _renumbered(staging)
        mover, target = divmod(int((gains >= top - group.tolerance / 2).argmax()), gains.shape[1])
        if target == joining.shape[1] - 1:
            joining = np.column_stack([joining, alone])
        source, staging[mover] = int(staging[mover]), target
        update(source)
        update(target)


def best_runs(group: MergeGroup) -> Ints:
    """Sort two-edge situations by posterior mean; return the best cut of that order into runs."""
    order = np.argsort(group.rows[:, 0] / group.rows[:, -1], kind="stable")
    rows = group.rows[order]
    best, start = np.zeros(len(rows) + 1), np.zeros(len(rows) + 1, np.intp)
    runs = np.zeros_like(rows)  # runs[i] sums the rows from i to the current end
    for end, row in enumerate(rows, start=1):
        runs[:end] += row
        totals = best[:end] + group.score(runs[:end])
        start[end] = totals.argmax()
        best[end] = totals[start[end]]
    staging, end = np.empty(len(rows), np.intp), len(rows)
    while end:
        staging[order[start[end] : end]] = end
        end = int(start[end])
    return _renumbered(staging)


def _renumbered(staging: Ints) -> Ints:
    """Number the stages 0, 1, ... by their first situations."""
    _, first, inverse = np.unique(staging, return_index=True, return_inverse=True)
    return first.argsort().argsort()[inverse]
