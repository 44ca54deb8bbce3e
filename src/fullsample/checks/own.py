"""A team's own expectations: the columns that each reads, and its verdict."""

import re
from collections.abc import Collection, Iterator

import polars as pl

from fullsample.checks.evidence import FEW
from fullsample.core.check_settings import OwnExpectation
from fullsample.core.sources import Counts, Source, sources_in
from fullsample.core.wave import BaseWave
from fullsample.expectations.suite import OwnBatch, caller, validate_own
from fullsample.readers.columns import read_column, read_numbers, read_text
from fullsample.readers.dates import parse_dates
from fullsample.readers.derive import open_survey
from fullsample.readers.formats import open_table
from fullsample.readers.meaning import is_among
from fullsample.readers.published import open_counts
from fullsample.readers.rows import filtered
from fullsample.readers.table import Table

_ABOUT_TEXT = ("regex", "length", "like", "strftime", "parseable", "json")


def verdicts(wave: BaseWave) -> Iterator[dict[str, str | None]]:
    """A row of the `checks` table for each. None holds an argument or anything observed, but for
    a number of rows that is not small."""
    sources = dict(sources_in(wave))
    for name, expectation in wave.checks.named_expectations().items():
        broken = caller.get()(
            validate_own, _batch(wave, name, expectation, sources[expectation.input])
        )
        columns = ", ".join(_columns(expectation))
        subject = expectation.input + (f" ({columns})" if columns else "")
        row = {"check": name, "description": f"{subject} meets {expectation.expect}."}
        if broken is None:
            yield {**row, "status": "passed", "detail": "", "remedy": ""}
            continue
        reason, rows = wave.checks.overrides.get(name), f" in {broken:,} rows" * (broken >= FEW)
        yield {
            **row,
            "status": "overridden" if reason else "failed",
            "detail": f"{subject} does not meet {expectation.expect}{rows}.",
            "remedy": expectation.remedy,
            "reason": reason,
        }


def open_input(key: str, source: Source, columns: Collection[str]) -> Table:
    """The input's cells, with at least these columns."""
    if isinstance(source, Counts) and source.count_column:
        return open_counts(source, columns, f"[{key}] frame")
    return open_table(source.file, source, columns, name=f"[{key}] frame")


def _columns(expectation: OwnExpectation) -> list[str]:
    """The columns whose values it reads, or which it expects to exist."""
    given = expectation.arguments
    listed = given.get("column_list") if "table" not in expectation.expect.lower() else None
    named = [given.get(key) for key in ("column", "column_A", "column_B")]
    every = [*named, *(listed if isinstance(listed, list) else ())]
    return [each for each in every if isinstance(each, str)]


def _batch(wave: BaseWave, name: str, expectation: OwnExpectation, source: Source) -> OwnBatch:
    wanted = _columns(expectation)
    roles = [column for key in ("id", "weight") if (column := getattr(source, key, None))]
    named = [*wanted, *expectation.where, *roles]
    if source is wave.survey and wave.derive.keys() & named:
        table = open_survey(wave, named, every_row=True)
    else:
        table = open_input(expectation.input, source, named)
    table = filtered(table, expectation.where)
    columns = dict.fromkeys(filter(None, table.header))
    if expectation.expect.lower().endswith("exist"):
        columns |= dict.fromkeys(filter(table.has, wanted))
    else:
        columns |= {each: _values(table, each, expectation, source).to_numpy() for each in wanted}
    return OwnBatch(name, expectation.expect, expectation.arguments, columns, len(table.rows))


def _values(table: Table, column: str, expectation: OwnExpectation, source: Source) -> pl.Series:
    """Dates, numbers or text, with the declared missing codes and recodings applied."""
    given = expectation.arguments
    if any(word in expectation.expect.lower() for word in _ABOUT_TEXT):
        return read_text(table, column)
    dates = [getattr(source, key, None) for key in ("date", "birth_date")]
    bounds = [given.get(key) for key in ("min_value", "max_value")]
    if column in dates or table[column].dtype.is_temporal() or any(map(_is_date, bounds)):
        place = f"{table.name}, column '{column}'"
        text = read_text(table, column)
        days = parse_dates(text, table.layout, place)
        return days.cast(pl.String) if "value_set" in given else days.cast(pl.Datetime)
    listed = given.get("value_set")
    if isinstance(listed, list) and any(isinstance(each, str) for each in listed):
        return read_text(table, column)
    is_numeric = any(isinstance(each, int | float) for each in bounds) or bool(listed)
    if not is_numeric and column == getattr(source, "id", None):
        return read_column(table, column, "id")
    numbers, unread = read_numbers(table, column)
    is_code = column in getattr(source, "codes", ()) or is_among(table, column, source.categorical)
    if unread.any() or (is_code and not is_numeric):
        return read_text(table, column)
    is_whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if is_whole else numbers


def _is_date(bound: object) -> bool:
    return isinstance(bound, str) and bool(re.match(r"\d{4}-\d\d-\d\d", bound))
