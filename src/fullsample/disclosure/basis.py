"""The participants behind a version, kept so that a release can count who is in any group."""

import polars as pl

from fullsample.core.study import Study
from fullsample.core.tables import Tables

BASIS = "release_basis"


def basis(study: Study) -> Tables:
    """A restricted table: the survey's columns that the methods used, with no identifier."""
    survey = study.wave.survey
    if survey is None or study.survey.is_empty():
        return {}
    kept = [column for column in study.survey if column.name != survey.id]
    return {BASIS: pl.DataFrame(kept).sort(pl.all())}
