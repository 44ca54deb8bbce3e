"""Work on files of people in DuckDB, without letting a person's value out in an error."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
from jinja2 import Environment, FunctionLoader, StrictUndefined

from fullsample.core import database
from fullsample.core.errors import InputError
from fullsample.core.sources import Source
from fullsample.readers.stream import scan
from fullsample.readers.views import put

MEMORY_LIMIT = "600MB"
"""Past this DuckDB spills to disk, which keeps the whole process under 1 GB."""


@cache
def _templates() -> Environment:
    return Environment(
        loader=FunctionLoader(database.sql),
        undefined=StrictUndefined,
        trim_blocks=True,
        optimized=False,
    )


def _render(query: str, context: Mapping[str, object]) -> str:
    return _templates().get_template(query).render(context)


class Registers:
    """A private database. Templates get our own names and numbers, never a user's text."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection

    def rows(self, query: str, **context: object) -> list[Any]:
        """Run a packaged script and return the rows of its last statement."""
        return self.connection.execute(_render(query, context)).fetchall()

    def frame(self, query: str, **context: object) -> pl.DataFrame:
        return self.select(_render(query, context))

    def select(self, script: str) -> pl.DataFrame:
        return pl.DataFrame(self.connection.sql(script))

    def put(self, name: str, frame: pl.DataFrame) -> None:
        put(self.connection, name, **frame.to_dict())

    def bind(self, name: str, value: object) -> None:
        """Give the scripts a value, as `getvariable(name)`."""
        self.connection.execute(f"SET VARIABLE {name} = ?", [value])

    def open(
        self,
        name: str,
        source: Source,
        columns: Mapping[str, str],
        dates: Collection[str] = (),
        loose_dates: Collection[str] = (),
        untrimmed: Collection[str] = (),
    ) -> dict[str, int]:
        """Stream a file as the view `name`. Returns the count of each unreadable loose date."""
        return scan(
            self.connection,
            name,
            source.file,
            source,
            columns,
            dates=dates,
            loose_dates=loose_dates,
            untrimmed=untrimmed,
        )

    def whole_ids(self, *tables: str) -> bool:
        """Whether the tables all hold their ids as integers, which are quicker than text."""
        described = (self.connection.execute(f"DESCRIBE SELECT id FROM {t}") for t in tables)
        return all(each.fetchall()[0][1].endswith(("INT", "INTEGER")) for each in described)

    def count_people(self, table: str, where: str) -> int:
        """The rows of a table that must have one for each person."""
        whole = self.whole_ids(table)
        [(rows, named, low, high)] = self.rows("linkage/count_rows", table=table, whole=whole)
        if not rows:
            raise InputError(f"{where}: there are no rows. Check the file.")
        if blank := rows - named:
            raise InputError(f"{where}: {blank:,} rows have no id. Give each person one.")
        if whole and not (high - low < 64 * rows < 2**31 and high < 2**63):
            low = None
        [(distinct,)] = self.rows("linkage/count_ids", table=table, whole=whole, low=low, high=high)
        if repeated := rows - distinct:
            raise InputError(
                f"{where}: {repeated:,} rows have a duplicate id. Keep one row per person."
            )
        return int(rows)


def where(key: str, source: Source, column: str | None = None) -> str:
    """How an error names a file, or one of its columns."""
    file = f"{source.file.name} ({key})" if isinstance(source.file, Path) else key
    return f"{file}, column '{column}'" if column else file


@contextmanager
def registers(threads: int) -> Iterator[Registers]:
    config = {
        "memory_limit": MEMORY_LIMIT,
        "preserve_insertion_order": False,
        "allocator_bulk_deallocation_flush_threshold": "2MB",  # hand freed memory back at once
    }
    try:
        with database.connect(threads=threads, **config) as connection:
            opened = Registers(connection)
            opened.rows("linkage/ids")
            yield opened
    except (duckdb.DataError, duckdb.OperationalError, duckdb.InvalidInputException) as error:
        raise InputError(
            f"The registers could not be worked through ({type(error).__name__}; the details may "
            "quote a record, so they are withheld). Check that the files are whole and that the "
            "temporary folder has room."
        ) from None
