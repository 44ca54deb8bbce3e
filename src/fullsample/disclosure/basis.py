"""The participants behind a version, kept so that a release can count who is in any group."""

from collections.abc import Iterable

import polars as pl

from fullsample.core.labels import fold
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.core.view import View

BASIS = "release_basis"


def basis(study: Study) -> Tables:
    """A restricted table: the survey's columns that the methods used, with no identifier."""
    survey = study.wave.survey
    if survey is None or study.survey.is_empty():
        return {}
    kept = [column for column in study.survey if column.name != survey.id]
    return {BASIS: pl.DataFrame(kept).sort(pl.all())}


def among(answers: pl.Series, labels: Iterable[str]) -> pl.Series:
    """Whether each answer is one of these labels, however either is spelt."""
    text, wanted = answers.cast(pl.String), set(map(fold, labels))
    return text.is_in([label for label in text.drop_nulls().unique() if fold(label) in wanted])


def with_binary_answers(view: View) -> View:
    """The view, with each answer that names its `yes` labels as 1 and 0, as results have it."""
    if (people := view.tables.get(BASIS)) is None:
        return view
    cells = view.wave.cells.columns if view.wave.cells else ()
    counted = {each.column: each.yes for each in view.wave.indicators() if each.yes}
    flags = [among(people[c], yes).cast(float) for c, yes in counted.items() if c not in cells]
    return view.with_tables({BASIS: people.with_columns(flags)})
