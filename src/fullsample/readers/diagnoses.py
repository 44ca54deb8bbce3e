"""Diagnosis codes that a file holds as numbers, or under value labels."""

import re
from collections.abc import Mapping

import polars as pl

from fullsample.core.sources import Source
from fullsample.readers.columns import read_text
from fullsample.readers.formats import open_table
from fullsample.readers.meaning import Recode
from fullsample.readers.precision import one_as_typed
from fullsample.readers.table import Table, as_label

_NUMBER = re.compile(r"(\d{1,3})(?:[.,](\d+))?")
_LABELLED = re.compile(r"([A-Z]\d\d+[A-Z]?|\d{3,5})(\.\w*)?(?!\w)")


def read_diagnoses(columns: Mapping[str, tuple[Table, str]], icd9: bool) -> dict[str, pl.Series]:
    """The codes in some columns of one file, each given as a table of its distinct values."""
    found = {alias: _codes(table, column) for alias, (table, column) in columns.items()}
    if not icd9 or not found:
        return found
    spelt = _with_zeros(pl.concat(found.values()).drop_nulls().unique().to_list())
    return {alias: codes.replace(spelt) for alias, codes in found.items()}


def _codes(table: Table, column: str) -> pl.Series:
    """A value label is the code only where it stands for a serial number, as Stata's `encode`
    leaves it: the values are all whole numbers, and the labels all start with codes."""
    text, book = read_text(table, column), Recode(table, column).book
    if not book.names:
        return text
    labels = {each: book.names.get(as_label(each), "") for each in text.drop_nulls()}
    codes = {each: _LABELLED.match(label) for each, label in labels.items() if each.isdigit()}
    if len(codes) < len(labels) or not all(codes.values()):
        return text
    return text.replace({each: code[0] for each, code in codes.items() if code})


def _with_zeros(codes: list[str]) -> dict[str, str]:
    """ICD-9 codes with the zeros that they lost as numbers: 11.9 is 011.9, and 571 may be 571.0.

    Closing zeros are put back only in a file that has decimal points, and shows no such zero.
    """
    numbers = {code: found.groups("") for code in codes if (found := _NUMBER.fullmatch(code))}
    for code in (code for code, (_, tail) in numbers.items() if len(tail) > 2):
        head, _, tail = str(one_as_typed(float(".".join(numbers[code])))).partition(".")
        numbers[code] = (head, tail)
    tails = [tail for _, tail in numbers.values() if tail]
    kept = {len(tail) for tail in tails if tail.endswith("0")}
    spelt = {}
    for code, (head, tail) in numbers.items():
        lost = 2 not in kept if tail else tails and not kept
        spelt[code] = f"{head:0>3}.{tail.ljust(2, '0') if lost else tail}".rstrip(".")
    return {code: spelt[code] for code, (head, _) in numbers.items() if int(head)}


def refuse_numbers(source: Source, column: str) -> None:
    """A list of codes must be text: the number 571 may be 571.0, or all of 571.0 to 571.9."""
    table = open_table(source.file, source, [column])
    stored = pl.repeat(table[column].dtype.is_float(), len(table.rows), eager=True)
    if table.sheet is not None:
        from fullsample.readers.workbook import number_cells

        stored = number_cells(source.file, table, column)
    text = read_text(table, column)
    if (stored & text.str.contains(r"\.")).any():
        problem = "as a number, this code may have lost a closing zero. Store the codes as text."
        table.refuse(column, stored & ~text.str.contains(r"\."), problem)
