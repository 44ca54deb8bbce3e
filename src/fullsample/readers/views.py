"""A file's raw cells as a DuckDB view."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import polars as pl

from fullsample.core.database import Database
from fullsample.core.sources import Layout
from fullsample.readers.formats import format_of, names_in_file, open_table, unquoted
from fullsample.readers.table import Table, places_of, typed_table
from fullsample.readers.text import TextFile


def open_view(db: Database, source: str, file: Any, layout: Layout, columns: list[str]) -> Table:
    """Make the view `source`, and return the file's header, notes and delivery as a table.

    The view has each row's number in `row`, and its cells in c0, c1, ... by their place.
    """
    form = format_of(file) if isinstance(file, Path) else None
    if form == "Parquet":
        with unquoted(file.name, form):
            return _open_parquet(db, source, file, layout)
    if form == "text":
        with unquoted(file.name, form):
            return _open_text(db, source, file, layout, names_in_file(layout, columns))
    table = open_table(file, layout, columns, name=f"{source.removesuffix('_file')} frame")
    db.put(source, _by_place(table, names_in_file(layout, columns)))
    return table


def _by_place(table: Table, wanted: Collection[str]) -> pl.DataFrame:
    cells = {f"c{i}": table.cells[str(i)] for i in places_of(table.header, wanted)}
    return pl.DataFrame({"row": table.rows, **cells}).with_columns(
        pl.col(pl.String).str.strip_chars().replace("", None)
    )


def _no_glob(path: Path) -> str:
    return "".join(f"[{c}]" if c in "*?[" else c for c in str(path))


def _open_parquet(db: Database, source: str, path: Path, layout: Layout) -> Table:
    lazy = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    schema = lazy.collect_schema()
    zones = [getattr(dtype, "time_zone", None) for dtype in schema.dtypes()]
    db.rows("readers/parquet_view", name=source, path=_no_glob(path), zones=zones)
    table = typed_table(path.name, layout, schema.names(), [], pl.DataFrame())
    return table.delivered(lazy.select(pl.len()).collect().item())


def _open_text(db: Database, source: str, path: Path, layout: Layout, wanted: list[str]) -> Table:
    """Text is parsed once, and the wanted columns kept in the connection's private folder."""
    folder, found = Path(mkdtemp(dir=db.setting("temp_directory"))), 0
    for i, table in enumerate(TextFile(path, layout).tables(wanted)):
        part = _by_place(table, wanted)
        part.write_parquet(folder / f"{i:08}.parquet", compression="lz4", statistics=False)
        found += len(part)
    db.rows("readers/parts_view", name=source, path=f"{_no_glob(folder)}/*.parquet")
    return replace(table, cells=table.cells.clear(), rows=table.rows.clear()).delivered(found)
