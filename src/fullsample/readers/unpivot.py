"""Turn a table laid out for the eye into one count to a row, with all its labels."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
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
    return _lengthened(table, places, {column: [header[i] for i in places]}, count)


def under_headings(table: Table, source: Counts) -> Table:
    """One count to a row, where each column of counts is named by a line for each of `headings`."""
    places = range(len(source.stub), len(table.header) - len(source.sheets))
    labels: dict[str, Sequence[str]] = {}
    for line, (row, variables) in enumerate(source.headings.items()):
        headings = [table.header[i].split("\n")[line] for i in places]
        parts = heading_parts(headings, len(variables))
        if not parts:
            raise InputError(
                f"{table.name}, row {row}: not every column of counts has a heading that gives "
                f"{' and '.join(variables)}. Check headings, and that stub names every column to "
                "the left of the counts."
            )
        labels |= dict(zip(variables, zip(*parts, strict=True), strict=True))
    if len(set(zip(*labels.values(), strict=True))) < len(places):
        raise InputError(
            f"{table.name}: the same headings stand over two columns of counts. Add the row that "
            "tells them apart to headings."
        )
    return _lengthened(table, places, labels, source.count or "count")


def heading_parts(headings: Sequence[str], size: int) -> list[list[str]] | None:
    """Each heading in this many parts, by the first mark that so divides them all."""
    if size == 1:
        return [[each] for each in headings] if all(headings) else None
    for mark in (";", r"\|", "!!", ":", ",", " - ", "/", r"[ _.]+", r"(?<=[^\W\d])(?=\d)"):
        parts = [
            [part.strip(" ;") for part in re.split(mark, each.strip(" ;"), maxsplit=size - 1)]
            for each in headings
        ]
        if all(len(each) == size and all(each) for each in parts):
            return parts
    return None


def _lengthened(
    table: Table, places: Sequence[int], labels: Mapping[str, Sequence[str]], count: str
) -> Table:
    """The columns at `places` one under another, with each variable's label for each of them."""
    header = table.header
    made = {name_key(file_name(table.layout, each)) for each in (*labels, count)}
    others = [i for i, name in enumerate(header) if i not in places and name_key(name) not in made]
    at = pl.int_range(len(table.rows) * len(places), eager=True)
    down, along = at % len(table.rows), at // len(table.rows)
    long = replace(
        table,
        header=[header[i] for i in others],
        cells=pl.DataFrame(
            {str(k): table.cells[str(i)].gather(down) for k, i in enumerate(others)}
        ),
        rows=table.rows.gather(down),
        codebooks={k: table.codebooks[i] for k, i in enumerate(others) if i in table.codebooks},
    )
    for column, headings in labels.items():
        long = long.with_column(column, pl.Series(headings, dtype=pl.String).gather(along))
    return long.with_column(
        count, pl.concat([raw(table, header[i]).cast(pl.String) for i in places])
    )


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
