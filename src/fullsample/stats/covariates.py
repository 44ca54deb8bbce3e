"""A covariate that may have missing values, and that a model may use as numbers or by level.

Missing values are handled by the missing-indicator method: they are one more level of a factor,
and in a number they are filled with the median and marked by an indicator.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.stats.factors import MISSING, Factor, refuse_too_many_levels
from fullsample.stats.types import Flags, Floats, Ints

Level = str | int
"""A level's label, or `MISSING` for the rows that have no value."""
FEW_VALUES = 5
"""A numeric covariate with no more values than this is also looked at value by value."""


def level_name(level: Level) -> str:
    return level if isinstance(level, str) else "(missing)"


@dataclass(frozen=True, eq=False, repr=False)
class Covariate:
    name: str
    distinct: Floats | tuple[str, ...]
    """Its numbers or labels, in order."""
    codes: Ints
    """Each row's place in `distinct`, or `missing_code`."""
    _columns: dict[tuple[Level | None, bool], Floats | Flags] = field(default_factory=dict)

    @classmethod
    def of(cls, column: pl.Series) -> Covariate:
        distinct = column.drop_nulls().unique()
        if distinct.is_empty():
            raise InputError(f"Survey column '{column.name}' is empty. Remove it from the section.")
        if column.dtype.is_numeric():
            numbers = distinct.sort().to_numpy()
            return cls(column.name, numbers, numbers.searchsorted(column.to_numpy()))
        refuse_too_many_levels("Survey", column.name, len(distinct))
        factor = Factor.of(column)
        return cls(column.name, factor.levels, factor.codes % (len(factor.levels) + 1))

    @property
    def numeric(self) -> bool:
        return not isinstance(self.distinct, tuple)

    @property
    def ordered(self) -> bool:
        """Whether it is a number of which a straight line says less than its levels would."""
        return self.numeric and len(self.distinct) > 2

    @property
    def discrete(self) -> bool:
        return not self.numeric or len(self.distinct) <= FEW_VALUES

    @property
    def missing_code(self) -> int:
        """The last code, which follows those of the values."""
        return len(self.distinct)

    def totals(self, weight: Floats | Flags | None = None) -> Floats:
        """By code, the number of rows or the sum of their weights."""
        return np.bincount(self.codes, weight, self.missing_code + 1).astype(float)

    @cached_property
    def counts(self) -> Floats:
        return self.totals()

    @property
    def missing_rows(self) -> int:
        return int(self.counts[self.missing_code])

    @cached_property
    def factor(self) -> Factor:
        """A level for each distinct value."""
        refuse_too_many_levels("Survey", self.name, len(self.distinct))
        labels = tuple(v if isinstance(v, str) else f"{v + 0:.15g}" for v in self.distinct)
        codes = np.where(self.codes == self.missing_code, MISSING, self.codes)
        return Factor(self.name, labels, codes)

    @cached_property
    def levels(self) -> list[Level]:
        """By code: the factor's levels, then `MISSING` if any row has no value."""
        return [*self.factor.levels, *([MISSING] if self.missing_rows else [])]

    @cached_property
    def reference(self) -> Level:
        """The commonest level."""
        return self.levels[self.factor.commonest()]

    @cached_property
    def median(self) -> float:
        """The lower median, so that of two values the commoner is centred at 0."""
        at_or_below = self.counts[:-1].cumsum()
        return float(self.distinct[int(at_or_below.searchsorted(at_or_below[-1] / 2))])

    def centre(self, centred: bool) -> float:
        return self.median if centred else 0.0

    def scale(self, centred: bool) -> float:
        """The largest distance from the centre. Dividing by it keeps a fit well conditioned."""
        ends = (float(self.distinct[end]) for end in (0, -1))
        return max(abs(end - self.centre(centred)) for end in ends) or 1.0

    def column(self, level: Level | None = None, centred: bool = True) -> Floats | Flags:
        """A level's indicator or, with no level, (value - centre) / scale. Computed once."""
        if (key := (level, centred or level is not None)) not in self._columns:
            if level is None:
                values = np.append(self.distinct, self.median) - self.centre(centred)
                self._columns[key] = (values / self.scale(centred))[self.codes]
            else:
                code = self.missing_code if level == MISSING else self.levels.index(level)
                self._columns[key] = self.codes == code
        return self._columns[key]

    def nonzero(self, level: Level | None = None) -> Flags:
        """Where the centred `column` is not 0."""
        return self.column(level).astype(bool, copy=False)
