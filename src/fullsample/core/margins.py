"""Published tables, each of which counts the population over some of its variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fullsample.core.domain import Domain


@dataclass(frozen=True, repr=False)
class MarginCounts:
    """A table as it was read, before it is held against the participants and the other tables."""

    name: str
    labels: pl.DataFrame
    """A column for each of its variables, spelt as in the survey. It may have none."""
    people: pl.Series
    where: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The labels or ranges of those whom it counts, by variable."""
    banded: Mapping[str, str] = field(default_factory=dict)
    """By variable, the survey's column that holds it in this table's own bands."""


@dataclass(frozen=True, repr=False)
class MarginTable:
    """A table that agrees with the wave's others. Its levels are every combination of its labels,
    the last column's changing fastest, so some may count nobody. No participant is in those."""

    name: str
    """For messages and the report: the file's name, or `margin 2`."""
    columns: tuple[str, ...]
    """The survey's columns of labels that settle somebody's level, those of `where` included."""
    domains: list[Domain]
    people: NDArray[np.floating]
    whole: bool
    """Whether it counts everybody, and not only those of a `where`."""
    places: tuple[Mapping[str, int], ...]
    """For each column, the place among the table's own labels of each label that it covers."""
    where: tuple[str, ...] = ()
    """The variables in which it counts only some labels."""

    @property
    def variables(self) -> tuple[str, ...]:
        """What its domains call the columns. They differ where it has bands of its own."""
        return tuple(self.domains[0].labels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of its labels in each column."""
        return tuple(max(places.values()) + 1 for places in self.places)

    def labels(self, variable: str) -> list[str]:
        return list(dict.fromkeys(domain.labels[variable] for domain in self.domains))

    def codes(self, variable: str) -> NDArray[np.intp]:
        """For each level, the place of its label in `labels`."""
        return np.unravel_index(range(len(self.people)), self.shape)[self.variables.index(variable)]

    def level_of(self, rows: pl.DataFrame) -> NDArray[np.intp]:
        """Each row's level, or -1 where it is outside `where` or lacks a value."""
        level, inside = np.zeros(len(rows), np.intp), np.ones(len(rows), bool)
        for column, places, size in zip(self.columns, self.places, self.shape, strict=True):
            labels = rows.get_column(column).cast(pl.String).alias("")
            place = labels.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()
            level, inside = level * size + place, inside & (place >= 0)
        return np.where(inside, level, -1)


def population_size(tables: Iterable[MarginTable]) -> np.float64:
    """The number of people in the first of these tables that counts everybody."""
    return np.float64(next(table for table in tables if table.whole).people.sum())
