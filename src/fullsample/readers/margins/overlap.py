"""What two tables say of the same people, though they may band a variable differently."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fullsample.core.domain import Domain
from fullsample.core.labels import band_label, span
from fullsample.core.margins import MarginTable
from fullsample.stats.factors import combinations
from fullsample.stats.types import Flags, Ints


def pieces(tables: Sequence[MarginTable], variable: str) -> Ints:
    """Tables by the pieces that all their labels cut a variable into: each piece's place among
    the table's labels, or -1."""
    places = [table.places[table.variables.index(variable)] for table in tables]
    spans = {label: span(label) for each in places for label in each}
    ranges = {label: ends for label, ends in spans.items() if ends}
    if not any(first < last for first, last in ranges.values()):
        ranges = {}
    edges = sorted({edge for first, last in ranges.values() for edge in (first, last + 1)})
    words = {label: i for i, label in enumerate(sorted(spans.keys() - ranges), len(edges))}
    found = np.full((len(tables), len(edges) + len(words)), -1)
    for row, each in zip(found, places, strict=True):
        for label, place in each.items():
            if label in words:
                row[words[label]] = place
            else:
                first, last = ranges[label]
                row[bisect_left(edges, first) : bisect_left(edges, last + 1)] = place
    return np.unique(found[:, (found >= 0).any(axis=0)], axis=1)


@dataclass(frozen=True, repr=False)
class SharedGroups:
    """The finest groups that two tables can both be added up to."""

    tables: tuple[MarginTable, MarginTable]
    variables: list[str]
    group: list[Ints]
    """For each table, the group of each of its levels."""
    complete: list[Flags]
    """For each table, the groups of which it counts everybody."""

    @classmethod
    def of(
        cls, one: MarginTable, other: MarginTable, only: Sequence[str] | None = None
    ) -> "SharedGroups":
        """By all the variables that they share, or by `only` some."""
        tables = one, other
        shared = [each for each in only or one.variables if each in other.variables]
        rows, columns = len(one.people) + len(other.people), []
        complete = [np.full(rows, set(table.where) <= set(shared)) for table in tables]
        for variable in shared:
            cut, first = pieces(tables, variable), len(one.labels(variable))
            size, both = first + len(other.labels(variable)), cut[:, (cut >= 0).all(axis=0)]
            links = csr_array((np.ones(both.shape[1]), (both[0], both[1] + first)), (size, size))
            joined = connected_components(links, directed=False)[1]
            columns.append(joined[np.r_[one.codes(variable), other.codes(variable) + first]])
            for side, table in enumerate(tables):
                if variable in table.where:
                    beyond = cut[1 - side, cut[side] < 0] + first * (1 - side)
                    complete[side] &= ~np.isin(columns[-1], joined[beyond])
        group, firsts = combinations(columns, rows)
        halves = np.split(group, [len(one.people)])
        return cls(tables, shared, halves, [each[firsts] for each in complete])

    def totals(self, side: int) -> np.ndarray:
        people = self.tables[side].people
        return np.bincount(self.group[side], people, len(self.complete[side]))

    def domain(self, group: int) -> Domain:
        """A group, in the labels of a table that has it."""
        side = int(
            group in self.group[1] and not (self.complete[0][group] and group in self.group[0])
        )
        levels = [self.tables[side].domains[i] for i in np.flatnonzero(self.group[side] == group)]
        return Domain.of({v: _joined([x.labels[v] for x in levels]) for v in self.variables})


def _joined(labels: Sequence[str]) -> str:
    labels = list(dict.fromkeys(labels))
    spans = [ends for label in labels if (ends := span(label))]
    if len(spans) == len(labels) > 1:
        return band_label(min(spans)[0], max(last for _, last in spans))
    return " or ".join(labels)


def joint_levels(tables: Sequence[MarginTable], most: int) -> list[tuple[Ints, Ints]] | None:
    """One grid of the variables that several tables share, unless it has more than `most` cells.

    For each table: the group that each cell is in, or -1, and the group of each of its levels.
    """
    every = dict.fromkeys(variable for table in tables for variable in table.variables)
    cuts = {}
    for variable in every:
        holders = [table for table in tables if variable in table.variables]
        if len(holders) > 1 or variable in holders[0].where:
            cut = pieces(holders, variable)
            if all(variable in table.where for table in holders):  # There are other people too.
                cut = np.c_[cut, np.full(len(holders), -1)]
            cuts[variable] = dict(zip((table.name for table in holders), cut, strict=True))
    shape = [len(next(iter(cut.values()))) for cut in cuts.values()]
    if (size := math.prod(shape)) > most:
        return None
    grid, found = dict(zip(cuts, np.indices(shape).reshape(len(shape), size), strict=True)), []
    for table in tables:
        cell, level = np.zeros(size, np.intp), np.zeros(len(table.people), np.intp)
        for variable, labels in zip(table.variables, table.shape, strict=True):
            if variable in cuts:
                place = cuts[variable][table.name][grid[variable]]
                cell = np.where((cell < 0) | (place < 0), -1, cell * labels + place)
                level = level * labels + table.codes(variable)
        found.append((cell, level))
    return found
