"""Ids as their writer meant them, whatever a program has made of them since."""

import re
from decimal import Decimal

import polars as pl

from fullsample.readers.table import Table

_NO_ID = ["NA", "N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", ".", r"\N"]
_NO_ID += ["#N/A", "#NULL!", "#REF!", "#VALUE!", "#ERROR!"]
ALTERED = rf"^(?:{'|'.join(map(re.escape, _NO_ID))}|\d(?:[.,]\d+)?[eE]\+\d\d|\d+(?:\.00+|,00?))$"
"""Finds a program's word for no value, and its ways of writing a whole number."""
EXACT_BELOW = {"Float32": 2**24, "Float64": 2**53}
_TOO_LONG = "the id was stored as a number too long to be exact. Export ids as text."


def refuse_inexact(table: Table, column: str) -> None:
    if limit := EXACT_BELOW.get(str(table[column].dtype)):
        table.refuse(column, table[column].fill_nan(None).abs() >= limit, _TOO_LONG)


def restored(table: Table, column: str, text: pl.Series) -> pl.Series:
    """`NA` is no id, and `1e+05` is 100000. `1.23457E+11` has lost digits, and is refused."""
    altered = text.filter(text.str.contains(ALTERED)).unique().to_list()
    numbers = {each: Decimal(each.replace(",", ".")) for each in altered if each not in _NO_ID}
    rounded = [each for each, number in numbers.items() if _is_rounded(each, number)]
    table.refuse(column, text.is_in(rounded), _TOO_LONG)
    whole = {each: str(int(x)) if x == int(x) else each for each, x in numbers.items()}
    return text.replace(dict.fromkeys(altered) | whole) if altered else text


def _is_rounded(written: str, number: Decimal) -> bool:
    """R leaves out only closing zeros. Excel rounds from 12 digits on, and others to six."""
    digits, length = len(number.as_tuple().digits), number.adjusted() + 1
    return digits < length and (digits > 4 or length > (11 if "E" in written else 15))
