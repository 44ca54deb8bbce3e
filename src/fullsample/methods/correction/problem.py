"""One variable to impute in one batch of resamples, and what comes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fullsample.core.tables import Note
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.sample import Variable
from fullsample.stats.design import summing
from fullsample.stats.domain_variance import renumber
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True)
class Resamples:
    """How often each row was drawn in each imputation, laid out both ways for speed."""

    times: Floats
    """Imputations by rows."""
    by_row: Floats

    @classmethod
    def of(cls, times: Floats) -> Self:
        return cls(times, np.ascontiguousarray(times.T))

    def __len__(self) -> int:
        return len(self.times)

    def totals(self, group: Ints, groups: int, values: Floats) -> Floats:
        """Imputations by groups."""
        return np.asarray(summing(group, groups, values) @ self.by_row).T

    def reaching(self, group: Ints, groups: int, rows: Flags) -> Self:
        """Where a resample missed all of a group's `rows`, the sample's own rows stand in."""
        missed = self.totals(group, groups, rows * 1.0) == 0
        return self.of(self.times + (missed[:, group] & rows)) if missed.any() else self


@dataclass(frozen=True)
class Problem:
    """People with the same predictors form a pattern. Where only cells predict, it is the cell."""

    variable: Variable
    grid: Grid
    cell: Ints
    """By pattern."""
    pattern: Ints
    """By participant's row, as are the next two."""
    weight: Floats
    known: Flags
    resamples: Resamples
    recipients: Ints
    """For each value wanted: its imputation times the number of patterns, plus its pattern."""
    inferred: float
    """The share of the sample whose number was inferred from the participants'; else 1."""
    notes: list[Note]

    @property
    def y(self) -> Floats:
        return np.where(self.known, self.variable.values, 0)

    def totals(self, values: Floats) -> Floats:
        return self.resamples.totals(self.pattern, len(self.cell), values)

    def reaching(self, stratum: Ints, rows: Flags) -> Self:
        resamples = self.resamples.reaching(stratum[self.pattern], stratum.max() + 1, rows)
        return replace(self, resamples=resamples)

    def note(self, text: str) -> None:
        self.notes.append(Note(self.variable.name, text))


def patterns(cell: Ints, columns: Sequence[Floats]) -> tuple[Ints, Ints]:
    """Number the distinct combinations: each person's pattern, and one person of each."""
    distinct, pattern = renumber(cell)
    for column in columns:
        values, place = np.unique(column, return_inverse=True)
        distinct, pattern = renumber(pattern * len(values) + place)
    example = np.empty(len(distinct), np.intp)
    example[pattern] = np.arange(len(pattern))
    return pattern, example


@dataclass(frozen=True)
class Latent:
    """Imputed answers before any shift, so that every scenario can share one draw."""

    value: Floats
    """Shifted numbers by records: an amount or a value; or, for each level but the first, its log
    odds against the first plus logistic noise."""
    positive: Flags | None = None
    """For an amount. Every record has a value, even one that is imputed as zero."""

    def __getitem__(self, records: slice) -> "Latent":
        positive = None if self.positive is None else self.positive[records]
        return Latent(self.value[:, records], positive)

    @staticmethod
    def join(parts: Sequence["Latent"]) -> "Latent":
        flags = [part.positive for part in parts if part.positive is not None]
        return Latent(np.hstack([p.value for p in parts]), np.hstack(flags) if flags else None)

    def answers(self, discrete: bool, shift: Floats | None = None, forced: bool = False) -> Floats:
        """`forced` makes every amount positive."""
        value = self.value if shift is None else self.value + shift
        if discrete:
            answer, best = (value[0] > 0).astype(float), value[0]
            for level, odds in enumerate(value[1:], start=2):
                best = np.maximum(best, 0)
                answer, best = np.where(odds > best, level, answer), np.maximum(best, odds)
            return np.asarray(answer)
        if self.positive is None:
            return np.asarray(value[0])
        amount = value[0] if shift is None else np.maximum(value[0], 0)
        return np.asarray(amount if forced else amount * self.positive)
