"""Settle how to hold a column that two sections want in different ways."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import polars as pl

from fullsample.core.labels import truth
from fullsample.core.settings import Kind, MethodSettings, Needs
from fullsample.core.study import Study
from fullsample.readers.meaning import mapped

FRAMES = ("survey", "population", "non_participants")
_PRECEDENCE: tuple[Kind, ...] = ("id", "label", "flag", "amount", "number", "auto")


def settle(wants: Iterable[Mapping[str, Kind]]) -> dict[str, list[Kind]]:
    """Each column's kinds. It is held as the first, which loses least, and must fit them all."""
    kinds: dict[str, set[Kind]] = {}
    for want in wants:
        for column, kind in want.items():
            kinds.setdefault(column, set()).add(kind)
    for found in kinds.values():
        if {"flag", "auto"} <= found:  # As a flag, yes and no would lose their names.
            found.add("label")
    return {column: [k for k in _PRECEDENCE if k in found] for column, found in kinds.items()}


def as_needed(study: Study, section: MethodSettings) -> Study:
    """The study as one section asked for it: with those who refused linkage if it uses none, and
    with the numbers that another section holds as labels."""
    if not section.uses_linkage(study.wave):
        study = with_non_consenters(study)
    return with_numbers(study, section.needs(study.wave))


def with_non_consenters(study: Study) -> Study:
    if not len(study.non_consenters):
        return study
    everybody = pl.concat([study.survey, study.non_consenters], how="diagonal_relaxed")
    return replace(study, survey=everybody, non_consenters=pl.DataFrame(), consent_rate=1.0)


def with_numbers(study: Study, needs: Needs) -> Study:
    """With the columns that are needed as numbers turned back from labels."""
    for name in FRAMES:
        frame = getattr(study, name)
        for column, kind in getattr(needs, name).items():
            if kind in ("id", "label") or frame.schema.get(column) != pl.String:
                continue
            if kind == "auto" and column not in study.numbers_as_labels:
                continue
            labels = frame[column].alias("")
            if kind == "flag":
                answers = {label: truth(label) for label in labels.drop_nulls().unique()}
                labels = mapped(labels, answers, pl.String)
            numbers = labels.str.replace(",", ".").cast(pl.Float64, strict=False)
            if numbers.null_count() == frame[column].null_count():
                frame = frame.with_columns(numbers.alias(column))
        study = replace(study, **{name: frame})
    return study
