"""What the survey calls its columns and their levels, and the order in which it lists them.

They go into the glossary, for reports and releases to show. No figure depends on them.
"""

from collections.abc import Iterator

import polars as pl

from fullsample.core.glossary import Entry, order_entry, title_entry
from fullsample.core.labels import in_order, span, truth
from fullsample.readers.meaning import Recode
from fullsample.readers.table import Table

_MOST_LEVELS = 1000


def title_entries(table: Table, codes: pl.DataFrame, labels: pl.DataFrame) -> Iterator[Entry]:
    """`codes` are the table's columns as read, and `labels` the same as the study spells them."""
    for column in filter(table.has, codes.columns):
        if title := " ".join(table.titles.get(table.place(column), "").split()):
            yield title_entry(column, "", title)
        meaning = Recode(table, column)
        if codes[column].dtype == pl.String and table[column].dtype == pl.Boolean:
            for label in sorted(labels[column].drop_nulls().unique()):
                if side := truth(label) if meaning.is_plain else None:
                    yield title_entry(column, label, "Yes" if side == "1" else "No")
        if codes[column].dtype != pl.String or not (listed := _listed(meaning)):
            continue
        if len(firsts := codes[column].arg_unique()) > _MOST_LEVELS:
            continue
        spelt = dict(zip(codes[column][firsts], labels[column][firsts], strict=True))
        spelt.pop(None, None)
        names = {} if meaning.recode else meaning.book.names
        if names and all(map(_is_number, every := {*listed, *spelt} - meaning.book.missing)):
            listed = sorted(every, key=float)
        if spelt.keys() & set(listed):  # Bands have taken the place of any others.
            yield order_entry(column, [spelt.get(code) or names.get(code, code) for code in listed])
        for code, label in spelt.items():
            if (name := " ".join(names.get(code, "").split())) and label == code != name:
                yield title_entry(column, label, name)


def _listed(meaning: Recode) -> list[str]:
    """A column's codes, as its `recode`, its expression or its file lists them."""
    if meaning.rescales:
        return []
    if meaning.recode:
        new = list(dict.fromkeys(filter(None, meaning.recode.values())))
        return in_order(new) if all(map(span, new)) else new
    if isinstance(stored := meaning.table[meaning.column].dtype, pl.Enum):
        return stored.categories.to_list()
    return list(meaning.book.order or meaning.book.names)


def _is_number(code: str) -> bool:
    return code.removeprefix("-").replace(".", "", 1).isdecimal()
