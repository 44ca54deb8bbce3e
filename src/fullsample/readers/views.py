"""A file's raw cells as a DuckDB view, its layout worked out from its head."""

import io
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import duckdb
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.sources import Layout
from fullsample.readers import grid, text
from fullsample.readers.formats import format_of, names_in_file, open_table
from fullsample.readers.table import Table, typed_table

Connection = duckdb.DuckDBPyConnection


@dataclass(frozen=True, repr=False)
class _Stream:
    """A frame as a bare Arrow stream, which DuckDB reads without loading PyArrow."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


def put(connection: Connection, name: str, **columns: pl.Series) -> None:
    connection.register(name, _Stream(pl.DataFrame(columns).cast({pl.Null: pl.String})))


def _quoted(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _no_glob(path: Path) -> str:
    return _quoted("".join(f"[{c}]" if c in "*?[" else c for c in str(path)))


def open_view(
    connection: Connection, source: str, file: Any, layout: Layout, columns: list[str]
) -> Table:
    """Make the view `source`, with columns c0, c1, ..., and return the file's header as a table."""
    form = format_of(file) if isinstance(file, Path) else None
    if form == "Parquet":
        header = list(pl.scan_parquet(file, glob=False, hive_partitioning=False).collect_schema())
        names = ", ".join(f"c{i}" for i in range(len(header)))
        query = f"FROM read_parquet({_no_glob(file)}, hive_partitioning = false) AS t({names})"
        table = typed_table(file.name, layout, header, [], pl.DataFrame())
    elif form == "text" and not layout.fixed_width:
        table, query = _open_text(connection, file, layout, names_in_file(layout, columns))
    else:
        table = open_table(file, layout, columns, name=f"{source.removesuffix('_file')} frame")
        cells = {f"c{each.name}": each for each in table.cells}
        put(connection, source, **cells)
        return table
    connection.execute(f"CREATE OR REPLACE TEMP VIEW {source} AS {query}")
    return table


def _open_text(
    connection: Connection, path: Path, layout: Layout, wanted: list[str]
) -> tuple[Table, str]:
    # One pass over the bytes finds the first block that shows the encoding, and any quotes.
    sample, quotes = b"", False
    with text.open_bytes(path) as file:
        while block := file.read(text.HEAD):
            quotes = quotes or b'"' in block
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block + file.readline()
    if sample.startswith((b"\xff\xfe", b"\xfe\xff")):
        sample = sample[:2]
    encoding = text.decoded(path.name, sample).encoding
    with io.TextIOWrapper(text.open_bytes(path), encoding) as lines:  # type: ignore[type-var]
        head = text.find_head(path.name, lines.read(text.HEAD).lstrip("\ufeff"), wanted)
        if quotes:  # DuckDB would let an open quote swallow the rest of the file.
            lines.seek(0)
            if sum(block.count('"') for block in iter(lambda: lines.read(text.HEAD), "")) % 2:
                raise InputError(
                    f"{path.name}: a quotation mark has no partner. Close it, or write a lone one "
                    'twice within quotes, as in "5ft 10""".'
                )
        readable = path
        if encoding != "utf_8" or head.lines > 1:
            # A copy in UTF-8 without the titles, in the connection's own private folder.
            [(folder,)] = connection.execute("SELECT current_setting('temp_directory')").fetchall()
            lines.seek(0)
            for _ in range(head.lines - 1):
                lines.readline()
            with NamedTemporaryFile("w", -1, "utf-8", dir=folder, delete=False) as copy:
                shutil.copyfileobj(lines, copy)
            readable = Path(copy.name)
    names = [f"c{i}" for i in range(len(head.header))]
    options = {
        "delim": _quoted(head.separator),
        "columns": str(dict.fromkeys(names, "VARCHAR")),
        "compression": "'gzip'" if readable.suffix.lower() == ".gz" else "'none'",
        "parallel": not quotes,  # DuckDB cannot pad rows in parallel past a quoted line break.
    }
    query = (
        f"FROM read_csv({_no_glob(readable)}, header = true, auto_detect = false, quote = '\"', "
        "escape = '\"', null_padding = true, hive_partitioning = false, buffer_size = 4194304, "
        + ", ".join(f"{key} = {value}" for key, value in options.items())
        + ")"
    )
    if len(names) > 1:  # Neither an empty row nor a footnote.
        query += (
            f" WHERE coalesce({', '.join(names[1:])}) IS NOT NULL"
            f" OR (trim(c0) <> '' AND NOT regexp_matches(c0, {_quoted(grid.PROSE)}))"
        )
    return Table(path.name, layout, head.header, pl.DataFrame(), pl.Series(), head.separator), query
