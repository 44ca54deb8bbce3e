"""Write columns as SPSS, Stata, Parquet or CSV. In each, what was missing stays missing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import polars as pl
import pyreadstat

from fullsample.exporting.columns import Code, FileColumn
from fullsample.exporting.names import clipped
from fullsample.readers.table import as_label
from fullsample.store.spreadsheet import csv_bytes, plain_column

Options = dict[str, Any]
"""One column's entry in each of pyreadstat's arguments."""


def write(columns: Sequence[FileColumn], path: Path) -> None:
    """The columns' names must be legal. Labels that the format cannot hold go beside it."""
    ending = path.suffix.lower()
    if ending == ".sav":
        _labelled(pyreadstat.write_sav, map(_for_spss, columns), path, row_compress=True)
    elif ending == ".dta":
        _labelled(pyreadstat.write_dta, map(_for_stata, columns), path, version=14)
    else:
        frame = pl.DataFrame([_blanked(each, [*each.missing]) for each in columns])
        frame.write_parquet(path) if ending == ".parquet" else path.write_bytes(csv_bytes(frame))
        rows = [
            (each.name, code if code is None else as_label(code), label)
            for each in columns
            for code, label in [(None, each.title), *each.labels.items()]
            if label and code not in each.missing
        ]
        labels = pl.DataFrame(rows, dict.fromkeys(("column", "code", "label"), str), orient="row")
        path.with_suffix(".labels.csv").write_bytes(csv_bytes(labels))


def _labelled(writer: Callable[..., None], parts: Any, path: Path, **more: object) -> None:
    series, options = [], defaultdict[str, dict[str, Any]](dict)
    for values, own in parts:
        series.append(values)
        for key, value in own.items():
            if value:
                options[key][values.name] = value
    writer(pl.DataFrame(series), path, **options, **more)


def _for_spss(column: FileColumn) -> tuple[pl.Series, Options]:
    """SPSS declares up to three codes missing, or a range. Any beyond that are left empty."""
    column, own = _storable(column), column.native.get(".sav", {})
    values, codes = column.values, sorted(column.missing)
    declared: list[Any] = own.get("missing_ranges") or codes
    if len(declared) > 3:
        between = values.is_between(codes[0], codes[-1]) & ~values.is_in(codes)
        declared = [{"lo": codes[0], "hi": codes[-1]}]
        if between.any() or values.dtype == pl.String:
            declared, values = codes[:3], _blanked(column, codes[3:])
    labels = {code: clipped(label, 120) for code, label in column.labels.items()}
    return values, own | {
        "column_labels": clipped(column.title, 255),
        "variable_value_labels": labels,
        "missing_ranges": declared,
    }


def _for_stata(column: FileColumn) -> tuple[pl.Series, Options]:
    """Stata's missing values are .a to .z, and it labels only those and whole numbers."""
    column = _storable(column)
    options: Options = {
        "column_labels": column.title[:80],
        "variable_format": column.native.get(".dta", {}).get("variable_format"),
    }
    if not column.values.dtype.is_numeric():
        return _blanked(column, [*column.missing]), options
    free = (each for each in ascii_lowercase if each not in column.missing.values())
    letters = {code: letter or next(free, None) for code, letter in column.missing.items()}
    labels: dict[Any, str] = {
        int(code): label
        for code, label in sorted(column.labels.items())
        if code not in letters and float(code).is_integer() and abs(float(code)) < 2**31 - 28
    }
    for code, letter in letters.items():
        stands_for = None if column.missing[code] else as_label(code)
        if letter and (label := column.labels.get(code, stands_for)):
            labels[letter] = label
    values, used = column.values, [letter for letter in letters.values() if letter]
    if used:
        values = pl.Series(values.name, [letters.get(x, x) for x in values], pl.Object)
    return values, options | {"variable_value_labels": labels, "missing_user_values": used}


def _storable(column: FileColumn) -> FileColumn:
    """As doubles, small whole numbers, dates or text, which are all that the two programs hold."""
    values = column.values
    if values.dtype.is_integer() and (values.cast(pl.Float64).abs() > 2**53).any():
        values = values.cast(pl.String)
    elif values.dtype.is_integer() and (values.cast(pl.Float64).abs() < 2**31 - 28).all():
        values = values.cast(pl.Float64 if column.labels or column.missing else pl.Int32)
    elif values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null):
        values = values.cast(pl.Float64).fill_nan(None)
    elif values.dtype not in (pl.Date, pl.Datetime, pl.Time):
        text = plain_column(values) if values.dtype.is_nested() else values
        values = pl.Series(values.name, ["" if x is None else str(x) for x in text], pl.String)
    return replace(column, values=values)


def _blanked(column: FileColumn, codes: Sequence[Code]) -> pl.Series:
    values = column.values
    if not codes:
        return values
    held = values.str.strip_chars() if values.dtype == pl.String else values.cast(pl.Float64)
    return values.set(held.is_in(codes).fill_null(False), None)
