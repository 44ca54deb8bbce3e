"""The one way to open DuckDB and to run the packaged SQL."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import polars as pl

_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}


@cache
def sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return files("fullsample.sql").joinpath(f"{name}.sql").read_text(encoding="utf-8")


@contextmanager
def connect(**config: Any) -> Iterator[duckdb.DuckDBPyConnection]:
    """A private database for work on files. It spills to an owner-only folder that ends with it."""
    with (
        TemporaryDirectory(prefix="fullsample-") as spill,
        duckdb.connect(config={**_OFFLINE, "temp_directory": spill, **config}) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        yield connection


@cache
def _in_memory() -> duckdb.DuckDBPyConnection:
    # One thread, so that sums of doubles come out the same every time; no spilling.
    return duckdb.connect(config={**_OFFLINE, "threads": 1, "temp_directory": ""})


def query(name: str, frames: Mapping[str, pl.DataFrame], **parameters: object) -> pl.DataFrame:
    """Run a packaged query over frames. Safe on any thread: each call has its own cursor."""
    with _in_memory().cursor() as cursor:
        for table, frame in frames.items():
            cursor.register(table, frame.to_arrow())
        return pl.DataFrame(cursor.sql(sql(name), params=parameters).to_arrow_table())
