"""Open and clean the two files of a linkage, and refuse those that cannot be linked."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.notes import Note
from fullsample.methods.linkage import alphabets
from fullsample.methods.linkage.fields import Fields, fields_of
from fullsample.methods.linkage.notes import FIELD_NOT_COMPARED, NO_IDENTIFIERS
from fullsample.methods.linkage.settings import Linkage, People, both
from fullsample.readers.formats import format_of
from fullsample.readers.registers import Registers, where

_MOST_UNREADABLE = 0.2
_MOST_SHARED_IDS = 0.05
"""Of the ids with several rows, the share whose rows may look like different people."""


@dataclass(frozen=True, repr=False)
class Inputs:
    respondents: pl.DataFrame
    """One row per respondent, in the order of their numbers: id and cleaned identifiers."""
    people: int
    """The size of the register."""
    histories: bool
    """Whether some people have several rows in it, for earlier names or addresses."""
    fields: Fields
    """Those that both files have values for."""
    completeness: pl.DataFrame
    notes: list[Note]


def prepare(db: Registers, settings: Linkage, consenters: pl.Series | None) -> Inputs:
    """Only `consenters` are cleaned or compared. With no survey, that is everyone in the file."""
    define_comparisons(db, settings.placeholders)
    fields = fields_of(settings)
    _open(db, "identifiers", settings, settings.identifiers, side=0)
    entries, people = _open(db, "register", settings, settings.register, side=1)
    if histories := entries > people:
        _refuse_shared_ids(db, settings.register, fields)
    if consenters is not None:
        db.put("survey", consenters.to_frame("id").with_row_index("row"))
        db.count_people("survey", f"The survey, column '{consenters.name}'")
    db.rows(
        "linkage/respondents", fields=fields, trusted=settings.exact, survey=consenters is not None
    )
    for field in fields.values():
        if field.name != "number":
            db.rows("linkage/spellings", f=field, histories=histories)
    respondents = db.frame("linkage/cleaned_respondents")
    _refuse_few_listed(respondents["listed"], settings.identifiers)
    found = db.frame("linkage/describe", fields=fields)
    empty = frozenset(found.filter(pl.col("present") == 0)["field"])
    notes = [FIELD_NOT_COMPARED(fields[name].label) for name in sorted(empty)]
    if absent := int((~respondents["listed"]).sum()):
        notes.append(NO_IDENTIFIERS("identifiers", count=absent))
    rows = pl.when(file="register").then(people).otherwise(len(respondents)).cast(pl.Int64)
    completeness = found.select(
        pl.col("field").replace({name: field.label for name, field in fields.items()}),
        "file",
        rows.alias("people"),
        (rows - pl.col("present")).clip(0).alias("missing"),
        "distinct_values",
    )
    return Inputs(respondents, people, histories, fields_of(settings, empty), completeness, notes)


def define_comparisons(db: Registers, placeholders: Sequence[object]) -> None:
    """Give the database its macros for cleaning identifiers and comparing them."""
    db.bind("placeholders", list(placeholders))
    variants = alphabets.variants()
    db.rows("linkage/clean", variants="".join(variants), usual="".join(variants.values()))
    db.rows("linkage/levels")


def _refuse_few_listed(listed: pl.Series, source: People) -> None:
    place, found = where("identifiers", source, source.id), int(listed.sum())
    if not found:
        raise InputError(
            f"{place}: none of the ids is the survey's. Name the column that holds the same ids as "
            "the survey."
        )
    if found < len(listed) / 2:
        raise InputError(
            f"{place}: only {found:,} of the {len(listed):,} respondents who consented are here. "
            "Check that the file is whole. If the others gave no identifiers, give each a row with "
            "only their id."
        )


def _refuse_shared_ids(db: Registers, source: People, fields: Fields) -> None:
    """People change their surnames and addresses, but seldom two of these."""
    personal = [fields[name] for name in ("forename", "birth_date", "number") if name in fields]
    [(repeated, shared)] = db.rows("linkage/shared_ids", personal=personal)
    if shared > _MOST_SHARED_IDS * repeated:
        raise InputError(
            f"{where('register', source, source.id)}: in {shared:,} cases, rows with a duplicate "
            "id look like different people. Name the column that identifies a person."
        )


def _open(db: Registers, key: str, settings: Linkage, source: People, side: int) -> tuple[int, int]:
    """Returns the file's different rows, and its people."""
    columns = {"id": source.id} | {f.name: f.columns[side] for f in fields_of(settings).values()}
    if settings.exact:
        columns["trusted"] = both(settings.exact)[side]
    dates = [name for name in columns if name == "birth_date"]
    if dates and key == "identifiers":
        columns["birth_text"] = columns["birth_date"]
    cleaned = columns.keys() - {"id", *dates}
    unreadable = sum(db.open(key, source, columns, loose_dates=dates, untrimmed=cleaned).values())
    if key == "register" and isinstance(source.file, Path) and format_of(source.file) == "text":
        db.rows("linkage/stage")
    if key == "register":
        rows, people = db.drop_copies(key, where(key, source, source.id))
    else:
        rows = people = db.one_row_each(key, where(key, source, source.id))
    if unreadable > max(_MOST_UNREADABLE * rows, 1):
        raise InputError(
            f"{where(key, source, columns['birth_date'])}: {unreadable:,} of {rows:,} dates "
            f"cannot be read. Give their date_format under linkage.{key}."
        )
    return rows, people
