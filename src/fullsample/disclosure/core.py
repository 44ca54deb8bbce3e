"""Disclosure rules for the tables that belong to no method."""

import re
from collections.abc import Iterable

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.population import named

_UNNAMED = "[group not named]"


def _without_groups(notes: pl.DataFrame, view: View) -> pl.DataFrame:
    """A fallback that names a group says that the group is small, empty or all alike."""

    def released(row: dict[str, str]) -> str:  # TRANSITIONAL
        try:
            return view.glossary.note(row["subject"], row["note"]).text
        except KeyError:
            return row["note"]

    notes = notes.with_columns(note=pl.Series([*map(released, notes.to_dicts())], dtype=pl.String))
    sources = [view.tables[name] for name in (BASIS, "population") if name in view.tables]
    columns = [column for table in sources for column in table]
    if not columns:
        return notes
    said = "\n".join(notes["note"])
    known = {f"{c.name}={v}" for c in columns if c.dtype == pl.String for v in c.unique()}
    for table in view.tables.values():  # Some groups are only among the non-participants.
        if table.schema.get("domain") == pl.String:
            known |= {domain for domain in table["domain"].drop_nulls().unique() if "=" in domain}
    whole = sorted((name for name in known if name in said), key=len, reverse=True)
    others = (rf"{re.escape(column.name)}=[^\s,;:]*[^\s,;:.]" for column in columns)
    level = "|".join([*(rf"{re.escape(name)}(?!\w)" for name in whole), *others])
    groups = re.compile(rf"(?:{level})(?:[,;:] ?(?:{level}))*")
    masked = pl.Series("note", [groups.sub(_UNNAMED, note) for note in notes["note"]], pl.String)
    return notes.with_columns(masked).unique(maintain_order=True)


def without_subjects(notes: pl.DataFrame, domains: Iterable[str]) -> pl.DataFrame:
    """A note on `variable (domain)` describes that group's answers, which may be withheld."""
    if not (names := [f"({domain})" for domain in domains]):
        return notes
    return notes.with_columns(pl.col("subject").str.replace_many(names, [_UNNAMED]))


RULES = {
    "population": Rule(
        "People in the population, by cell", ("domain",), counts=("count",), prepare=named
    ),
    "checks": Rule("Checks on the inputs", ("check", "status", "description", "reason")),
    "notes": Rule(
        "Fallbacks and warnings",
        ("method", "subject", "level", "note"),
        counts=("count",),
        prepare=_without_groups,
    ),
}
