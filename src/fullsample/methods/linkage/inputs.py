"""Open and clean the two files of a linkage, and refuse those that cannot be linked."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.notes import Note
from fullsample.methods.linkage.fields import Fields, fields_of
from fullsample.methods.linkage.notes import FIELD_NOT_COMPARED, NO_IDENTIFIERS
from fullsample.methods.linkage.settings import Linkage, People, both
from fullsample.readers.formats import format_of
from fullsample.readers.registers import Registers, where

_MOST_UNREADABLE = 0.2


@dataclass(frozen=True, repr=False)
class Inputs:
    respondents: pl.DataFrame
    """One row per respondent, in the order of their numbers: id and cleaned identifiers."""
    people: int
    """The size of the register."""
    fields: Fields
    """Those that both files have values for."""
    completeness: pl.DataFrame
    notes: list[Note]


def prepare(db: Registers, settings: Linkage, consenters: pl.Series | None) -> Inputs:
    """Only `consenters` are cleaned or compared. With no survey, that is everyone in the file."""
    db.bind("placeholders", list(settings.placeholders))
    db.rows("linkage/clean")
    db.rows("linkage/levels")
    fields = fields_of(settings)
    _open(db, "identifiers", settings, settings.identifiers, side=0)
    people = _open(db, "register", settings, settings.register, side=1)
    if consenters is not None:
        db.put("survey", consenters.to_frame("id").with_row_index("row"))
        db.count_people("survey", f"The survey, column '{consenters.name}'")
    db.rows(
        "linkage/respondents", fields=fields, trusted=settings.exact, survey=consenters is not None
    )
    respondents = db.frame("linkage/cleaned_respondents")
    if not respondents["listed"].any():
        raise InputError(
            f"{where('identifiers', settings.identifiers, settings.identifiers.id)}: none of the "
            "ids is the survey's. Name the column that holds the same ids as the survey."
        )
    for field in fields.values():
        if field.name != "number":
            db.rows("linkage/spellings", f=field)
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
        (rows - pl.col("present")).alias("missing"),
        "distinct_values",
    )
    return Inputs(respondents, people, fields_of(settings, empty), completeness, notes)


def _open(db: Registers, key: str, settings: Linkage, source: People, side: int) -> int:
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
    people = db.count_people(key, where(key, source, source.id))
    if unreadable > max(_MOST_UNREADABLE * people, 1):
        raise InputError(
            f"{where(key, source, columns['birth_date'])}: {unreadable:,} of {people:,} dates "
            f"cannot be read. Give their date_format under linkage.{key}."
        )
    return people
