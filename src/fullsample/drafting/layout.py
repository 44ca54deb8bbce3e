"""Guess how a file is laid out: its sheets, and the rows and columns that hold its labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fullsample.core.sources import Counts
from fullsample.drafting.vocabulary import pairs_by_sex, variable_of
from fullsample.readers import limits
from fullsample.readers.formats import format_of, unquoted
from fullsample.readers.grid import filled
from fullsample.readers.numbers import is_number
from fullsample.readers.published import cells_of
from fullsample.readers.unpivot import heading_parts
from fullsample.readers.workbook import open_book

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
    rows = _with_other_headings(cells, rows)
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
    """The sheet with the most numbers, or a pair like it, one for each sex."""
    with unquoted(path.name, "workbook"):
        names = open_book(path, Counts(file=path))[1]
    sheets = {name: cells_of(Counts(file=path, sheet=name)).cells for name in names}

    def size(name: str) -> int:
        cells = sheets[name]
        return sum(int(is_number(each).sum()) for each in cells)

    best = max(names, key=size)
    for pair in pairs_by_sex(names):
        if 2 * size(pair["male"]) >= size(best):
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
            if _is_ordinary(texts):
                break
    return found


def _is_ordinary(texts: Sequence[str]) -> bool:
    """Whether a row is a plain header or a row of counts, with no heading spread over columns."""
    words = filled(texts)
    if len(words) > 1 and is_number(pl.Series(words[1:])).any():
        return True
    return len(set(words)) > 2 and words == list(texts[: len(words)]) == list(dict.fromkeys(words))


def _with_other_headings(cells: pl.DataFrame, rows: list[HeadingRow]) -> list[HeadingRow]:
    """Also the rows next to these that spread other labels, such as urban and rural, over them."""
    first, known = min(row.first_column for row in rows), {row.number: row for row in rows}
    innermost = cells.row(rows[-1].number - 1)[first:]
    if len(set(filled(innermost))) == len(filled(innermost)) >= len(innermost) - 3:
        return rows  # They tell the columns apart already.
    for number in range(max(1, rows[0].number - 2), min(rows[-1].number + 2, len(cells))):
        labels = filled(cells.row(number - 1)[first:])
        headed = cells.row(number - 1)[first] and len(set(labels)) > 1
        if headed and not is_number(pl.Series(labels)).any():
            known.setdefault(number, HeadingRow(number, first, [f"row_{number}"]))
    return sorted(known.values())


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
