"""The figures that one audit sees, of this release and of earlier ones, on one list of people."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.sums import Sum
from fullsample.disclosure.participants import RealPeople
from fullsample.stats.factors import MISSING
from fullsample.stats.types import Flags, Floats, Ints

Vector = tuple[Ints, Floats]
"""Some people, and what each one's answer is multiplied by."""
_VARIANCE_ERROR = 0.023
"""The relative error of a variance that is worked out from a standard error to two digits."""


@dataclass(frozen=True, eq=False, repr=False)
class Figure:
    """A sum, as some rows publish it."""

    people: RealPeople
    sum: Sum
    step: float
    """On the answer's scale, what it is rounded to."""
    unit: int | None
    """The number of what is withheld with it. None for a figure that is public already."""
    with_spread: bool = False
    """Whether it stands for the sum of squares that a standard error gives away."""

    @cached_property
    def members(self) -> Ints:
        return self.people.members(self.sum)

    @cached_property
    def coefficients(self) -> Floats:
        return self.people.coefficients(self.sum)

    @cached_property
    def counted(self) -> Flags | None:
        return self.people.counted(self.sum.variable, self.sum.counted)

    @cached_property
    def noise(self) -> float:
        """The standard deviation of the sum's rounding error, which is uniform over a step.

        A share's standard error is a second look at it: its variance is p (1 - p) / n, blurred by
        unequal weights. The two looks' precisions add.
        """
        people = len(self.members)
        noise = people * self.step / np.sqrt(12)
        if (counted := self.counted) is not None and people and not self.sum.times:
            p = float(counted[self.members].mean())
            if (fewer := people * min(p, 1 - p)) and p != 0.5:
                error = np.sqrt(_VARIANCE_ERROR**2 + self.coefficients.var() / fewer)
                noise = 1 / np.hypot(1 / noise, abs(1 - 2 * p) / (people * p * (1 - p) * error))
        return float(noise)


@dataclass(frozen=True, repr=False)
class EarlierPeople:
    """The participants of another version that has been released."""

    people: RealPeople
    place: Ints
    """Each one's row among the present participants, or `MISSING`."""


class Everybody:
    """The present participants, and then all others whom some variables' figures are about.

    Somebody whose answer has changed is there twice, since the two answers are two unknowns.
    """

    def __init__(
        self,
        present: RealPeople,
        earlier: Sequence[EarlierPeople],
        variables: dict[RealPeople, list[tuple[str, str]]],
    ) -> None:
        """`variables` pairs, for each earlier version, its names of them with the present ones."""
        self._present, self.size = present, len(present)
        self._places = {present: np.arange(self.size)}
        for each in (each for each in earlier if each.people in variables):
            place = each.place.copy()
            for theirs, ours in variables[each.people]:
                place[~same_answers(each.people, theirs, present, ours, each.place)] = MISSING
            others = int((place == MISSING).sum())
            place[place == MISSING] = self.size + np.arange(others)
            self._places[each.people], self.size = place, self.size + others

    def vector(self, figure: Figure) -> Vector:
        if figure.people is self._present:
            return figure.members, figure.coefficients
        place = self._places[figure.people][figure.members]
        order = np.argsort(place, kind="stable")
        return place[order], figure.coefficients[order]

    def gathered(self, by_version: dict[RealPeople, Floats], blank: float = 0.0) -> Floats:
        """One value for everybody, from those of each version. The present's prevail."""
        found = np.full(self.size, blank)
        for people, place in reversed(self._places.items()):
            if people in by_version:
                found[place] = by_version[people]
        return found


def same_answers(old: RealPeople, theirs: str, new: RealPeople, ours: str, place: Ints) -> Flags:
    """For each row of `old`, whether its partner in `new` gave the same answer."""
    before, after = old.rows[theirs], new.rows[ours].gather(np.maximum(place, 0))
    if before.dtype != after.dtype:
        before, after = (x.cast(pl.Float64, strict=False) for x in (before, after))
    elif before.dtype == pl.String:
        before, after = before.str.to_lowercase(), after.str.to_lowercase()
    return np.asarray(before.eq_missing(after).to_numpy() & (place != MISSING))
