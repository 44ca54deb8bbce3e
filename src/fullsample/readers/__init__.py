"""One reader for every input of every method.

`formats` opens a file as a `Table` of raw cells, `rows` filters it, and `columns` types it by the
declared `meaning`. `counts` reads publishers' tables, `stream` registers, and `study` a whole wave.
"""

from collections.abc import Collection, Mapping

import polars as pl

from fullsample.core.errors import Faults
from fullsample.core.settings import Kind
from fullsample.core.sources import Counts, Layout
from fullsample.readers.columns import read_columns, value_labels
from fullsample.readers.formats import open_table
from fullsample.readers.meaning import mapped
from fullsample.readers.published import open_counts
from fullsample.readers.rows import filtered


def read(
    file: object,
    layout: Layout,
    columns: Mapping[str, Kind],
    *,
    required: Collection[str] = (),
) -> pl.DataFrame:
    """The named columns of a file or frame, typed. Raises InputError with every fault found.

    `required` columns may hold no null.
    """
    faults = Faults()
    table = filtered(open_table(file, layout, columns))
    frame = read_columns(table, columns, faults, required)
    faults.raise_any()
    for column, kind in columns.items():
        if kind != "id" and (names := value_labels(table, column, frame[column])):
            frame = frame.with_columns(mapped(frame[column], names, pl.String))
    return frame


def column_names(file: object, layout: Layout, some: Collection[str] = ()) -> list[str]:
    """The names in a file's header. Knowing `some` of them helps to find it."""
    if isinstance(layout, Counts) and layout.count_column:
        return list(filter(None, open_counts(layout, some).header))
    return list(filter(None, open_table(file, layout, some).header))
