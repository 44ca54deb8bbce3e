"""CSV, tab and fixed-width files."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

import polars as pl
from charset_normalizer import CharsetMatch, from_bytes

from fullsample.core.errors import InputError
from fullsample.core.sources import Layout
from fullsample.readers import grid, limits
from fullsample.readers.table import Table, row_list

SEPARATORS = ",;\t|"
HEAD = 1 << 20
"""The header is looked for in this many characters."""


def open_bytes(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def decoded(name: str, data: bytes) -> CharsetMatch:
    encodings = ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(data, cp_isolation=encodings, threshold=1, preemptive_behaviour=False).best()
    if best is None or "\0" in str(best)[:1000]:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor a workbook, Parquet, SPSS, "
            "Stata or SAS file. Save it as CSV in UTF-8."
        )
    return best


@dataclass(frozen=True, repr=False)
class Head:
    """What the top of a text file shows of its layout."""

    separator: str
    titles: list[list[str]]
    header: list[str]
    lines: int
    """The number of lines down to the end of the header."""


def _parse(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def find_head(name: str, text: str, wanted: Collection[str]) -> Head:
    """The separator and the row that yield the most of the wanted names."""
    top = "\n".join(text[:HEAD].split("\n", limits.TITLE_ROWS)[: limits.TITLE_ROWS])
    tried = {}
    for separator in [each for each in SEPARATORS if each in top] or ",":
        try:
            rows = list(_parse(top, separator))
        except csv.Error:
            continue
        tried[separator] = (*grid.find_header(rows, wanted), rows)
    separator = max(tried, key=lambda each: tried[each][0], default=",")
    (found, _), at, rows = tried.get(separator, ((0, 0), 0, [["?"]]))
    if not found:
        raise grid.no_header(name, rows, wanted)
    lines = sum(1 + "".join(row).count("\n") for row in rows[: at + 1])
    return Head(separator, rows[:at], [cell.strip() for cell in rows[at]], lines)


def read_text(path: Path, layout: Layout, wanted: Collection[str]) -> Table:
    with open_bytes(path) as file:
        data = bytearray()
        while len(data) <= limits.BYTES and (block := file.read(1 << 22)):
            data += block
    limits.check_size(path.name, len(data))
    text = str(decoded(path.name, bytes(data)))
    del data
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.rstrip("\n\x1a")
    if layout.fixed_width:
        return _fixed_width(path.name, text, layout)
    head = find_head(path.name, text, wanted)
    limits.check_columns(path.name, len(head.header))
    body = "".join(text.split("\n", head.lines)[head.lines :])
    cells = _cells(path.name, body, head)
    first = len(head.titles) + 2
    rows = pl.int_range(first, first + len(cells), eager=True)
    width = len(head.header)
    table = Table(path.name, layout, [*head.header, ""], cells, rows, head.separator)
    table = grid.trimmed(table, head.titles)
    spill = table.cells[str(width)]
    if spill.null_count() < len(spill) and (long := spill.str.strip_chars() != "").any():
        raise InputError(
            f"{path.name}, {row_list(table.rows.filter(long))}: more cells than the header has "
            f"names. Put quotes round any value that holds {head.separator!r}."
        )
    _refuse_short_rows(table, body, first, width)
    return table


def _refuse_short_rows(table: Table, body: str, first: int, width: int) -> None:
    """A row that has lost a cell has its other values under the wrong names.

    Some programs leave off the blanks that end a row, but they do so throughout.
    """
    usual = [each for each in table.cells[:, :width] if 2 * each.null_count() < len(each)]
    if not usual or not usual[-1].has_nulls():
        return
    lengths = pl.Series(map(len, _parse(body, table.separator or ",")))
    blank = table.rows.filter(usual[-1].is_null())
    short = blank.filter(lengths.gather(blank - first) <= int(usual[-1].name))
    if 0 < len(short) < max(len(blank), 3):
        raise InputError(
            f"{table.name}, {row_list(short)}: fewer cells than the header has names. Put back "
            f"what is lost, or write a blank as nothing between its {table.separator!r} marks."
        )


def _cells(name: str, body: str, head: Head) -> pl.DataFrame:
    """The rows as text, with one column more than the header to catch what spills over."""
    schema = dict.fromkeys(map(str, range(len(head.header) + 1)), pl.String)
    if '"' not in body or f'{head.separator} "' not in body:
        try:
            return pl.read_csv(
                body.encode(),
                has_header=False,
                separator=head.separator,
                schema=schema,
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
                raise_if_empty=False,
            )
        except pl.exceptions.PolarsError:
            pass  # Polars is quick, but takes quotes only round a whole value: not 5'10".
    rows: list[list[str]] = []
    try:
        rows.extend(_parse(re.sub(f'" +(?=[{head.separator}\n])', '"', body), head.separator, True))
    except csv.Error:
        row = len(head.titles) + 2 + len(rows)
        raise InputError(f"{name}, row {row}: a quotation mark is not closed. Mend it.") from None
    columns = islice(zip_longest(*rows, schema), len(schema))
    return pl.DataFrame([column[:-1] for column in columns], schema=schema, orient="col")


def _fixed_width(name: str, text: str, layout: Layout) -> Table:
    lines = pl.Series([text]).str.split("\n").explode()
    cuts = enumerate(layout.fixed_width.values())
    cells = pl.DataFrame({str(i): lines.str.slice(a - 1, b - a + 1) for i, (a, b) in cuts})
    rows = pl.int_range(1, len(cells) + 1, eager=True)
    table = Table(name, layout, list(layout.fixed_width), cells, rows, " ")
    lengths = lines.str.len_chars()
    for column, (first, _) in layout.fixed_width.items():
        if text and (lengths < first).all():
            raise table.fault(column, None, f"no line reaches position {first}. Check fixed_width.")
    return table.where(lines.str.strip_chars() != "")
