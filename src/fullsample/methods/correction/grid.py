"""The cells of one analysis, as integer codes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fullsample.core.errors import SettingsError
from fullsample.core.labels import find, fold
from fullsample.core.settings import nearest
from fullsample.stats.types import Flags, Floats, Ints

MOST_LEVELS = 30
NO_EVENT = ("0", "no", "n", "false", "none", "alive")


@dataclass(frozen=True)
class Partition:
    """Cells split into groups."""

    group: Ints
    labels: list[dict[str, str]]

    @property
    def member(self) -> Floats:
        """Groups by cells: 1 where the cell is in the group."""
        return np.equal.outer(np.arange(len(self.labels)), self.group).astype(float)


@dataclass(frozen=True)
class Grid:
    """The cells that hold people, ordered by `within`, the outcomes, then `demographics`."""

    within: tuple[str, ...]
    demographics: tuple[str, ...]
    """Those that are not in `within`."""
    outcomes: tuple[str, ...]
    """The harm outcome comes first."""
    levels: Mapping[str, list[str]]
    codes: Mapping[str, Ints]
    population: Floats
    sampled: bool
    """`population` is an estimate from the invited sample, there being no population file."""

    def __len__(self) -> int:
        return len(self.population)

    @property
    def harm(self) -> tuple[str, ...]:
        return self.outcomes[:1]

    def needs_link(self, columns: Iterable[str]) -> bool:
        return not set(columns).isdisjoint(self.outcomes)

    def no_event(self, outcome: str) -> int:
        """The level that means nothing happened: one labelled so, or else the commonest."""
        said = [i for i, label in enumerate(self.levels[outcome]) if fold(label) in NO_EVENT]
        return said[0] if said else int(np.bincount(self.codes[outcome], self.population).argmax())

    def partition(self, columns: Sequence[str]) -> Partition:
        key = np.zeros(len(self), np.intp)
        for column in columns:
            key = key * len(self.levels[column]) + self.codes[column]
        _, first, group = np.unique(key, return_index=True, return_inverse=True)
        return Partition(group, [self.labels(cell, columns) for cell in first])

    def labels(self, cell: int, columns: Sequence[str]) -> dict[str, str]:
        return {column: self.levels[column][self.codes[column][cell]] for column in columns}

    def spell(self, where: Mapping[str, str]) -> dict[str, str]:
        """A wave file's labels as the data spell them."""
        return {c: known_label(c, label, self.levels[c]) for c, label in where.items()}

    def select(self, where: Mapping[str, str]) -> Flags:
        chosen = np.ones(len(self), bool)
        for column, label in self.spell(where).items():
            chosen &= self.codes[column] == self.levels[column].index(label)
        return chosen

    def indicators(self, column: str, omit: int | None = None) -> Floats:
        """Cells by levels."""
        levels = [level for level in range(len(self.levels[column])) if level != omit]
        return np.equal.outer(self.codes[column], levels).astype(float)


def known_label(column: str, label: str, levels: Sequence[str]) -> str:
    if (found := find(label, levels)) is None:
        # A column with many values may hold people's own answers or names, so show none.
        hint = nearest(label, levels) if len(levels) <= MOST_LEVELS else "Check the column."
        raise SettingsError(f"Nobody has {column} = '{label}'. {hint}")
    return found
