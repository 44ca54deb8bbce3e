"""Word the notes again for a release, with nothing that came from the data."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from fullsample.core.notes import NOTES, UNNAMED
from fullsample.core.view import View


def _without_groups(notes: pl.DataFrame, view: View) -> pl.DataFrame:
    """A note that names a group says that the group is small, empty or all alike."""
    view = _transitional(view)
    texts = [view.glossary.note(*row).text for row in notes.select("subject", "note").rows()]
    reworded = notes.with_columns(pl.Series("note", texts, pl.String), said=pl.col("note"))
    return reworded.unique(notes.columns, keep="first", maintain_order=True)


def without_withheld_domains(
    notes: pl.DataFrame, view: View, withheld: Collection[str]
) -> pl.DataFrame:
    """A note about one domain describes its answers, so it does not name one that is withheld."""
    view = _transitional(view)

    def subject(written: str, said: str) -> str:
        note = view.glossary.note(written, said)
        return f"{note.subject} {UNNAMED}" if note.domain in withheld else written

    subjects = [subject(*row) for row in notes.select("subject", "said").rows()]
    return notes.with_columns(pl.Series("subject", subjects, pl.String))


def _transitional(view: View) -> View:  # TRANSITIONAL
    from importlib import import_module

    from fullsample.core.glossary import Glossary

    made = import_module("fullsample.store.migrations").with_glossary(view.wave, dict(view.tables))
    glossary = Glossary().extended(made["glossary"])
    glossary._parts |= view.glossary._parts
    return replace(view, glossary=glossary)


RELEASED_NOTES = replace(NOTES, prepare=_without_groups)
