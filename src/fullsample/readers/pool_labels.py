"""Refuse to pool waves in which a column does not mean the same."""

from collections.abc import Sequence

import polars as pl

from fullsample.core.errors import Faults
from fullsample.core.notes import Note
from fullsample.core.rare_labels import FEW
from fullsample.core.study import Study
from fullsample.core.wave import BaseWave
from fullsample.readers import notes

_REMEDY = "Make them agree with `recode` or [derive] in each wave's file, or leave it out."


def refuse_unlike_columns(studies: Sequence[Study], columns: Sequence[str]) -> None:
    """Each column is of one kind in all the waves, and each has answers to every question."""
    faults, first = Faults(), studies[0]
    for study in studies:
        name = study.wave.name
        for column in (
            c for c in columns if c in study.survey.columns and c in first.survey.columns
        ):
            kinds = {
                (s.wave.indicator(column).kind, s.survey[column].dtype) for s in (first, study)
            }
            if not study.survey[column].count():
                faults.add(f"pool: nobody in '{name}' has a value of '{column}'. Leave one out.")
            elif len(kinds) > 1:
                faults.add(
                    f"pool: '{column}' holds one kind of value in '{first.wave.name}' and another "
                    f"in '{name}'. Give its `kind`, if it has none. {_REMEDY}"
                )
        if study.wave.cells and len(study.cells):
            summed = "no_duplicate_cell" in study.wave.checks.overrides
            repeated = (study.cells["population_rows"] > 1).any() and not summed
            if repeated or (study.cells["smallest_row"] < 0).any():
                faults.add(f"pool: give each cell of '{name}' one count, of zero or more.")
    faults.raise_any()


def unlike_groups(
    wave: BaseWave, names: Sequence[str], surveys: Sequence[pl.DataFrame]
) -> list[Note]:
    """Find a label that a wave lacks, though at another's rate it would have `FEW` people.

    It has been renamed or merged. That is refused in an answer or a cell variable, whose every
    figure it would change. In a breakdown it is noted, since a survey may visit areas in turn,
    unless one wave has codes where another has words.
    """
    faults, found = Faults(), []
    strict = {
        *(each.column for each in wave.indicators()),
        *(wave.cells.columns if wave.cells else ()),
    }
    strict.update(column for each in wave.indicators() for column, _ in each.among)
    for column, dtype in surveys[0].schema.items():
        if dtype != pl.String or column.startswith("pooled_"):
            continue
        held = [dict(rows[column].drop_nulls().alias("").value_counts().rows()) for rows in surveys]
        sizes = [sum(each.values()) for each in held]
        pairs = (
            (names[t], names[other])
            for t, own in enumerate(held)
            for other, theirs in enumerate(held)
            for label in own.keys() - theirs.keys()
            if own[label] * min(1, sizes[other] / sizes[t]) >= FEW
        )
        coded = {all(label.isdigit() for label in each) for each in held if each}
        for has, lacks in [*pairs][:1]:
            if column in strict or len(coded) > 1:
                faults.add(
                    f"pool: many in '{has}' have a label of '{column}' that nobody in '{lacks}' "
                    f"has. {_REMEDY}"
                )
            found.append(notes.GROUP_NOT_IN_EVERY_WAVE("pool", column=column))
    faults.raise_any()
    return found
