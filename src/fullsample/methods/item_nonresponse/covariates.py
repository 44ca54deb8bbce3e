"""A covariate's distinct values, and the columns that it can give a model."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import in_order
from fullsample.stats.types import Flags, Floats, Ints

MISSING = "(missing)"
FEW_VALUES = 5
"""A numeric covariate with no more values than this is also looked at value by value."""
MOST_LEVELS = 500


@dataclass(frozen=True)
class Part:
    """A column made from one covariate: `(covariate - centre) / scale`, or a level's indicator."""

    covariate: str
    level: str | None
    values: Floats | Flags = field(compare=False, repr=False)
    scale: float = 1.0
    centre: float = 0.0
    marks_gaps: bool = False
    two_valued: bool = True

    @property
    def name(self) -> str:
        return self.covariate if self.level is None else f"{self.covariate}={self.level}"

    @cached_property
    def present(self) -> Flags:
        """Where it is not 0."""
        return self.values.astype(bool, copy=False)


@dataclass(frozen=True, eq=False, repr=False)
class Covariate:
    name: str
    distinct: pl.Series
    """Numbers or labels, in order."""
    code: Ints
    """Each row's place in `distinct`. One past the end stands for a gap."""

    @classmethod
    def of(cls, column: pl.Series) -> Covariate:
        distinct = column.drop_nulls().unique().sort()
        if distinct.is_empty():
            raise InputError(f"Survey column '{column.name}' is empty. Remove it from the section.")
        if column.dtype.is_numeric():
            return cls(column.name, distinct, distinct.to_numpy().searchsorted(column.to_numpy()))
        _refuse_too_many(column.name, len(distinct))
        labels = in_order(distinct)
        code = column.cast(pl.Enum(labels)).to_physical().cast(pl.Int64).fill_null(len(labels))
        return cls(column.name, pl.Series(labels), code.to_numpy())

    @property
    def numeric(self) -> bool:
        return self.distinct.dtype.is_numeric()

    @property
    def gap(self) -> int:
        return len(self.distinct)

    @property
    def ordered(self) -> bool:
        """Whether a straight line says less about it than its levels would."""
        return self.numeric and len(self.distinct) > 2

    @property
    def discrete(self) -> bool:
        return not self.numeric or len(self.distinct) <= FEW_VALUES

    def totals(self, weight: Floats | Flags | None = None) -> Floats:
        """By code, with the gaps last."""
        return np.bincount(self.code, weight, self.gap + 1).astype(float)

    @cached_property
    def counts(self) -> Floats:
        return self.totals()

    @cached_property
    def labels(self) -> list[str]:
        """By code, with the gaps last."""
        _refuse_too_many(self.name, self.gap)
        return [*(f"{v + 0:.15g}" if self.numeric else v for v in self.distinct), MISSING]

    @property
    def reference(self) -> int:
        """The commonest level."""
        return int(self.counts[:-1].argmax())

    @cached_property
    def levels(self) -> dict[int, Part]:
        """An indicator for each code that occurs."""
        held = map(int, np.flatnonzero(self.counts))
        return {k: self._indicator(k, self.labels[k]) for k in held}

    @cached_property
    def gaps(self) -> Part | None:
        return self._indicator(self.gap, MISSING) if self.counts[-1] else None

    @cached_property
    def median(self) -> float:
        below = self.counts[:-1].cumsum()
        return float(self.distinct[int(below.searchsorted(below[-1] / 2))])

    @cached_property
    def centred(self) -> Part:
        """Less the median, which fills the gaps and leaves the commoner of two values at 0."""
        return self._numbers(self.median)

    @cached_property
    def as_recorded(self) -> Part:
        return self._numbers(0.0)

    def _numbers(self, centre: float) -> Part:
        values = np.append(self.distinct.to_numpy(), self.median) - centre
        scale = float(np.abs(values).max()) or 1.0
        return Part(
            self.name, None, (values / scale)[self.code], scale, centre, two_valued=not self.ordered
        )

    def _indicator(self, code: int, label: str) -> Part:
        return Part(self.name, label, self.code == code, marks_gaps=code == self.gap)


def _refuse_too_many(name: str, levels: int) -> None:
    if levels > MOST_LEVELS:
        raise InputError(
            f"Survey column '{name}' has more than {MOST_LEVELS} categories. Group them, or if it "
            "is a number, mend the values that are not."
        )
