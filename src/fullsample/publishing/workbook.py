"""The accessible workbook: a cover, contents, notes, and sheets of marked-up tables.

It follows the UK Analysis Function's guidance on spreadsheets. No cell is merged, none in a table
is empty, and each sheet says at its top what it holds. Text is only ever written with
`write_string`, so it never becomes a formula, a link or a number.
"""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from io import BytesIO
from itertools import count
from typing import Any

from xlsxwriter import Workbook

from fullsample.core.sheets import Cell, Number, Sheet, SheetRow, SheetTable
from fullsample.core.view import CAUTION

_STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 16},
    "subtitle": {"bold": True, "font_size": 13, "valign": "bottom"},
    "heading": {"bold": True, "valign": "bottom", "top": 1, "bottom": 1, "bg_color": "#E8EEF4"},
    "wrap": {"text_wrap": True},
    "plain": {},
    "strong": {"bold": True},
    "faint": {"font_color": "#4F5B67", "italic": True},
    "left": {"align": "left"},
    "right": {"align": "right"},
    "rule": {"top": 1, "top_color": "#9AA5B0"},
    "link": {"underline": 1, "font_color": "#0645AD"},
}
_LONGEST_SHEET_NAME, _LONGEST_HEADING = 31, 240
_NARROWEST, _WIDEST = 9, 100
_LINE_HEIGHT = 16


def workbook(
    title: str,
    intro: Sequence[str],
    covers: Sequence[str],
    notes: Sequence[str],
    sheets: Sequence[Sheet],
) -> bytes:
    """`intro` and `covers` are for the cover."""
    numbered = [SheetRow([str(number), note]) for number, note in enumerate(notes, 1)]
    every = [Sheet("Notes", "Notes", [SheetTable("", ["Note", "Text"], numbered, 2)]), *sheets]
    plain = (re.sub(r"\W+", "_", each.name) for each in every)
    names = _distinct(["Cover", "Contents", *plain], _LONGEST_SHEET_NAME)[2:]
    every = [replace(each, name=name) for each, name in zip(every, names, strict=True)]
    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"title": title})
        pages = _Pages(book)
        pages.cover(title, {"Introductory information": intro, "Whom it covers": covers})
        pages.contents(every)
        for sheet in every:
            pages.add(sheet, with_markers=sheet is not every[0])
    return file.getvalue()


def _distinct(names: Iterable[str], longest: int) -> list[str]:
    """Excel refuses two sheets, or two of a table's headings, that differ only in case."""
    found: dict[str, str] = {}
    for name in names:
        tried = (name[:longest] if n == 1 else f"{name[: longest - 4]}_{n}" for n in count(1))
        free = next(each for each in tried if each.casefold() not in found)
        found[free.casefold()] = free
    return list(found.values())


def _widths(tables: Sequence[SheetTable]) -> list[float]:
    """Labels fit on one line where they can. A heading may wrap, but only between words."""
    widths: list[float] = [_NARROWEST] * max(len(table.head) for table in tables)
    for table in tables:
        for column, heading in enumerate(table.head):
            cells = {row.cells[column] for row in table.rows}
            texts = [*heading.split(), *(cell for cell in cells if isinstance(cell, str))]
            sizes = [
                len(f"{each.value:,.{each.decimals}f}") for each in cells if type(each) is Number
            ]
            longest = max([*map(len, texts), *sizes], default=0)
            widths[column] = min(max(widths[column], 1.1 * longest + 2), _WIDEST)
    return widths


def _height(cells: Sequence[Cell], widths: Sequence[float]) -> int:
    """A program that opens the file may not fit a row to its wrapped text."""
    sizes = zip(cells, widths, strict=False)
    lines = (math.ceil(1.05 * len(cell) / width) for cell, width in sizes if isinstance(cell, str))
    return min(_LINE_HEIGHT * max([1, *lines]) + 1, 400)


