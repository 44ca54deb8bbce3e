"""The accessible workbook: a cover, contents, notes, and one marked-up table to a sheet.

No cell is merged or left empty, and each sheet says in its first two rows what it holds. Text is
only ever written with `write_string`, so it never becomes a formula, a link or a number.
"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from xlsxwriter import Workbook

from fullsample.core.view import MARKERS

Cells = Sequence[Sequence[str | float]]
"""A table's headings, then its rows."""

_STYLES: dict[str, dict[str, object]] = {
    "title": {"bold": True, "font_size": 16},
    "subtitle": {"bold": True, "font_size": 14},
    "line": {},
    "paragraph": {"text_wrap": True},
    "heading": {"bold": True, "text_wrap": True, "align": "left", "bottom": 1},
    "label": {"text_wrap": True, "align": "left"},
    "figure": {"text_wrap": True, "align": "right"},
    "link": {"text_wrap": True, "align": "left", "underline": 1, "font_color": "blue"},
}
_HEADINGS_ROW = 2
_LONGEST_SHEET_NAME = 31
_NARROWEST, _WIDEST = 14, 86
_ONE_TABLE = "This worksheet contains one table."


def workbook(
    title: str, intro: list[str], about: list[str], tables: Mapping[str, tuple[str, Cells]]
) -> bytes:
    """`tables` gives each sheet's title and cells. `about` also fills the sheet of notes."""
    notes: Cells = [["Note number", "Note text"], *enumerate(about, 1)]
    every = {"Notes": ("Notes", notes), **tables}
    sheets = {name[:_LONGEST_SHEET_NAME]: sheet for name, sheet in every.items()}
    with Workbook(file := BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"title": title})
        pages = _Pages(book)
        pages.cover(title, intro, about)
        pages.contents({name: heading for name, (heading, _) in sheets.items()})
        guide = f"{_ONE_TABLE} The Notes sheet explains any marker."
        for place, (name, (heading, cells)) in enumerate(sheets.items()):
            sheet = pages.table(name, f"table_{place}", heading, guide, cells)
            sheet.freeze_panes(_HEADINGS_ROW + 1, 0)
    return file.getvalue()


class _Pages:
    """Adds sheets to a workbook, in its styles."""

    def __init__(self, book: Workbook) -> None:
        font = {"font_name": "Arial", "font_size": 12}
        self._book = book
        self._styles = {name: book.add_format(font | style) for name, style in _STYLES.items()}

    def cover(self, title: str, intro: list[str], about: list[str]) -> None:
        lines = [(title, "title")]
        for heading, texts in (("Introductory information", intro), ("About these data", about)):
            lines += [(heading, "subtitle"), *((text, "paragraph") for text in texts)]
        self._sheet("Cover", lines).set_column(0, 0, _WIDEST)

    def contents(self, titles: Mapping[str, str]) -> None:
        cells: Cells = [["Sheet name", "Table description"], *titles.items()]
        sheet = self.table("Contents", "contents_table", "Table of contents", _ONE_TABLE, cells)
        for row, name in enumerate(titles, _HEADINGS_ROW + 1):
            sheet.write_url(row, 0, f"internal:'{name}'!A1", self._styles["link"], name)

    def table(self, name: str, table_name: str, title: str, guide: str, cells: Cells) -> Any:
        sheet, (head, *rows) = self._sheet(name, [(title, "title"), (guide, "line")]), cells
        columns = [{"header": str(each), "header_format": self._styles["heading"]} for each in head]
        options = {"name": table_name, "columns": columns, "autofilter": False, "style": None}
        sheet.add_table(_HEADINGS_ROW, 0, _HEADINGS_ROW + len(rows), len(head) - 1, options)
        for column, values in enumerate(zip(*cells, strict=True)):
            longest = max(len(value) for value in values if isinstance(value, str))
            sheet.set_column(column, column, min(max(1.2 * longest + 2, _NARROWEST), _WIDEST))
            for row, value in enumerate(values[1:], _HEADINGS_ROW + 1):
                if isinstance(value, str):
                    style = self._styles["figure" if value in MARKERS else "label"]
                    sheet.write_string(row, column, value, style)
                else:
                    sheet.write_number(row, column, value, self._styles["figure"])
        return sheet

    def _sheet(self, name: str, lines: Sequence[tuple[str, str]]) -> Any:
        """A new sheet that starts with these texts, each in its style."""
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        for row, (text, style) in enumerate(lines):
            sheet.write_string(row, 0, text, self._styles[style])
        return sheet
