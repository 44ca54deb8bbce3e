"""Turn a table laid out for the eye into one count to a row, with all its labels."""

import math
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import fold, span
from fullsample.core.sources import Counts
from fullsample.core.text import first_few
from fullsample.readers import notes
from fullsample.readers.meaning import raw
from fullsample.readers.table import Table, file_name, name_key
from fullsample.readers.totals import is_total_word


def across_column(source: Counts) -> str | None:
    return next(iter(source.across)) if isinstance(source.across, dict) else source.across


def unpivoted(table: Table, source: Counts) -> Table:
    column, count = across_column(source), source.count_column
    if column is None or count is None:
        return table
    header = table.header
    if isinstance(source.across, dict):
        places = [table.place(label) for label in source.across[column]]
    else:
        places = [i for i, name in enumerate(header) if span(name)]
        if not places:
            raise InputError(
                f"{table.name}: no column is headed by an age or a range. Remove across, or list "
                f'the headings: across = {{ "{column}" = ["...", "..."] }}.'
            )
        inner = [header[i] for i in range(places[0], places[-1]) if i not in places and header[i]]
        after = [name for name in header[places[-1] + 1 :] if any(map(str.isdigit, name))]
        if odd := [name for name in inner + after if not is_total_word(name)]:
            raise InputError(
                f"{table.name}: the heading {first_few([*map(repr, odd)])} is not an age "
                f'or a range. List the headings: across = {{ "{column}" = ["...", "..."] }}.'
            )
        places += [i for i, name in enumerate(header) if is_total_word(name)]
    if len({fold(header[i]) for i in places}) < len(places):
        raise InputError(
            f"{table.name}: the same heading stands over two columns of counts. Save tables that "
            "stand side by side as one file each, or one under the other as blocks."
        )
    made = {name_key(file_name(source, each)) for each in (column, count)}
    others = [i for i, name in enumerate(header) if i not in places and name_key(name) not in made]
    down = pl.int_range(len(table.rows) * len(places), eager=True) % len(table.rows)
    long = replace(
        table,
        header=[header[i] for i in others],
        cells=pl.DataFrame(
            {str(k): table.cells[str(i)].gather(down) for k, i in enumerate(others)}
        ),
        rows=table.rows.gather(down),
        codebooks={k: table.codebooks[i] for k, i in enumerate(others) if i in table.codebooks},
    )
    headings = pl.Series(
        [header[i] for i in places for _ in range(len(table.rows))], dtype=pl.String
    )
    counts = pl.concat([raw(table, header[i]).cast(pl.String) for i in places])
    return long.with_column(column, headings).with_column(count, counts)


def filled_down(table: Table, columns: Collection[str]) -> Table:
    """Repeat labels that stand only on a group's first row, as merged cells and pivots leave them.

    A blank may also mean a total or an unknown, so this is done only if it completes the grid.
    """
    places = {str(table.place(column)) for column in columns if table.has(column)}
    labels = table.cells.select(places)
    if not any(each.has_nulls() for each in labels):
        return table
    labels = labels.fill_null(strategy="forward")
    complete = math.prod(each.n_unique() for each in labels) == labels.n_unique() == len(labels)
    if not complete:
        return table
    table.note(notes.LABEL_FILLED_DOWN)
    return replace(table, cells=table.cells.with_columns(labels))
