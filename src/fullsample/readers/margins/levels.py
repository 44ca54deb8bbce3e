"""Find the participants in a table's levels."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.errors import InputError
from fullsample.core.labels import find, in_order, span
from fullsample.core.margins import MarginCounts, MarginTable
from fullsample.core.rare_labels import FEW
from fullsample.core.study import Study
from fullsample.core.text import first_few
from fullsample.readers import limits
from fullsample.readers.margins.bands import overlap, within
from fullsample.readers.meaning import distinct, mapped
from fullsample.stats.factors import Factor


def in_levels(counts: MarginCounts, survey: pl.DataFrame) -> MarginTable:
    """The table with a level for each combination of its labels."""
    variables = list(dict.fromkeys((*counts.labels.columns, *counts.where)))
    columns = tuple(counts.banded.get(variable, variable) for variable in variables)
    level, axes, places = np.zeros(len(counts.people), np.intp), [], []
    for variable, column in zip(variables, columns, strict=True):
        held = distinct(survey[column])
        if variable in counts.labels.columns:
            labels = counts.labels[variable]
            spelt = {label: _as_in(held, label) for label in distinct(labels)}
            factor = Factor.of(mapped(labels, spelt, pl.String))
            groups = [[label] for label in factor.levels]
            level = level * len(groups) + factor.codes
        else:
            groups = [in_order(_as_in(held, label) for label in counts.where[variable])]
        axes.append([(variable, " or ".join(group)) for group in groups])
        places.append(_places(counts, variable, groups, held))
    if (size := math.prod(map(len, axes))) > limits.CELLS:
        raise InputError(
            f"{counts.name} has {size:,} combinations of labels, past the limit of "
            f"{limits.CELLS:,}. Add some of its columns up with sum_over."
        )
    people = counts.people.to_numpy()
    order = np.lexsort([people, level])  # So that the sums do not rest on the rows' order.
    people = np.bincount(level[order], people[order], size).astype(float)
    domains, where = [*map(Domain, product(*axes))], tuple(counts.where)
    return MarginTable(counts.name, columns, domains, people, not where, tuple(places), where)


def refuse_uncounted(table: MarginTable, study: Study) -> None:
    """Every participant whom a table is about needs a level, and one that has people in it."""
    assert study.wave.cells is not None
    everybody = pl.concat([study.survey, study.non_consenters], how="diagonal_relaxed")
    exempt = study.wave.linked_columns().union(study.wave.cells.columns)
    for variable, column in zip(table.variables, table.columns, strict=True):
        rows = study.survey if study.wave.cells.outcomes else everybody
        if column not in exempt and rows[column].has_nulls():
            raise InputError(
                f"Some participants have no value of '{variable}', which {table.name} counts "
                "people by. Fill it in under [derive], leave them out with drop or, if it is one "
                f'of the table\'s columns, add it up: sum_over = ["{variable}"].'
            )
    level = table.level_of(study.survey)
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


def _places(
    counts: MarginCounts, variable: str, groups: Sequence[Sequence[str]], held: Sequence[str]
) -> dict[str, int]:
    """The group that each of the survey's labels is in, by being the same or in its range."""
    places = {label: i for i, group in enumerate(groups) for label in group}
    ranges = {x: ends for x in places if (ends := span(x)) and ends[0] < ends[1]}
    for label in in_order(set(held) - places.keys()):
        ends = span(label)
        for band in (band for band in ranges if ends and overlap(ends, ranges[band])):
            if ends and not within(ends, ranges[band]):
                raise InputError(
                    f"{counts.name}: its range {band} of '{variable}' cuts across the survey's "
                    f"band '{label}'. Give a range whose limits fall between the survey's bands."
                )
            places[label] = places[band]
    if variable not in counts.where and (lost := in_order(set(held) - places.keys())):
        raise InputError(
            f"{counts.name} has no count for {first_few([*map(repr, lost)])} in '{variable}', "
            f"which participants have. It has {first_few([repr(g[0]) for g in groups])}. Match the "
            "labels with recode, add the column up with sum_over or, if the table is only for "
            "some people, say which with where."
        )
    return places