class _Pages:
    """Adds sheets to a workbook, in its styles."""

    def __init__(self, book: Workbook) -> None:
        self._book, self._tables = book, count(1)
        self._style = cache(self._new_style)

    def cover(self, title: str, parts: dict[str, Sequence[str]]) -> None:
        page, row = self._page("Cover", title), count(1)
        page.set_column(0, 0, _WIDEST)
        for heading, texts in parts.items():
            page.write_string(place := next(row), 0, heading, self._style("subtitle"))
            page.set_row(place, 34)
            for text in texts:
                page.write_string(place := next(row), 0, text, self._style("wrap"))
                page.set_row(place, _height([text], [_WIDEST]) + 4)

    def contents(self, sheets: Sequence[Sheet]) -> None:
        rows = [SheetRow([each.name, each.title]) for each in sheets]
        table = SheetTable("", ["Sheet name", "What it shows"], rows, 2)
        page = self.add(Sheet("Contents", "Table of contents", [table]), with_markers=False)
        for row, each in enumerate(sheets, 3):
            page.write_url(row, 0, f"internal:'{each.name}'!A1", self._style("link"), each.name)

    def add(self, sheet: Sheet, with_markers: bool) -> Any:
        page, widths = self._page(sheet.name, sheet.title), _widths(sheet.tables)
        guide = "This worksheet contains one table."
        if (size := len(sheet.tables)) > 1:
            guide = f"This worksheet contains {size} tables, with one blank row between them."
        lines = [guide + " The Notes sheet explains any marker." * with_markers, *sheet.lines]
        for row, text in enumerate(lines, 1):
            page.write_string(row, 0, text, self._style())
        for column, width in enumerate(widths):
            page.set_column(column, column, width)
        row, starts = len(lines) + 1, []
        for table in sheet.tables:
            if table.title:
                starts.append(row)
                page.write_string(row, 0, table.title, self._style("subtitle"))
                page.set_row(row, 30)
                row += 1
            self._table(page, row, table, widths)
            row += len(table.rows) + 2
        page.set_h_pagebreaks(starts[1:])
        return page

    def _table(self, page: Any, top: int, table: SheetTable, widths: Sequence[float]) -> None:
        head = _distinct(table.head, _LONGEST_HEADING)
        sides = ["left" if n < table.labels else "right" for n in range(len(head))]
        columns = [
            {"header": text, "header_format": self._style("heading", "wrap", side)}
            for text, side in zip(head, sides, strict=True)
        ]
        options = {"columns": columns, "autofilter": False, "style": None}
        options["name"] = f"table_{next(self._tables)}"
        page.add_table(top, 0, top + len(table.rows), len(head) - 1, options)
        page.set_row(top, _height(head, widths) + 4)
        for row, (cells, tone, starts_block) in enumerate(table.rows, top + 1):
            look = tone, "rule" if starts_block else "plain"
            for column, cell in enumerate(cells):
                if isinstance(cell, str):
                    page.write_string(row, column, cell, self._style(*look, "wrap", sides[column]))
                elif isinstance(cell, Number):
                    style = self._style(*look, decimals=cell.decimals, caution=cell.caution)
                    page.write_number(row, column, cell.value, style)
                else:
                    page.write_number(row, column, cell, self._style(*look))
            if (height := _height(cells[: table.labels], widths)) > 2 * _LINE_HEIGHT:
                page.set_row(row, height)

    def _page(self, name: str, title: str) -> Any:
        page = self._book.add_worksheet(name)
        page.hide_gridlines(2)
        page.set_landscape()
        page.set_paper(9)  # A4
        page.fit_to_pages(1, 0)
        page.set_footer("&L&A&RPage &P")
        page.write_string(0, 0, title, self._style("title"))
        page.set_row(0, 26)
        return page

    def _new_style(self, *names: str, decimals: int | None = None, caution: bool = False) -> Any:
        style: dict[str, object] = {"font_name": "Arial", "font_size": 12, "valign": "top"}
        for name in names:
            style |= _STYLES[name]
        if decimals is not None:
            digits = f"#,##0.{'0' * decimals}".rstrip(".")
            style["num_format"] = digits + f'" {CAUTION}"' * caution
        return self._book.add_format(style)
