"""Save a table in the layout and format that its section describes: reading, backwards."""

import gzip
from collections.abc import Callable
from pathlib import Path

import polars as pl
import pyreadstat

from fullsample.core.inputs import Cells
from fullsample.core.labels import fold, span
from fullsample.core.sources import Counts, Layout
from fullsample.readers.table import file_name
from fullsample.readers.unpivot import across_column

_WRITERS: dict[str, Callable[..., None]] = {
    ".sav": pyreadstat.write_sav,
    ".zsav": pyreadstat.write_sav,
    ".dta": pyreadstat.write_dta,
    ".xpt": pyreadstat.write_xport,
}
UNWRITABLE = {".sas7bdat": ".xpt", ".xls": ".xlsx", ".xlsb": ".xlsx", ".ods": ".xlsx"}
"""Formats that we read but cannot write, with the nearest that we can."""


def as_delivered(frame: pl.DataFrame, layout: Layout, cells: Cells | None) -> pl.DataFrame:
    """The frame with the codes and column names that the file would have."""
    for column in frame.columns:
        values = frame[column]
        if column in layout.reverse:
            values = sum(layout.reverse[column]) - values.cast(pl.Float64).cast(pl.Int64)
        if column in layout.deciles:
            values = 2 * values.cast(pl.Int64)
        if recode := layout.recode.get(column):
            old = {fold(new): code for code, new in recode.items()}
            text = values.cast(pl.String)
            to = {label: old.get(fold(label), label) for label in text.drop_nulls().unique()}
            values = text.replace(to).cast(
                values.dtype if values.dtype.is_float() else pl.String, strict=False
            )
        frame = frame.with_columns(values.alias(column))
    # A column that is only filtered on, or spoken of, gets one value that passes.
    keep = {**(cells.keep if cells else {}), **layout.keep}
    for column in dict.fromkeys((*keep, *layout.declared_columns())):
        if column not in frame.columns and column not in layout.columns.values():
            label = keep.get(column, ("1",))[0]
            ends = span(label)
            frame = frame.with_columns(pl.lit(f"{ends[0]:.0f}" if ends else label).alias(column))
    if isinstance(layout, Counts) and (across := across_column(layout)) in frame.columns:
        frame = frame.pivot(across, values=layout.count_column)
        for labels in layout.across.values() if isinstance(layout.across, dict) else ():
            absent = [x for x in labels if fold(x) not in map(fold, frame.columns)]
            frame = frame.with_columns(pl.lit(None).alias(x) for x in absent)
    return frame.rename({column: file_name(layout, column) for column in frame.columns})


def save(frame: pl.DataFrame, layout: Layout, path: Path) -> None:
    suffix, header = path.suffix.lower(), True
    if layout.date_format:
        frame = frame.with_columns(pl.col(pl.Date).dt.to_string(layout.date_format))
    if isinstance(layout, Counts) and layout.blocks:
        frame, header = _stacked(frame, file_name(layout, next(iter(layout.blocks)))), False
    if suffix == ".parquet":
        frame.write_parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        frame.write_excel(path, layout.sheet, include_header=header, autofilter=False)
    elif suffix in _WRITERS:
        _WRITERS[suffix](frame, path)
    else:
        if layout.fixed_width:
            text = _fixed_width(frame, layout)
        else:
            comma = layout.decimal == ","
            separator = "\t" if {".tab", ".tsv"} & set(path.suffixes) else ";" if comma else ","
            text = frame.write_csv(separator=separator, decimal_comma=comma, include_header=header)
        data = text.encode(layout.encoding or "utf-8", "replace")
        path.write_bytes(gzip.compress(data, mtime=0) if suffix == ".gz" else data)


def _stacked(frame: pl.DataFrame, column: str) -> pl.DataFrame:
    rest = frame.drop(column).cast(pl.String)
    rows: list[tuple[str | None, ...]] = []
    for label in frame[column].unique(maintain_order=True):
        rows += [(label, *[None] * (rest.width - 1)), tuple(rest.columns)]
        rows += rest.filter(frame[column] == label).rows()
    return pl.DataFrame(rows, rest.schema, orient="row")


def _fixed_width(frame: pl.DataFrame, layout: Layout) -> str:
    lines = []
    for row in frame.cast(pl.String).fill_null("").iter_rows(named=True):
        line = ""
        for column, (first, last) in sorted(layout.fixed_width.items(), key=lambda each: each[1]):
            width = last - first + 1
            line = line.ljust(first - 1)[: first - 1] + row.get(column, "")[-width:].rjust(width)
        lines.append(line)
    return "\n".join(lines) + "\n"
