"""Open a register as a DuckDB view, without loading it."""

from collections.abc import Collection, Mapping
from pathlib import Path

import duckdb
import polars as pl

from fullsample.settings.source import Layout


def scan(
    connection: duckdb.DuckDBPyConnection,
    name: str,
    file: object,
    layout: Layout,
    columns: Mapping[str, str],
    *,
    dates: Collection[str] = (),
    loose_dates: Collection[str] = (),
) -> dict[str, int]:
    """Make the view `name`, with `columns` (alias: the wave file's name for the column)."""
    if not isinstance(file, Path):
        connection.register(f"{name}_file", pl.DataFrame(file).to_arrow())  # type: ignore[arg-type]
        source = f"{name}_file"
    elif file.suffix == ".parquet":
        source = f"read_parquet('{file}')"
    else:
        source = f"read_csv('{file}', all_varchar = true)"
    picks = ", ".join(
        f'TRY_CAST("{column}" AS DATE) AS {alias}'
        if alias in (*dates, *loose_dates)
        else f'"{column}" AS {alias}'
        for alias, column in columns.items()
    )
    connection.execute(f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT {picks} FROM {source}")
    return dict.fromkeys(loose_dates, 0)
