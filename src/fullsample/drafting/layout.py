"""Guess how a file is laid out: its sheets, and the rows and columns that hold its labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fastexcel
import polars as pl

from fullsample.core.sources import Counts
from fullsample.drafting.vocabulary import sex_of, variable_of
from fullsample.readers import limits
from fullsample.readers.formats import format_of, unquoted
from fullsample.readers.grid import filled
from fullsample.readers.numbers import is_number
from fullsample.readers.published import cells_of
from fullsample.readers.unpivot import heading_parts

_LARGE = 20_000_000
"""A file of more bytes than this is taken to be a plain list."""


class HeadingRow(NamedTuple):
    number: int
    first_column: int
    variables: list[str]


def guess_layout(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The keys that describe the layout, and any names by which to find an ordinary header."""
    form, keys = format_of(path), dict[str, Any]()
    if form not in ("text", "workbook") or Counts(file=path).is_pc_axis:
        return keys, []
    if form == "workbook":
        keys, cells = _sheets(path)
    elif path.stat().st_size > _LARGE:
        return keys, []
    else:
        cells = cells_of(Counts(file=path)).cells
    if not (rows := _heading_rows(cells)):
        return keys, []
    stub, last = min(row.first_column for row in rows), rows[-1].number
    names = [(cell or "").strip() for cell in cells.row(last - 1)[:stub]]
    repeats = len(set(headings := filled(cells.row(last - 1)[stub:]))) < len(headings)
    if len(rows) == len(rows[0].variables) == 1 and all(names) and not repeats:
        return keys, [*names, headings[-1]]
    body, taken = cells.slice(last), [each for row in rows for each in row.variables]
    for place, name in enumerate(names):
        labels = body.to_series(place).drop_nulls().unique().to_list()
        dated = [label for label in labels if variable_of([label]) == "year"]
        found = variable_of(labels) or ("date" if 2 * len(dated) > len(labels) else name)
        taken.append(found if found and found not in taken else f"column_{place + 1}")
    headed = {str(row.number): row.variables for row in rows}
    return keys | {"headings": headed, "stub": taken[-stub:]}, []


def _sheets(path: Path) -> tuple[dict[str, Any], pl.DataFrame]:
    """The sheet with the most numbers, those by age first; or a pair like it, one for each sex."""
    with unquoted(path.name, "workbook"):
        names = fastexcel.read_excel(path.read_bytes()).sheet_names
    sheets = {name: cells_of(Counts(file=path, sheet=name)).cells for name in names}

    def size(name: str) -> int:
        cells = sheets[name]
        return sum(int(is_number(each).sum()) for each in cells)

    best, pairs = max(names, key=size), defaultdict[str, dict[str, str]](dict)
    for name in names:
        for word in re.findall(r"[^\W\d_]+", name):
            if sex := sex_of(word):
                pairs[name.replace(word, "").strip()][sex] = name
    for pair in pairs.values():
        if len(pair) == 2 and 2 * size(pair["male"]) >= size(best):
            return {"sheets": {"sex": pair}}, sheets[pair["male"]]
    return {"sheet": best}, sheets[best]


def _heading_rows(cells: pl.DataFrame) -> list[HeadingRow]:
    """The rows of sexes, ages or years that stand above columns of numbers."""
    found: list[HeadingRow] = []
    for number, row in enumerate(cells.head(limits.TITLE_ROWS).rows(), 1):
        texts = [(cell or "").strip() for cell in row]
        for first in (i for i in range(1, min(len(texts), 10)) if texts[i]):
            labels = filled(texts[first:])
            if (variables := _variables(labels)) and (len(labels) > 1 or not found):
                below = cells.slice(number, 60).to_series(first).drop_nulls()
                known = {each for row in found for each in row.variables}
                over_numbers = 2 * is_number(below.str.strip_chars()).sum() > len(below)
                if over_numbers and known.isdisjoint(variables):
                    found.append(HeadingRow(number, first, variables))
                    break
        else:
            words = set(filled(texts))
            if len(words) > 2 or (len(words) == 2 and is_number(pl.Series([*words])).any()):
                break  # An ordinary header, or the first row of counts.
    return found


def _variables(headings: Sequence[str]) -> list[str]:
    """The variables that these headings give, with `measure` for a part that never changes."""
    if found := variable_of(headings):
        return [found] if len(headings) > 1 or headings[0].isdigit() else []
    for size in (2, 3, 4):
        parts = list(zip(*(heading_parts(headings, size) or ()), strict=True))
        names = [
            variable_of(labels) or (f"measure{i or ''}" if len({*labels}) == 1 else "")
            for i, labels in enumerate(parts)
        ]
        if "sex" in names and all(names) and len(set(names)) == size:
            return names
    return []
