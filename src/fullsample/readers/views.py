"""A file's raw cells as a DuckDB view, its layout worked out from its head."""

import io
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import polars as pl

from fullsample.core.database import Database
from fullsample.core.errors import InputError
from fullsample.core.sources import Layout
from fullsample.readers import grid, text
from fullsample.readers.formats import format_of, names_in_file, open_table
from fullsample.readers.table import Table, typed_table


def _no_glob(path: Path) -> str:
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path))


def open_view(db: Database, source: str, file: Any, layout: Layout, columns: list[str]) -> Table:
    """Make the view `source`, with columns c0, c1, ..., and return the file's header as a table."""
    form = format_of(file) if isinstance(file, Path) else None
    if form == "Parquet":
        header = list(pl.scan_parquet(file, glob=False, hive_partitioning=False).collect_schema())
        names = [f"c{i}" for i in range(len(header))]
        db.rows("readers/parquet_view", name=source, path=_no_glob(file), columns=names)
        return typed_table(file.name, layout, header, [], pl.DataFrame())
    if form == "text" and not layout.fixed_width:
        return _open_text(db, source, file, layout, names_in_file(layout, columns))
    table = open_table(file, layout, columns, name=f"{source.removesuffix('_file')} frame")
    db.put(source, pl.DataFrame({f"c{each.name}": each for each in table.cells}))
    return table


def _open_text(db: Database, source: str, path: Path, layout: Layout, wanted: list[str]) -> Table:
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
            folder = db.setting("temp_directory")
            lines.seek(0)
            for _ in range(head.lines - 1):
                lines.readline()
            with NamedTemporaryFile("w", -1, "utf-8", dir=folder, delete=False) as copy:
                shutil.copyfileobj(lines, copy)
            readable = Path(copy.name)
    db.rows(
        "readers/text_view",
        name=source,
        path=_no_glob(readable),
        separator=head.separator,
        columns=[f"c{i}" for i in range(len(head.header))],
        gzipped=readable.suffix.lower() == ".gz",
        quotes=quotes,
        prose=grid.PROSE,
    )
    return Table(path.name, layout, head.header, pl.DataFrame(), pl.Series(), head.separator)
