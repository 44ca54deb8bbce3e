"""Choose rows by their labels, and group ages into bands."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from fullsample.core.errors import Faults, InputError
from fullsample.core.labels import fold, in_order, span
from fullsample.core.text import first_few
from fullsample.readers import notes
from fullsample.readers.meaning import Recode, codes, mapped
from fullsample.readers.table import Table, name_key

Choice = Mapping[str, Sequence[str]]


def is_time(column: str, labels: Iterable[str]) -> bool:
    """Whether a column tells periods apart, by its name or by the years in its labels."""
    named = re.fullmatch(r"(\w+ )?(year|quarter|month|period|wave|date)", name_key(column))
    return bool(named) or all(re.search(r"(?<!\d)(19|20)\d\d(?!\d)", each) for each in labels)


def chosen(table: Table, column: str, wanted: Sequence[str], must_occur: bool) -> pl.Series:
    """Which rows have one of the wanted labels, or a value in one of the wanted ranges."""
    meaning, text = Recode(table, column), codes(table, column).fill_null("")
    keys = set(map(fold, wanted))
    ranges = [ends for each in wanted if (ends := span(each)) and ends[0] < ends[1]]
    found, met, split = [], set[str](), []
    for code in text.unique():
        meant = meaning.of(code)
        names = {fold(meant)} if meant and meant != code and fold(meant) in keys else set()
        names |= keys.intersection(meaning.spellings(code))
        met |= names
        ends = _span_of(meaning, code) if ranges else None
        if names or (ends and any(_within(ends, each) for each in ranges)):
            found.append(code)
        elif ends and any(_overlaps(ends, each) for each in ranges):
            split.append(code)
    _refuse_split(table, column, split)
    absent = [x for x in wanted if fold(x) not in met and span(x) not in ranges]
    if absent and must_occur:
        problem = (
            f"no row has {first_few([repr(x) for x in absent])}, which keep names. Correct it."
        )
        raise table.fault(column, None, problem)
    return text.is_in(found)


def filtered(table: Table, also_keep: Choice | None = None, needed: Sequence[str] = ()) -> Table:
    """The rows that the file's `keep` and `drop` leave. `also_keep` is that of [cells]."""
    layout, faults = table.layout, Faults()
    masks = []
    for column in (*needed, *layout.declared_columns()):
        with faults.gather():
            table.place(column)
    for keeps, choice in ((True, layout.keep), (False, layout.drop), (True, also_keep or {})):
        for column, wanted in choice.items():
            with faults.gather():
                if choice is also_keep and Recode(table, column).rescales:
                    problem = "[cells] keep cannot choose steps of a scale that is reversed or "
                    raise table.fault(column, None, problem + "paired. Use each file's own keep.")
                masks.append(chosen(table, column, wanted, keeps) == keeps)
    faults.raise_any()
    if table.rows.is_empty():
        raise InputError(f"{table.name} is empty: it has a header and no rows. Export it again.")
    if not masks:
        return table
    kept = pl.select(pl.all_horizontal(masks)).to_series()
    if not kept.any():
        raise InputError(f"{table.name}: keep and drop leave no rows. Check them.")
    if not kept.all():
        table.note(notes.FILTERED, int((~kept).sum()))
    return table.where(kept)


def banded(table: Table, column: str, bands: Sequence[str]) -> tuple[pl.Series, pl.Series]:
    """Each row's band, null where it has no value, and which rows lie outside all the bands."""
    meaning, text = Recode(table, column), codes(table, column)
    limits = {band: ends for band in bands if (ends := span(band))}
    to: dict[str, str] = {}
    outside, split, unread = [], [], []
    for code in text.drop_nulls().unique():
        if meaning.of(code) is None:
            continue
        if (ends := _span_of(meaning, code)) is None:
            unread.append(code)
        elif band := next((b for b in limits if _within(ends, limits[b])), None):
            to[code] = band
        elif any(_overlaps(ends, each) for each in limits.values()):
            split.append(code)
        else:
            outside.append(code)
    _refuse_split(table, column, split)
    table.refuse(
        column,
        text.is_in(unread),
        "these are neither numbers nor ranges such as 20-24, so they fit no band. Give them a "
        "value under recode, or leave them out with drop.",
    )
    return mapped(text, to, pl.String), text.is_in(outside).fill_null(False)


def spans_in(table: Table, column: str) -> dict[str, tuple[float, float]]:
    """The range of each code that has one."""
    meaning = Recode(table, column)
    found = codes(table, column).drop_nulls().unique()
    return {code: ends for code in found if (ends := _span_of(meaning, code))}


def _span_of(meaning: Recode, code: str) -> tuple[float, float] | None:
    """A code labelled `25-34` stands for those ages, not for its own number."""
    meant = meaning.of(code)
    if meant is None:
        return None
    named = span(meaning.book.names.get(code, "")) if meant == code else None
    return named or span(meant.replace(",", "."))


def _within(inner: tuple[float, float], outer: tuple[float, float]) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def _overlaps(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _refuse_split(table: Table, column: str, split: Sequence[str]) -> None:
    if split:
        names = Recode(table, column).book.names
        bands = first_few(in_order(names.get(code, code) for code in split))
        raise table.fault(
            column,
            None,
            f"the file's band {bands} would have to be split. Choose limits that fall between "
            "its bands, or get single years. If it is a subtotal, leave it out with drop.",
        )
