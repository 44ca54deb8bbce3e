"""What one analysis starts from, as arrays in an order that the files' own order cannot change."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.settings import Correct
from fullsample.stats.design import Design
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True)
class Variable:
    settings: Correct
    values: Floats
    """By row, NaN if not answered. A category is its level's place in `levels`."""
    levels: list[str]
    late: Floats | None
    """By row: 1 after more calls than the median, 0 otherwise, NaN if unknown."""
    by_cell: Floats | None = None
    """The values, where the variable is itself a cell variable and so needs no imputing."""

    @property
    def name(self) -> str:
        return self.settings.variable

    @property
    def shifted(self) -> int:
        """How many numbers a shift is: one for each level but the first, for a category."""
        return max(len(self.levels) - 1, 1)


@dataclass(frozen=True)
class Absent:
    """Kinds of non-participant: the cells, or the distinct rows of a register of them."""

    cell: Ints
    weight: Floats
    covariates: Mapping[str, Floats]
    count: Ints | None = None
    """None where the numbers have to be inferred."""

    @property
    def typical_weight(self) -> float:
        """The weight of the person who holds the average unit of weight."""
        count = 1 if self.count is None else self.count
        return float((count * self.weight**2).sum() / (count * self.weight).sum())


@dataclass(frozen=True)
class Links:
    """One entry for each person that a respondent may be."""

    respondent: Ints
    person: Ints
    probability: Floats
    row: Ints


@dataclass(frozen=True, repr=False)
class Sample:
    """A row is a participant in one cell. Rows are in the order of their cells.

    A respondent whose link is in doubt has a row for each cell they may be in, and an imputation
    uses at most one of them.
    """

    name: str
    seed: int
    grid: Grid
    variables: Mapping[str, Variable]
    """In the order in which they are imputed."""
    cell: Ints
    weight: Floats
    """For imputing and for the completed data: mean 1 over the respondents."""
    published: Floats
    design: Design
    listed: Flags
    """One row for each respondent."""
    linked: Flags
    """The listed rows whose outcomes are known."""
    covariates: Mapping[str, Floats]
    absent: Absent
    response: float
    """L, the share of those invited who responded and consented."""
    links: Links | None
    ids: list[str] | None
    """Kept only for an export."""

    @property
    def settings(self) -> Correct:
        """For the keys that a group has in common."""
        return next(iter(self.variables.values())).settings

    @property
    def unlinked(self) -> Flags:
        """Rows whose cell has the right demographics and arbitrary outcomes."""
        return self.listed & ~self.linked

    @property
    def invited(self) -> int:
        return round(int(self.listed.sum()) / self.response)

    def by_cell(self, values: Floats | Flags) -> Floats:
        return np.bincount(self.cell, values, len(self.grid)).astype(float)
