"""Tables as they are published: what a method hands to the release's workbook."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Number(NamedTuple):
    """A number, and how a sheet shows it."""

    value: float
    decimals: int = 0
    caution: bool = False
    """It is followed by the marker of low reliability."""


Cell = str | float | Number


class SheetRow(NamedTuple):
    cells: Sequence[Cell]
    tone: Literal["plain", "strong", "faint"] = "plain"
    starts_block: bool = False
    """It has a rule above it."""


@dataclass(frozen=True)
class SheetTable:
    title: str
    head: Sequence[str]
    rows: Sequence[SheetRow]
    labels: int = 1
    """How many of the first columns name the row."""


@dataclass(frozen=True)
class Sheet:
    name: str
    """For its tab."""
    title: str
    tables: Sequence[SheetTable]
    """One below another. A sheet's only table needs no title."""
    lines: Sequence[str] = ()
    """What a reader must know before the tables, such as who was asked."""


class Publication(NamedTuple):
    sheets: Sequence[Sheet] = ()
    notes: Sequence[str] = ()
    """For the workbook's sheet of notes."""
    in_place_of: Collection[str] = ()
    """The tables that then need no sheet of their own."""
