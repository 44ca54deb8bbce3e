"""Word the notes again for a release, with nothing that came from the data."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from fullsample.core.notes import NOTES, UNNAMED
from fullsample.core.view import View


def _without_groups(notes: pl.DataFrame, view: View) -> pl.DataFrame:
    """A note that names a group says that the group is small, empty or all alike."""
    texts = [view.glossary.note(*row).text for row in notes.select("subject", "note").rows()]
    reworded = notes.with_columns(pl.Series("note", texts, pl.String), said=pl.col("note"))
    return reworded.unique(notes.columns, keep="first", maintain_order=True)


def without_withheld_domains(
    notes: pl.DataFrame, view: View, withheld: Collection[str]
) -> pl.DataFrame:
    """A note about one domain describes its answers, so it does not name one that is withheld."""

    def subject(written: str, said: str) -> str:
        note = view.glossary.note(written, said)
        return f"{note.subject} {UNNAMED}" if note.domain in withheld else written

    subjects = [subject(*row) for row in notes.select("subject", "said").rows()]
    return notes.with_columns(pl.Series("subject", subjects, pl.String))


RELEASED_NOTES = replace(NOTES, prepare=_without_groups)
