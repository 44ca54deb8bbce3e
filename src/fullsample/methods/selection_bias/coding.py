"""The auxiliaries as columns of numbers, alike in the survey and the population."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from fullsample.core.errors import Faults, InputError
from fullsample.core.labels import in_order
from fullsample.stats.types import Flags, Floats

MOST_LEVELS, MOST_TERMS = 200, 500


@dataclass(frozen=True)
class Coding:
    terms: tuple[tuple[str, str | None], ...]
    """A column of numbers, or a column and one of its categories after the first."""

    @classmethod
    def of(cls, survey: pl.DataFrame, columns: Sequence[str]) -> Self:
        terms: list[tuple[str, str | None]] = []
        for column in columns:
            found = levels(survey.get_column(column), "Survey")
            terms += [(column, None)] if found is None else [(column, each) for each in found[1:]]
        if len(terms) > MOST_TERMS:
            raise InputError(
                f"The auxiliaries make {len(terms)} columns, and the limit is {MOST_TERMS}. "
                "Merge categories, or give a ready-made proxy."
            )
        return cls(tuple(terms))

    @property
    def names(self) -> list[str]:
        return [column if level is None else f"{column}={level}" for column, level in self.terms]

    def within(self, columns: Collection[str]) -> Flags:
        return np.array([column in columns for column, _ in self.terms], bool)

    def columns(self, terms: Flags) -> str:
        """The columns behind these terms, for a message."""
        found = (column for (column, _), chosen in zip(self.terms, terms, strict=True) if chosen)
        return ", ".join(f"'{column}'" for column in dict.fromkeys(found))

    def matrix(self, rows: pl.DataFrame) -> Floats:
        matrix = np.empty((len(rows), len(self.terms)), order="F")
        for place, (column, level) in enumerate(self.terms):
            values = rows.get_column(column)
            matrix[:, place] = (values if level is None else values == level).to_numpy()
        return matrix


def levels(values: pl.Series, source: str) -> list[str] | None:
    """A column's categories, or None if it holds numbers."""
    if values.dtype != pl.String:
        return None
    found = values.unique().drop_nulls()
    if len(found) > MOST_LEVELS:
        raise InputError(
            f"{source} column '{values.name}' has over {MOST_LEVELS} categories. Merge them or, if "
            "it should hold numbers, mend the entries that are text."
        )
    return in_order(found)


def match_levels(survey: pl.DataFrame, population: Mapping[str, list[str] | None]) -> None:
    """Refuse a category that one source lacks: no model can carry it to the other."""
    faults = Faults()
    for column, theirs in population.items():
        ours = levels(survey.get_column(column), "Survey")
        if ours is None or theirs is None:
            if ours != theirs:
                faults.add(
                    f"Column '{column}' holds numbers in only one of the survey and the "
                    "population. Code it alike in both."
                )
            continue
        for source, has, lacks in (("survey", ours, theirs), ("population", theirs, ours)):
            if alone := [f"'{level}'" for level in has if level not in lacks]:
                faults.add(
                    f"Column '{column}': only the {source} has the level {', '.join(alone[:5])}. "
                    "Code it alike in the survey and the population, or merge it with another."
                )
    faults.raise_any()
