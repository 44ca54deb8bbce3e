"""The one reading of an answer: from an indicator's column to the numbers that are analysed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.indicator import AnswerKind, Indicator
from fullsample.core.labels import find, truth
from fullsample.core.settings import nearest
from fullsample.stats.factors import Factor
from fullsample.stats.types import Flags, Floats

MOST_CATEGORIES = 30
"""The levels of a category answer, and the most labels that a message may list."""
_REFUSAL_CODES = [7, 8, 9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, *range(-9, 0), -99]


@dataclass(frozen=True, repr=False)
class Answers:
    kind: AnswerKind
    values: Floats
    """By row, NaN where there is no answer. Yes is 1, and a category its place in `levels`."""
    levels: tuple[str, ...]
    """Of a category, or "0" and "1" for a binary answer."""

    @property
    def answered(self) -> Flags:
        return ~np.isnan(self.values)


def read_answers(
    column: pl.Series, indicator: Indicator, labels: Sequence[str] | None = None
) -> Answers:
    """`labels` are all that a column of text can hold, in order, if other files know of more."""
    if column.dtype != pl.String:
        values = column.to_numpy().astype(float)
        kind = indicator.kind or _kind_of_numbers(column.name, values)
        return Answers(kind, values, ("0", "1") if kind == "binary" else ())
    factor = Factor.of(column, labels)
    if indicator.kind == "category":
        if not 2 <= len(factor.levels) <= MOST_CATEGORIES:
            raise InputError(
                f"Survey column '{column.name}': a category needs 2 to {MOST_CATEGORIES} levels."
            )
        return Answers("category", _by_row(factor, range(len(factor.levels))), factor.levels)
    return Answers("binary", _by_row(factor, _are_yes(indicator, factor.levels)), ("0", "1"))


def known_label(column: str, label: str, levels: Sequence[str]) -> str:
    """A wave file's label as the data spell it. Raises SettingsError if nobody has it."""
    if (found := find(label, levels)) is None:
        # A column with many values may hold people's own answers or names, so show none.
        hint = nearest(label, levels) if len(levels) <= MOST_CATEGORIES else "Check the column."
        raise SettingsError(f"Nobody has {column} = '{label}'. {hint}")
    return found


def _by_row(factor: Factor, by_level: Sequence[float]) -> Floats:
    return np.array([*by_level, np.nan], float)[factor.codes]


def _are_yes(indicator: Indicator, labels: Sequence[str]) -> list[bool]:
    if indicator.yes:
        counted = {known_label(indicator.column, label, labels) for label in indicator.yes}
        return [label in counted for label in labels]
    if all(map(truth, labels)):
        return [truth(label) == "1" for label in labels]
    if indicator.kind == "binary":
        raise SettingsError(f"'{indicator.column}': name the labels that count, with yes = [...].")
    raise InputError(
        f"Survey column '{indicator.column}' must hold numbers, or yes and no. Under [survey], "
        "`recode` its other answers, and list those that mean a refusal in `missing`."
    )


def _kind_of_numbers(column: str, values: Floats) -> AnswerKind:
    """Binary if every answer is 0 or 1. Answers that may be yes and no in disguise are refused."""
    given = values[~np.isnan(values)]
    is_flag = np.isin(given, (0, 1))
    if is_flag.all():
        return "binary"
    distinct = np.unique(given)
    one_stray_value = len(distinct) == 3 and is_flag.mean() > 0.99
    if one_stray_value or set(np.setdiff1d(distinct, _REFUSAL_CODES)) in ({0, 1}, {1, 2}):
        raise InputError(
            f"Survey column '{column}' looks like yes and no under other codes, or mixed with "
            "codes for a refusal. For a prevalence, `recode` it to 1 and 0 and list refusals in "
            '`missing`, both under [survey]. For a mean, set kind = "continuous".'
        )
    return "continuous"
