"""The participants behind a version, kept so that a release can count who is in any group."""

from collections.abc import Iterable

import polars as pl

from fullsample.core.labels import fold
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.core.view import View
from fullsample.readers.asked import asked

BASIS = "release_basis"
CONSENTED = "[consented]"
"""A column that the basis has only if it holds people who refused linkage: 0 for them, else 1."""


def basis(study: Study) -> Tables:
    """A restricted table: the survey's columns that the methods used, with no identifier."""
    survey = study.wave.survey
    if survey is None or study.survey.is_empty():
        return {}
    people = study.survey
    if len(study.non_consenters):
        parts = {"1": people, "0": study.non_consenters}
        marked = (rows.with_columns(pl.lit(mark).alias(CONSENTED)) for mark, rows in parts.items())
        people = pl.concat(marked, how="diagonal_relaxed")
    kept = [column for column in people if column.name != survey.id]
    return {BASIS: pl.DataFrame(kept).sort(pl.all())}


def has_label(answers: pl.Series, labels: Iterable[str]) -> pl.Series:
    """Whether each answer is one of these labels, however either is spelt."""
    text, wanted = answers.cast(pl.String), set(map(fold, labels))
    return text.is_in([label for label in text.drop_nulls().unique() if fold(label) in wanted])


def with_answers_as_analysed(view: View) -> View:
    """The view, with the basis's answers as the results have them: null for those who were not
    asked, and 1 or 0 where an indicator names its `yes` labels."""
    if (people := view.tables.get(BASIS)) is None:
        return view
    wave, changed = view.wave, {}
    cells = wave.cells.columns if wave.cells else ()
    for question in wave.indicators():
        answers = people[question.column]
        if question.yes and question.column not in cells:
            answers = has_label(answers, question.yes).cast(float)
        if question.among:
            answers = answers.set(pl.Series(~asked(wave, question, people)), None)
        changed[question.column] = answers
    return view.with_tables({BASIS: people.with_columns(**changed)})
