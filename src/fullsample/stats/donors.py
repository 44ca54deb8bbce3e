"""Draw real answers so that their mean is exactly a model's prediction.

Donors with like predictions form a class, whose answers lie in two piles: those up to the class's
mean, and those above it. The least and the greatest of all the answers are two more piles. A
recipient draws from the two piles whose means lie either side of their own prediction, with the
chances that give that prediction, and then draws a donor of the pile by weight.

So no answer is rescaled: heaps at round numbers survive, and so does the answers' range.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fullsample.stats.matching import guided_search
from fullsample.stats.types import Floats, Ints

PILES = 4
"""Of a class: the least answer, its low answers, its high answers, and the greatest answer."""


def donor_classes(group: Ints, prediction: Floats, donors: Floats, size: int) -> Ints:
    """Each pattern's class: a run of whole patterns of one `group`, in the order of their
    predictions, that holds `size` donors or more, or else is the whole group."""
    order = np.lexsort([prediction, group])
    running = np.concatenate([[0], np.cumsum(donors[order])])
    first = np.zeros(len(order), bool)
    start = 0
    for stop in np.cumsum(np.unique(group, return_counts=True)[1]):
        while start < stop:
            first[start] = True
            start = int(np.searchsorted(running, running[start] + size))
            if start >= stop or running[stop] - running[start] < size:
                start = stop
    found = np.empty(len(order), np.intp)
    found[order] = np.cumsum(first) - 1
    return found


@dataclass(frozen=True, repr=False)
class DonorPiles:
    """Donors lined up by class, pile and answer."""

    answer: Floats
    """Along the line."""
    chance: Floats
    """Along the line: the donor's relative chance within their pile."""
    row: Ints
    """Along the line: the donor's place in the arrays that `of` was given."""
    start: Ints
    """Where each pile begins. Every class has `PILES` of them, and none is empty."""

    @classmethod
    def of(cls, answer: Floats, weight: Floats, donor_class: Ints, classes: int) -> Self:
        """From each donor's answer, weight and class. Every class must have a donor."""
        order = np.argsort(answer, kind="stable")
        home = donor_class[order]
        mean = np.bincount(donor_class, weight * answer) / np.bincount(donor_class, weight)
        pile = PILES * home + 1 + (answer[order] > mean[home])
        # A pile that would be empty takes one of the class's donors, whose answers are all alike.
        stand_in = np.empty((classes, PILES), np.intp)
        stand_in[home] = order[:, None]
        stand_in[:, 0], stand_in[:, -1] = order[0], order[-1]
        empty = np.flatnonzero(np.bincount(pile, minlength=classes * PILES) == 0)
        pile, row = np.r_[pile, empty], np.r_[order, stand_in.ravel()[empty]]
        row = row[np.argsort(pile, kind="stable")]
        sizes = np.bincount(pile)
        return cls(answer[row], weight[row], row, np.cumsum(sizes) - sizes)

    @cached_property
    def pile(self) -> Ints:
        """Along the line."""
        return np.repeat(np.arange(len(self.start)), np.diff(self.start, append=len(self.row)))

    def totals(self, values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, self.start, axis=-1))

    @cached_property
    def mean_answer(self) -> Floats:
        """By pile."""
        return self.totals(self.chance * self.answer) / self.totals(self.chance)

    def resampled(self, times: Floats) -> Self:
        """With a leading axis of resamples. A pile that one of them missed stays as it was."""
        drawn = times[:, self.row]
        missed = self.totals(drawn) == 0
        return replace(self, chance=self.chance * (drawn + missed[:, self.pile]))

    def mixture(self, donor_class: Ints, prediction: Floats) -> tuple[Ints, Floats]:
        """For each pattern, the lower of its two piles, and the chance of the next one."""
        means, first = self.mean_answer, PILES * donor_class
        lower = first + (prediction > means[..., first + 1]) + (prediction > means[..., first + 2])
        low, high = (np.take_along_axis(means, pile, -1) for pile in (lower, lower + 1))
        chance = np.divide(prediction - low, high - low, out=np.zeros_like(low), where=high > low)
        return lower, np.clip(chance, 0, 1)

    def tilted(self, slope: float) -> tuple[Self, Floats]:
        """With each chance c made c exp(slope y). Also, by pile, the log of the mean of that
        factor."""
        exponent = np.where(self.chance > 0, slope * self.answer, -np.inf)
        peak = np.maximum.reduceat(exponent, self.start, axis=-1)
        chance = self.chance * np.exp(exponent - peak[..., self.pile])
        total = self.totals(chance)
        found = replace(self, chance=chance / total[..., self.pile])
        return found, peak + np.log(total / self.totals(self.chance))

    def above(self, pile: Ints, limit: Floats) -> tuple[Floats, Floats]:
        """For each of these piles and its own limit: P(y > limit), and E[y 1(y > limit)]."""
        values, key, share, total = self._cumulative
        rank = np.searchsorted(values, limit, "right")
        place = np.searchsorted(key, pile * len(values) + rank)
        stop = np.append(self.start[1:], len(key))[pile]
        return share[stop] - share[place], total[stop] - total[place]

    @cached_property
    def _cumulative(self) -> tuple[Floats, Ints, Floats, Floats]:
        values, rank = np.unique(self.answer, return_inverse=True)
        share = self.chance / self.totals(self.chance)[self.pile]
        running = (np.concatenate([[0], np.cumsum(z)]) for z in (share, share * self.answer))
        return values, self.pile * len(values) + rank, next(running), next(running)

    def pick(self, pile: Ints, uniform: Floats) -> Floats:
        """An answer from each of these piles, which are numbered on through the resamples."""
        running = np.cumsum(self.chance / self.totals(self.chance)[..., self.pile])
        # Each pile takes up one unit of the line. The margin keeps rounding within it.
        place = guided_search(running, pile + 1e-6 + uniform * (1 - 2e-6))
        return np.asarray(self.answer[place % len(self.answer)])
