"""Read a survey's replicate weights, and refuse those that would give a wrong variance."""

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.inputs import Survey
from fullsample.core.replicates import MOST_REPLICATES
from fullsample.core.wave import BaseWave
from fullsample.readers.columns import read_column
from fullsample.readers.table import Table, file_name, hint, is_pattern, matches, name_key
from fullsample.stats.replicates import alike_rows
from fullsample.stats.types import Flags, Floats, Ints

_DECIMALS = 11
"""Of a factor. Dividing by the weight leaves noise beyond them, which would split clusters."""


def replicate_columns(wave: BaseWave, table: Table) -> list[str]:
    """The columns that `replicates` names. A pattern passes over the wave's other weights."""
    survey = wave.survey
    assert survey and survey.replicates
    others = (survey.weight, survey.design_weight, *(each.weight for each in wave.indicators()))
    taken = {name_key(file_name(survey, column)) for column in others if column}
    found = []
    for name in survey.replicates.columns:
        if not is_pattern(name):
            table.place(name)
            found.append(name)
        elif own := [c for c in table.header if matches(c, name) and name_key(c) not in taken]:
            found += own
        else:
            advice = hint(name, table.header)
            raise InputError(f"replicates: {table.name} has no column like '{name}'. {advice}")
    if not 2 <= len(found) <= MOST_REPLICATES:
        raise InputError(
            f"replicates: columns names {len(found):,} of {table.name}'s. Give from 2 to "
            f'{MOST_REPLICATES:,}, as a list or a pattern such as "repwt*".'
        )
    if len({name_key(file_name(survey, c)) for c in found} - taken) < len(found):
        raise InputError("replicates: name each column once, and none of the other weights.")
    if len(survey.replicates.scales(len(found))) != len(found):
        raise InputError(
            f"replicates: rscales has {len(survey.replicates.rscales)} numbers for {len(found)} "
            "columns. Give one for each, or one for all."
        )
    return found


def read_replicates(wave: BaseWave, table: Table, weight: Floats) -> tuple[Ints, Floats]:
    """Each row's cluster, and clusters by replicates: see `ReplicateDesign`.

    `weight` is the main weight, with zero for the rows that no section uses.
    """
    survey, counted = wave.survey, weight > 0
    assert survey and survey.replicates and survey.weight
    columns = replicate_columns(wave, table)
    weightless = read_column(table, survey.weight, "number").eq_missing(0).to_numpy()
    factors = np.ones((len(columns), len(weight)))
    for column, own in zip(columns, factors, strict=True):
        values = read_column(table, column, "number").to_numpy()
        table.refuse(
            column,
            pl.Series(np.isnan(values) & counted),
            "the replicates are incomplete: everybody who has a weight needs one in each. Write 0 "
            "for whoever a replicate leaves out.",
        )
        table.refuse(
            column,
            pl.Series((values > 0) & weightless),
            f"there is a replicate weight where '{survey.weight}' is zero. Check that these are "
            "that weight's replicates.",
        )
        np.divide(values, weight, out=own, where=counted).round(_DECIMALS, out=own)
    _refuse_other_things(table, survey, columns, factors, weight, counted)
    first, cluster = alike_rows(factors)
    return cluster, np.ascontiguousarray(factors.T[first])


def _refuse_other_things(
    table: Table,
    survey: Survey,
    columns: list[str],
    factors: Floats,
    weight: Floats,
    counted: Flags,
) -> None:
    """Replicates scatter round their weight: each one's total does, and each person's mean."""
    assert survey.replicates
    totals, means = factors @ weight / weight.sum(), factors.mean(axis=0)
    table.refuse(
        columns[0],
        pl.Series(means <= 0),
        "the replicates are incomplete: these people have a weight, but none in any replicate. "
        f"Check that these are the replicates of '{survey.weight}'.",
    )
    own, size = np.log(means[counted]), np.log(weight[counted])
    # Bare factors do not follow the weight, so over it they fall just as it rises.
    bare = np.ptp(size) > 0.01 and np.std(own + size) < 0.7 * np.std(own)
    if bare or not 2 / 3 < np.median(totals) < 1.5:
        raise InputError(
            f"replicates: '{columns[0]}' and the others are not combined weights on the scale of "
            f"'{survey.weight}'. If they are factors, multiply each by '{survey.weight}'. If they "
            "are another weight's replicates, name that weight."
        )
    spread = np.abs(totals - 1)
    if (odd := spread > max(0.5, 10 * np.median(spread))).any():
        raise InputError(
            f"replicates: '{columns[odd.argmax()]}' does not add up to anything like "
            f"'{survey.weight}', as the others do. Narrow the pattern, or list the columns."
        )
    if np.ptp(factors, axis=0).max() < 1e-6:
        raise InputError("replicates: the columns are all alike, so they show no sampling error.")
