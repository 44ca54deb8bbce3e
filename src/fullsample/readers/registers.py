"""Work on files of people in DuckDB, without letting a person's value out in an error."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb

from fullsample.core.database import Database
from fullsample.core.errors import InputError
from fullsample.core.notes import notes_table
from fullsample.core.sources import Source
from fullsample.core.study import Study
from fullsample.readers.people import TypedFile
from fullsample.readers.stream import scan
from fullsample.readers.table import Table

MEMORY_LIMIT = "600MB"
"""Past this DuckDB spills to disk, which keeps the whole process under 1 GB."""


class Registers(Database):
    """A private database that streams files of people."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__(connection)
        self.opened: dict[str, Table | TypedFile] = {}
        """What came of reading each file, by the name of its view."""

    def account(self, study: Study, keys: Mapping[str, str]) -> Study:
        """The study with the deliveries and notes of these views, under their wave-file keys."""
        read = {key: self.opened[view] for view, key in keys.items() if view in self.opened}
        said = [replace(note, subject=key) for key in read for note in read[key].notes]
        study = study.with_deliveries({k: v.delivery for k, v in read.items() if v.delivery})
        return study.with_tables(notes_table("inputs", said)) if said else study

    def open(
        self, name: str, source: Source, columns: Mapping[str, str], **kinds: Any
    ) -> dict[str, int]:
        """Stream a file as the view `name`, with the `kinds` of column that `scan` takes.

        Returns the count of each unreadable loose date.
        """
        scanned = scan(self, name, source.file, source, columns, **kinds)
        self.opened[name] = scanned.table
        return scanned.unread

    def whole_ids(self, *tables: str) -> bool:
        """Whether the tables all hold their ids as integers, which are quicker than text."""
        return all(self.types(table)["id"].endswith(("INT", "INTEGER")) for table in tables)

    def count_people(self, table: str, where: str) -> int:
        """The rows of a table that must have one for each person."""
        rows, people = self._count(table, where)
        if rows > people:
            raise InputError(
                f"{where}: {rows - people:,} rows have a duplicate id. Keep one row per person."
            )
        return people

    def drop_copies(self, view: str, where: str) -> tuple[int, int]:
        """Let rows that agree in every column of a view count once. Returns the rows that are
        left, and the people whom they describe."""
        rows, people = self._count(view, where)
        if rows > people:
            [(rows,)] = self.rows("readers/drop_copies", view=view)
        return rows, people

    def one_row_each(self, view: str, where: str) -> int:
        """Count the people of a view in which a person's rows must all say the same."""
        rows, people = self.drop_copies(view, where)
        if rows > people:
            raise InputError(
                f"{where}: {rows - people:,} rows have a duplicate id, and differ from that "
                "person's other rows in a column that is used. Keep one row per person, or choose "
                "each person's current row with keep."
            )
        return people

    def _count(self, table: str, where: str) -> tuple[int, int]:
        """A table's rows, and its different ids."""
        whole = self.whole_ids(table)
        [(rows, named, low, high)] = self.rows("readers/count_rows", table=table, whole=whole)
        if not rows:
            raise InputError(f"{where}: there are no rows. Check the file.")
        if blank := rows - named:
            raise InputError(f"{where}: {blank:,} rows have no id. Give each person one.")
        if whole and not (high - low < 64 * rows < 2**31 and high < 2**63):
            low = None
        [(distinct,)] = self.rows("readers/count_ids", table=table, whole=whole, low=low, high=high)
        return int(rows), int(distinct)


def where(key: str, source: Source, column: str | None = None) -> str:
    """How an error names a file, or one of its columns."""
    file = f"{source.file.name} ({key})" if isinstance(source.file, Path) else key
    return f"{file}, column '{column}'" if column else file


@contextmanager
def registers(threads: int, reuse: str = "2MB") -> Iterator[Registers]:
    """Freed memory past `reuse` is handed back at once. More of it speeds a run of many queries."""
    config = {
        "memory_limit": MEMORY_LIMIT,
        "preserve_insertion_order": False,
        "allocator_bulk_deallocation_flush_threshold": reuse,
    }
    try:
        with Registers.for_files(threads=threads, **config) as opened:
            opened.rows("readers/ids")
            yield opened
    except (duckdb.DataError, duckdb.OperationalError, duckdb.InvalidInputException) as error:
        raise InputError(
            f"The registers could not be worked through ({type(error).__name__}; the details may "
            "quote a record, so they are withheld). Check that the files are whole and that the "
            "temporary folder has room."
        ) from None
