"""A file's columns with all that a statistical package knows of them, whatever their format."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from fullsample.core.errors import InputError
from fullsample.readers import numbers
from fullsample.readers.formats import format_of
from fullsample.readers.statistical import metadata
from fullsample.readers.table import Codebook, Table

Code = float | str
_NOT_A_QUANTITY = r"^[+-]?0\d|\d{16}$"
"""Leading zeros, or more digits than a number can hold."""


@dataclass(frozen=True, repr=False)
class FileColumn:
    values: pl.Series
    """Under the column's name."""
    title: str = ""
    labels: dict[Code, str] = field(default_factory=dict)
    missing: dict[Code, str | None] = field(default_factory=dict)
    """The codes that the file declares missing. One that stands in for Stata's or SAS's .a to .z
    has its letter."""
    native: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the ending of the file that it came from, what only that format can hold."""

    @property
    def name(self) -> str:
        return self.values.name


def columns_of(table: Table, file: Path) -> list[FileColumn]:
    """Every column of a table that was read whole, but for the nameless and empty."""
    found = []
    known = metadata(file, table.layout) if format_of(file) == "SPSS, Stata or SAS" else None
    for values in table.cells:
        place = int(values.name)
        name = table.header[place]
        if not name and not values.cast(pl.String).str.len_bytes().sum():
            continue
        if values.dtype == pl.String and (table.separator or table.sheet):
            values = _typed(table, name, values)
        column = FileColumn(values.alias(name), table.titles.get(place, ""))
        if book := table.codebooks.get(place):
            is_text = known is None or known.readstat_variable_types[name] == "string"
            column = _with_codebook(column, book, is_text)
        if known and not values.dtype.is_temporal():
            own = {
                "variable_format": known.original_variable_types.get(name),
                "missing_ranges": known.missing_ranges.get(name),
                "variable_measure": known.variable_measure.get(name),
                "variable_display_width": known.variable_display_width.get(name),
            }
            ending = file.suffix.lower().replace(".zsav", ".sav")
            column = replace(column, native={ending: own})
        found.append(column)
    return found


def _typed(table: Table, name: str, text: pl.Series) -> pl.Series:
    """Text that holds only numbers, as numbers."""
    trimmed = text.str.strip_chars()
    given = ~trimmed.str.to_lowercase().is_in(numbers.NO_VALUE).fill_null(True)
    written = trimmed.filter(given)
    whole = written.filter(~written.str.contains("[.,]"))
    if numbers.is_number(written).all() and not whole.str.contains(_NOT_A_QUANTITY).any():
        with suppress(InputError):  # Its decimal mark is in doubt, so it stays as it is written.
            found = numbers.parse(table, name, trimmed)
            if found.count() == len(written) and len(written):
                exact = (found == found.floor()).all() and (found.abs() < 2**53).all()
                return found.cast(pl.Int64) if exact else found
    return text


def _with_codebook(column: FileColumn, book: Codebook, is_text: bool) -> FileColumn:
    """A letter gets a code of its own, beneath every value."""
    values = column.values
    if is_text:
        return replace(
            column, labels=dict(book.names.items()), missing=dict.fromkeys(sorted(book.missing))
        )
    letters = sorted(code for code in {*book.missing, *book.names} if code.lstrip(".").isalpha())
    plain = values.cast(pl.Float64, strict=False)
    lowest = min(plain.drop_nulls().to_numpy().min(initial=0), 0)
    below = -(10 ** len(f"{100 - lowest:.0f}"))
    codes = {each: float(below - ord(each[-1].lower()) % 32) for each in letters}
    if values.dtype == pl.String:
        values = plain.fill_null(
            values.replace_strict(codes, default=None, return_dtype=pl.Float64)
        )

    def number(code: str) -> float:
        return codes[code] if code in codes else float(code)

    missing: dict[Code, str | None] = dict.fromkeys(sorted(map(number, book.missing)))
    missing |= {code: letter[-1].lower() for letter, code in codes.items()}
    labels: dict[Code, str] = {number(code): label for code, label in book.names.items()}
    return replace(column, values=values, labels=labels, missing=missing)
