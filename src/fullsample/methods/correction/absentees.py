"""The non-participants' part of an estimate. Each is a cluster of one, in an extra stratum."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.grid import Partition
from fullsample.methods.correction.measures import Measure, Moments
from fullsample.methods.correction.problem import Latent
from fullsample.methods.correction.sample import Sample
from fullsample.methods.correction.scenarios import Scenario
from fullsample.methods.correction.settings import MNAR
from fullsample.stats.design import summing
from fullsample.stats.types import Flags, Floats, Ints

Adders: TypeAlias = list[sparse.csc_array]
"""Matrices that total kinds of absentee by domain: by weight, and by its square."""


class Sums(NamedTuple):
    """Of 1, a measure and its square, over the base. Each is kinds of absentee by imputations."""

    people: Floats
    first: Floats
    second: Floats

    def linear(self, slope: Floats | float, level: Floats) -> "Sums":
        """The sums of slope * measure + level."""
        second = slope**2 * self.second + 2 * slope * level * self.first + level**2 * self.people
        return Sums(self.people, slope * self.first + level * self.people, second)


def record_kinds(counts: Ints) -> Ints:
    """Each record's kind of absentee, from counts that are imputations by kinds."""
    return np.repeat(np.tile(np.arange(counts.shape[1]), len(counts)), counts.ravel())


@dataclass(frozen=True, repr=False)
class Absentees:
    sample: Sample
    draws: Draws
    unshifted: Mapping[tuple[str, bool], Sums]
    """By variable and `Scenario.forced`: sums over those whom a shift moves. Most means follow
    from these, without a pass over the records."""

    @classmethod
    def of(cls, sample: Sample, draws: Draws) -> Self:
        self, unshifted = cls(sample, draws, {}), {}
        for name, variable in sample.variables.items():
            latent, settings = draws.imputed[name].absent["MAR"], variable.settings
            if settings.discrete:
                continue
            unshifted[name, False] = self._sums(latent.answers(False), latent.positive)
            named = [MNAR[scenario].all_positive for scenario in settings.built_in[1:]]
            if any(named) or any(custom.all_positive for custom in settings.custom):
                unshifted[name, True] = self._sums(latent.value[0], None)
        return replace(self, unshifted=unshifted)

    @property
    def kind(self) -> Ints:
        """By record."""
        return record_kinds(self.draws.counts)

    def answers(self, name: str, scenario: Scenario) -> Floats:
        """By record."""
        latent, shift = self.draws.imputed[name].absent[scenario.draw], None
        if scenario.shift is not None:
            shift = self._by_record(scenario.shift.astype(latent.value.dtype))
        return latent.answers(self.sample.variables[name].settings.discrete, shift, scenario.forced)

    def sums(self, measure: Measure, scenarios: Mapping[str, Scenario]) -> Sums:
        """`scenarios` has one for each variable."""
        sums = self._shortcut(measure, scenarios[measure.variable])
        if sums is None:
            above = None if measure.above is None else self._by_record(measure.above[:, None])
            top = measure.of(self.answers(measure.variable, scenarios[measure.variable]), above)
            tests = [self.answers(name, scenarios[name]) == k for name, k in measure.condition]
            inside = np.logical_and.reduce(tests) if tests else None
            top = top if inside is None else top * inside
            sums = self._sums(top, None if measure.diluted else inside, measure.share)
        if measure.linear is None:
            return sums
        slope, level = (part[self.sample.absent.cell, None] for part in measure.linear)
        return sums.linear(slope, level)

    def adders(self, partition: Partition) -> Adders:
        kinds, domains = self.sample.absent, len(partition.labels)
        return [summing(partition.group[kinds.cell], domains, kinds.weight**k) for k in (1, 2)]

    def moments(self, sums: Sums, adders: Adders) -> Moments:
        once, twice = adders
        top, base, n = once @ sums.first, once @ sums.people, self.draws.counts.sum(axis=1)
        scale, share = n / np.maximum(n - 1, 1), 1 / np.maximum(n, 1)
        return Moments(
            top,
            base,
            scale * (twice @ sums.second - share * top * top),
            scale * (twice @ sums.first - share * top * base),
            scale * (twice @ sums.people - share * base * base),
        )

    def _shortcut(self, measure: Measure, scenario: Scenario) -> Sums | None:
        """A plain mean's sums, without shifting every record."""
        moved = self.unshifted.get((measure.variable, scenario.forced))
        if moved is None or measure.share or measure.condition or scenario.draw != "MAR":
            return None
        _, first, second = moved
        if scenario.shift is not None:
            shift = scenario.shift[0][self.sample.absent.cell]
            _, first, second = moved.linear(1, shift)
            latent = self.draws.imputed[measure.variable].absent["MAR"]
            if latent.positive is not None and (shift < 0).any():
                # An amount stops at zero, so take back what the few that fell below it added.
                excess, squares = self._below_zero(latent, shift, scenario.forced)
                first, second = first - excess, second - squares
        return Sums(self.draws.counts.T.astype(float), first, second)

    def _below_zero(self, latent: Latent, shift: Floats, forced: bool) -> list[Floats]:
        """The sums of the shifted amounts that are negative, and of their squares."""
        assert latent.positive is not None
        counts, flat = self.draws.counts.ravel(), shift.T.ravel()
        below = latent.value[0] < np.repeat(-flat, counts)
        records = np.flatnonzero(below if forced else below & latent.positive)
        in_each = np.diff(np.searchsorted(records, np.cumsum(counts)), prepend=0)
        slot = np.repeat(np.arange(len(counts)), in_each)
        amounts = latent.value[0][records] + flat[slot]
        sums = (np.bincount(slot, values, len(counts)) for values in (amounts, amounts**2))
        return [each.astype(float).reshape(shift.T.shape).T for each in sums]

    def _by_record(self, by_cell: Floats) -> Floats:
        """From an array that ends in cells by imputations (or by 1)."""
        counts = self.draws.counts
        by_kind = by_cell[..., self.sample.absent.cell, :].mT
        flat = np.broadcast_to(by_kind, (*by_cell.shape[:-2], *counts.shape))
        return np.repeat(flat.reshape(*by_cell.shape[:-2], -1), counts.ravel(), axis=-1)

    def _sums(self, top: Floats, inside: Flags | None, share: bool = False) -> Sums:
        counts = self.draws.counts
        held = np.flatnonzero(counts)
        starts = np.cumsum(counts)[held] - counts.ravel()[held]

        def total(values: Floats | Flags) -> Floats:
            sums = np.zeros(counts.size)
            sums[held] = np.add.reduceat(values, starts, dtype=float)
            return sums.reshape(counts.shape).T

        first = total(top)
        count = counts.T.astype(float) if inside is None else total(inside)
        return Sums(count, first, first if share else total(top * top))
