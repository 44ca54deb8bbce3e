"""The participants who have one variable and all its auxiliaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from fullsample.core.study import Study, codes, weights
from fullsample.methods.selection_bias.coding import Coding
from fullsample.methods.selection_bias.moments import Moments
from fullsample.methods.selection_bias.population import in_one_order
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.stats.design import Design
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True, repr=False)
class Answers:
    """The whole survey, in an order that depends on nothing but these columns."""

    rows: pl.DataFrame
    variable: str
    weight: Floats
    usable: Flags
    design: Design | None
    """None for a simple sample."""

    @classmethod
    def of(cls, study: Study, section: SelectionBias, variable: str) -> Self:
        survey = study.wave.survey
        assert survey is not None
        design = filter(None, [survey.design_weight, survey.strata, survey.psu])
        names = [*section.columns, variable, *design, *section.folds, *section.grouping]
        rows = in_one_order(pl.DataFrame(map(study.survey.get_column, dict.fromkeys(names))))
        weight = weights(rows, survey.design_weight)
        usable = complete(rows, [variable, *section.columns]) & (weight > 0)
        complex_ = survey.design_weight or survey.psu
        return cls(rows, variable, weight, usable, study.design(rows) if complex_ else None)

    def inside(self, levels: Mapping[str, str]) -> Flags:
        chosen = self.usable.copy()
        for column, label in levels.items():
            chosen &= self.rows.get_column(column).eq_missing(label).to_numpy()
        return chosen

    def fewest(self, levels: Mapping[str, str], columns: Sequence[str]) -> int | None:
        """The fewest people in a category of any of the columns, or at one answer within it.

        A regression gives away each category's mean. Two-valued numbers count as categories.
        """
        rows = self.rows.filter(self.inside(levels))
        found = map(rows.get_column, [self.variable, *columns])
        split = {c.name: c for c in found if c.dtype == pl.String or c.n_unique() == 2}
        answer = codes(split[self.variable]) if self.variable in split else 0
        cells = (np.bincount(2 * codes(column) + answer) for column in split.values())
        return min((int(count[count > 0].min()) for count in cells), default=None)


def complete(rows: pl.DataFrame, columns: list[str]) -> Flags:
    found = np.ones(len(rows), bool)
    for column in filter(pl.Series.has_nulls, map(rows.get_column, columns)):
        found &= column.is_not_null().to_numpy()
    return found


def where(rows: pl.DataFrame, chosen: Flags) -> pl.DataFrame:
    return rows if chosen.all() else rows.filter(chosen)


@dataclass(frozen=True, repr=False)
class Sample:
    """One domain's participants."""

    z: Floats
    y: Floats
    weight: Floats
    """With mean 1."""
    folds: Ints | None
    design: Design | None
    chosen: Flags
    """Which rows of the design these are."""

    @classmethod
    def of(cls, answers: Answers, chosen: Flags, coding: Coding, folds: tuple[str, ...]) -> Self:
        rows, weight = where(answers.rows, chosen), answers.weight[chosen]
        given = np.stack([codes(rows.get_column(name)) for name in folds]) if folds else None
        y = rows.get_column(answers.variable).to_numpy()
        return cls(coding.matrix(rows), y, weight / weight.mean(), given, answers.design, chosen)

    @cached_property
    def joint(self) -> Moments:
        """Of the auxiliaries and, last, the outcome."""
        return Moments.of(np.column_stack([self.z, self.y]), self.weight, len(self.y))

    @cached_property
    def moments(self) -> Moments:
        return self.joint.select(slice(-1))

    def correlation(self, x: Floats, given: int = 0) -> float:
        """Of x with the outcome, given the first so many auxiliaries."""
        joint = np.column_stack([self.z[:, :given], x, self.y])
        left = Moments.of(joint, self.weight, len(x)).covariance
        for _ in range(given):
            left = left[1:, 1:] - np.outer(left[0, 1:], left[0, 1:]) / left[0, 0]
        return float(np.clip(left[0, 1] / np.sqrt(left[0, 0] * left[1, 1]), -1, 1))

    def effective_size(self, proxy: Floats) -> float:
        """How many independent people the sample is worth.

        An index's error comes from the means of the proxy and of what it leaves of the outcome.
        Each has a design effect, and the larger counts.
        """
        n = len(self.y)
        if self.design is None:
            return n
        parts = np.column_stack([proxy, self.y])
        parts -= self.weight @ parts / n
        x, y = parts.T
        y -= x * (self.weight @ (x * y)) / (self.weight @ x**2)
        totals = np.zeros((len(self.chosen), 2))
        totals[self.chosen] = self.weight[:, None] * parts
        simple = np.maximum(self.weight @ parts**2 * n / (n - 1), 1e-300)
        effect = (self.design.variance(totals, self.chosen) / simple).max()
        return n / float(effect) if effect > 1 + 1e-9 else n
