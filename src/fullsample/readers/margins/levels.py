"""Find the participants in a table's levels."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.errors import InputError
from fullsample.core.labels import find, in_order, overlap, span, within
from fullsample.core.margins import MarginCounts, MarginTable
from fullsample.core.rare_labels import FEW
from fullsample.core.text import first_few
from fullsample.readers import limits
from fullsample.readers.margins.bands import NO_BAND
from fullsample.readers.meaning import distinct, mapped
from fullsample.stats.factors import Factor


def in_levels(
    counts: MarginCounts, survey: pl.DataFrame, exempt: Sequence[str] = ()
) -> MarginTable:
    """The table with a level for each combination of its labels.

    Every participant whom it is about needs a value, but in the `exempt` columns.
    """
    variables = list(dict.fromkeys((*counts.labels.columns, *counts.where)))
    columns = {variable: counts.banded.get(variable, variable) for variable in variables}
    axes, places, codes = {}, {}, {}
    inside = pl.repeat(True, len(survey), eager=True)
    for variable in sorted(variables, key=lambda each: each not in counts.where):
        values = survey[columns[variable]]
        held = [label for label in distinct(values) if label != NO_BAND]
        if values.filter(inside).has_nulls() and variable not in exempt:
            raise InputError(
                f"Some participants have no value of '{variable}', which {counts.name} counts "
                "people by. Fill it in under [derive], leave them out with drop or, if it is one "
                f'of the table\'s columns, add it up: sum_over = ["{variable}"].'
            )
        if variable not in counts.labels.columns:
            wanted = in_order(_as_in(held, label) for label in counts.where[variable])
            axes[variable] = [" or ".join(wanted)]
            places[variable] = _places(counts.name, variable, dict.fromkeys(wanted, 0), held)
        else:
            spelt = {label: _as_in(held, label) for label in distinct(counts.labels[variable])}
            listed = in_order(spelt.values())
            if variable not in counts.where:
                covered = _places(counts.name, variable, dict.fromkeys(listed, 0), held)
                _refuse_lost(
                    counts, variable, listed, {*distinct(values.filter(inside))} - {*covered}
                )
                listed = in_order([*listed, *(set(held) - covered.keys())])  # These count nobody.
            factor = Factor.of(mapped(counts.labels[variable], spelt, pl.String), listed)
            axes[variable], codes[variable] = listed, factor.codes
            place = {label: i for i, label in enumerate(listed)}
            places[variable] = _places(counts.name, variable, place, held)
        if variable in counts.where:
            inside &= values.is_in(list(places[variable])).fill_null(False)
    if (size := math.prod(map(len, axes.values()))) > limits.CELLS:
        raise InputError(
            f"{counts.name} has {size:,} combinations of labels, past the limit of "
            f"{limits.CELLS:,}. Add some of its columns up with sum_over."
        )
    level, people = np.zeros(len(counts.people), np.intp), counts.people.to_numpy()
    for variable in variables:
        level = level * len(axes[variable]) + codes.get(variable, 0)
    order = np.lexsort([people, level])  # So that the sums do not rest on the rows' order.
    return MarginTable(
        counts.name,
        tuple(columns.values()),
        [*map(Domain, product(*([(v, label) for label in axes[v]] for v in variables)))],
        np.bincount(level[order], people[order], size).astype(float),
        not counts.where,
        tuple(places[variable] for variable in variables),
        tuple(counts.where),
    )


def refuse_uncounted(table: MarginTable, survey: pl.DataFrame) -> None:
    """A table must be about some participants, and have people wherever they are."""
    level = table.level_of(survey)
    held = np.bincount(level[level >= 0], minlength=len(table.people))
    if not held.any():
        raise InputError(
            f"No participant is among those whom {table.name} counts. Check its `where` against "
            "the survey's labels."
        )
    if (empty := (held > 0) & (table.people <= 0)).any():
        named = [table.domains[i].phrase for i in np.flatnonzero(empty & (held >= FEW))]
        groups = first_few(named, 3, separator="; ") or "a group that few of them are in"
        raise InputError(
            f"{table.name} has no row, or a count of 0, for some participants: {groups}. It must "
            "count them too. Check that it is whole, that no small count was set to 0 and that it "
            "defines its groups as the survey does, or make it coarser with sum_over or recode."
        )


def _as_in(held: Sequence[str], label: str) -> str:
    return label if label in held else find(label, held) or label


def _places(name: str, variable: str, own: dict[str, int], held: Sequence[str]) -> dict[str, int]:
    """The places of a table's labels, and of each of the survey's that lies in one's range."""
    places = dict(own)
    ranges = {label: ends for label in own if (ends := span(label)) and ends[0] < ends[1]}
    for label in in_order(set(held) - own.keys()):
        ends = span(label)
        for band in (band for band in ranges if ends and overlap(ends, ranges[band])):
            if ends and not within(ends, ranges[band]):
                raise InputError(
                    f"{name}: its range {band} of '{variable}' cuts across the survey's band "
                    f"'{label}'. Give a range whose limits fall between the survey's bands."
                )
            places[label] = own[band]
    return places


def _refuse_lost(counts: MarginCounts, variable: str, listed: list[str], lost: set[str]) -> None:
    some = "if the table is only for some people, say which with where."
    if NO_BAND in lost:
        raise InputError(
            f"By their '{variable}', some participants are in none of the bands of {counts.name}, "
            f"which are {first_few(listed)}. Leave them out with keep or, {some}"
        )
    if lost:
        raise InputError(
            f"{counts.name} has no count for {first_few([*map(repr, in_order(lost))])} in "
            f"'{variable}', which participants have. It has {first_few([*map(repr, listed)])}. "
            f"Match the labels with recode, add the column up with sum_over or, {some}"
        )
