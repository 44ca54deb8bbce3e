"""The participants behind a version, kept so that a release can count who is in any group."""

from hashlib import blake2b

import polars as pl

from fullsample.core.study import REPLICATE_ROW, Study
from fullsample.core.tables import Tables

BASIS = "release_basis"
CONSENTED = "[consented]"
"""A column that the basis has only if it holds people who refused linkage: 0 for them, else 1."""
PERSON = "[person]"
"""A digest of the survey's id, by which a release knows the same person in another version."""


def basis(study: Study) -> Tables:
    """A restricted table: the survey's columns that the methods used, with no id."""
    survey, people = study.wave.survey, study.survey
    if survey is None or people.is_empty():
        return {}
    if len(study.non_consenters):
        parts = {"1": people, "0": study.non_consenters}
        marked = (rows.with_columns(pl.lit(mark).alias(CONSENTED)) for mark, rows in parts.items())
        people = pl.concat(marked, how="diagonal_relaxed")
    kept = [column for column in people if column.name not in (survey.id, REPLICATE_ROW)]
    if survey.id:
        ids = people[survey.id]
        if study.wave.pooled_waves():  # As its own wave has it.
            ids = ids.str.splitn(":", 2).struct[1]
        digests = [blake2b(each.encode(), digest_size=8).hexdigest() for each in ids]
        kept.append(pl.Series(PERSON, digests))
    return {BASIS: pl.DataFrame(kept).sort(pl.all())}
