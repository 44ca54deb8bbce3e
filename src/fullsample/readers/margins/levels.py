"""Find the participants in a table's levels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.errors import InputError
from fullsample.core.labels import find, in_order, span
from fullsample.core.margins import MarginCounts, MarginTable
from fullsample.core.text import first_few
from fullsample.readers import limits
from fullsample.readers.margins.bands import overlap, within
from fullsample.readers.meaning import distinct, mapped
from fullsample.stats.types import Floats


@dataclass(frozen=True, repr=False)
class Axis:
    """One variable of a table."""

    variable: str
    column: str
    """Of the survey."""
    groups: list[tuple[str, ...]]
    """The labels or ranges in each of its levels. Only a `where` has several in one."""
    places: Mapping[str, int]
    partial: bool
    """Whether `where` leaves out those who are in no group."""

    @property
    def labels(self) -> list[str]:
        return [" or ".join(group) for group in self.groups]


@dataclass(frozen=True, repr=False)
class Crossed:
    """A table's counts as an array, with an axis for each variable."""

    name: str
    axes: list[Axis]
    people: Floats

    @property
    def whole(self) -> bool:
        return not any(axis.partial for axis in self.axes)

    def table(self) -> MarginTable:
        levels = product(*([(axis.variable, x) for x in axis.labels] for axis in self.axes))
        columns, places = (tuple(a.column for a in self.axes), tuple(a.places for a in self.axes))
        domains = [*map(Domain, levels)]
        return MarginTable(self.name, columns, domains, self.people.ravel(), self.whole, places)


def crossed(counts: MarginCounts, survey: pl.DataFrame) -> Crossed:
    axes, codes = [], []
    for variable in dict.fromkeys((*counts.labels.columns, *counts.where)):
        column = counts.banded.get(variable, variable)
        held, partial = distinct(survey[column]), variable in counts.where
        if variable in counts.labels.columns:
            labels = counts.labels[variable]
            spelt = {label: _as_in(held, label) for label in distinct(labels)}
            place = {label: i for i, label in enumerate(in_order(spelt.values()))}
            groups: list[tuple[str, ...]] = [(label,) for label in place]
            codes.append(mapped(labels, {x: place[spelt[x]] for x in spelt}, pl.Int64).to_numpy())
        else:
            groups = [tuple(in_order(_as_in(held, label) for label in counts.where[variable]))]
            codes.append(np.zeros(len(counts.people), int))
        axes.append(
            Axis(variable, column, groups, _places(counts, variable, groups, held), partial)
        )
    shape = [len(axis.groups) for axis in axes]
    if math.prod(shape) > limits.CELLS:
        raise InputError(
            f"{counts.name} has {math.prod(shape):,} combinations of labels, past the limit of "
            f"{limits.CELLS:,}. Add some of its columns up with sum_over."
        )
    level = np.ravel_multi_index(codes, shape) if axes else np.zeros(len(counts.people), int)
    people = counts.people.to_numpy()
    order = np.lexsort([people, level])
    sums = np.bincount(level[order], people[order], math.prod(shape)).astype(float)
    return Crossed(counts.name, axes, sums.reshape(shape))


def _as_in(held: Sequence[str], label: str) -> str:
    return label if label in held else find(label, held) or label


def _places(
    counts: MarginCounts, variable: str, groups: Sequence[tuple[str, ...]], held: Sequence[str]
) -> dict[str, int]:
    """The group that each of the survey's labels is in, by being the same or in its range."""
    places = {label: i for i, group in enumerate(groups) for label in group}
    ranges = {x: ends for x in places if (ends := span(x)) and ends[0] < ends[1]}
    for label in in_order(set(held) - places.keys()):
        ends = span(label)
        for band in (band for band in ranges if ends and overlap(ends, ranges[band])):
            if ends and not within(ends, ranges[band]):
                raise InputError(
                    f"{counts.name}: its range {band} of '{variable}' cuts across the survey's "
                    f"band '{label}'. Give a range whose limits fall between the survey's bands."
                )
            places[label] = places[band]
    if variable not in counts.where and (lost := in_order(set(held) - places.keys())):
        raise InputError(
            f"{counts.name} has no count for {first_few([*map(repr, lost)])} in '{variable}', "
            f"which participants have. It has {first_few([repr(g[0]) for g in groups])}. Match the "
            "labels with recode, add the column up with sum_over or, if the table is only for "
            "some people, say which with where."
        )
    return places
