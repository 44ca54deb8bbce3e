"""Who was asked a question: the rows that an indicator's `among` names."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.indicator import Indicator
from fullsample.core.labels import find, span, truth
from fullsample.core.rare_labels import FEW, labels_hidden
from fullsample.core.study import Study
from fullsample.core.wave import BaseWave
from fullsample.readers.answers import known_label
from fullsample.stats.factors import Factor
from fullsample.stats.types import Flags


def asked(wave: BaseWave, indicator: Indicator, rows: pl.DataFrame) -> Flags:
    """The rows that meet every condition of `among`. One that lacks a value meets none."""
    found = np.ones(len(rows), bool)
    for column, wanted in indicator.among:
        found &= has_one_of(rows[column], wanted, wave.indicator(column).yes)
    return found


def has_one_of(values: pl.Series, wanted: Sequence[str], yes: Sequence[str] = ()) -> Flags:
    """Whether each value is one of the wanted labels, or lies in one of the wanted ranges.

    Where the column is a binary answer with these `yes` labels, 1 and 0 name its two sides.
    """
    if values.dtype != pl.String:
        numbers = values.cast(pl.Float64).to_numpy()
        return np.asarray(np.any([_numbers_in(values.name, numbers, x) for x in wanted], axis=0))
    factor = Factor.of(values)
    chosen = {label for each in wanted for label in _labels_in(factor, each, yes)}
    return np.array([*(label in chosen for label in factor.levels), False])[factor.codes]


def only_those_asked(study: Study, indicator: Indicator) -> Study:
    """The study of those who were asked. The other participants stay in the design, and the
    population is cut down too if it has the columns."""
    if not indicator.among:
        return study
    inside = asked(study.wave, indicator, study.survey)
    if not inside.any():
        raise InputError(f"No participant is `among` those asked '{indicator.column}'. Check it.")
    population = study.population
    if all(column in population for column, _ in indicator.among):
        population = population.filter(asked(study.wave, indicator, population))
    return replace(study.without(~inside), population=population)


def _numbers_in(column: str, numbers: np.ndarray, wanted: str) -> Flags:
    if (ends := span(wanted)) and ends[0] < ends[1]:
        return np.asarray((numbers >= ends[0]) & (numbers < ends[1] + 1))
    try:
        return np.asarray(numbers == float(truth(wanted) or wanted))
    except ValueError:
        raise SettingsError(
            f"among: '{column}' holds numbers, so give numbers or ranges such as \"25-64\", not "
            f"'{wanted}'."
        ) from None


def _labels_in(factor: Factor, wanted: str, yes: Sequence[str]) -> list[str]:
    column, levels = factor.name, factor.levels
    if yes and (side := truth(wanted)):
        counted = {find(label, levels) for label in yes}
        return [label for label in levels if (label in counted) == (side == "1")]
    ends, spans = span(wanted), {label: span(label) for label in levels}
    if find(wanted, levels) or not ends or ends[0] == ends[1] or not all(spans.values()):
        with labels_hidden(lambda: compress(levels, factor.totals() < FEW)):
            return [known_label(column, wanted, levels)]
    low, high = ends
    inside = []
    for label, own in spans.items():
        first, last = own or (math.nan, math.nan)
        if low <= first and last <= high:
            inside.append(label)
        elif first <= high and low <= last:
            raise SettingsError(
                f"among: the range '{wanted}' cuts through a band of '{column}'. End it where a "
                "band ends, or name a column of single years."
            )
    return inside
