"""CSV that R, DuckDB and Excel all read, and in which nobody's text becomes a formula."""

import json
import re

import polars as pl

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def as_text(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would evaluate."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_bytes(table: pl.DataFrame) -> bytes:
    """UTF-8 with the byte-order mark that Excel needs. Doubles keep every digit."""
    plain = pl.DataFrame([plain_column(column).alias(as_text(column.name)) for column in table])
    return plain.write_csv().encode("utf-8-sig")


def plain_column(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        texts = [None if v is None else json.dumps(v, default=str) for v in column.to_list()]
        return pl.Series(texts, dtype=pl.String)
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    guarded = {t: safe for t in column.drop_nulls().unique() if (safe := as_text(t)) != t}
    return column.replace(guarded) if guarded else column
