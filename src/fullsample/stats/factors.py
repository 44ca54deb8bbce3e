"""A factor: a categorical variable as integer codes. Every method codes categories this way."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import in_order
from fullsample.stats.types import Flags, Floats, Ints

MISSING = -1
"""The code of a row that has none of the levels."""
MOST_LEVELS = 500
"""Of a factor in a model."""


@dataclass(frozen=True, eq=False, repr=False)
class Factor:
    name: str
    levels: tuple[str, ...]
    codes: Ints
    """Each row's place in `levels`, or `MISSING`."""

    @classmethod
    def of(cls, labels: pl.Series, levels: Sequence[str] | None = None) -> Factor:
        """Code a column of text by `levels`: by default its own labels, in reading order."""
        if levels is None:
            levels = in_order(labels.drop_nulls().unique())
        codes = labels.cast(pl.Enum(levels), strict=False).to_physical().to_numpy()
        if codes.dtype.kind == "f":  # Nulls come as NaN.
            codes = np.nan_to_num(codes, nan=MISSING)
        return cls(labels.name, tuple(levels), codes.astype(np.intp))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Flags) -> Factor:
        """These rows, with the same levels."""
        return replace(self, codes=self.codes[rows])

    def totals(self, weight: Floats | Flags | None = None) -> Floats:
        """By level, the number of rows or the sum of their weights."""
        return np.bincount(self.codes + 1, weight, len(self.levels) + 1)[1:].astype(float)

    def commonest(self, weight: Floats | None = None) -> int:
        """The code of the level with the most rows or weight; of equals, the first."""
        return int(self.totals(weight).argmax())

    def indicators(self, omit: int | None = None) -> Floats:
        """Rows by levels: 1 where the row has the level. `omit` is a code to leave out."""
        kept = [code for code in range(len(self.levels)) if code != omit]
        return np.equal.outer(self.codes, kept).astype(float)


def refuse_too_many_levels(source: str, column: str, levels: int) -> None:
    if levels > MOST_LEVELS:
        raise InputError(
            f"{source} column '{column}' has more than {MOST_LEVELS} categories. Group them, or if "
            "it is a number, mend the values that are not."
        )


def dense_ranks(values: pl.Series) -> Ints:
    """0, 1, ... in the values' sorted order: codes for ids, strata and clusters, which are too
    many to be worth naming as a factor's levels."""
    return values.rank("dense").to_numpy().astype(np.intp) - 1


def renumber(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's place among them."""
    if len(keys) and keys.max() < 20 * len(keys):  # counting beats sorting
        seen = np.bincount(keys) > 0
        return np.flatnonzero(seen), (np.cumsum(seen) - 1)[keys]
    return np.unique(keys, return_inverse=True)


def combinations(columns: Sequence[Ints], rows: int) -> tuple[Ints, Ints]:
    """Number the distinct rows of some columns of codes, in sorted order.

    Returns each row's number, and for each number the first row that has it.
    """
    number, first = np.zeros(rows, np.intp), np.zeros(min(rows, 1), np.intp)
    for column in columns:
        mixed = number * (int(column.max(initial=0)) + 2) + column + 1
        distinct, number = renumber(mixed)
        first = np.empty(len(distinct), np.intp)
        first[number[::-1]] = np.arange(rows)[::-1]
    return number, first
