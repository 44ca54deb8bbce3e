"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import find
from fullsample.core.settings import nearest
from fullsample.core.sources import Layout
from fullsample.core.text import first_few
from fullsample.readers import grid, limits
from fullsample.readers.table import Table, places_of, row_list

_FORMULA = re.compile(
    rb"<(?:\w+:)?c( [^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*<[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
"""A cell with a formula: its attributes, and its stored result."""


def read_workbook(path: Path, layout: Layout, wanted: Collection[str]) -> Table:
    """The declared sheet, or else the one whose header has the most of the wanted names."""
    book, names = open_book(path, layout)

    def load(sheet: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)

    texts = {sheet: _text(load(sheet, "string")) for sheet in names}
    heads = {sheet: text.head(limits.TITLE_ROWS).rows() for sheet, text in texts.items()}
    found = {sheet: grid.find_header(rows, wanted) for sheet, rows in heads.items()}
    sheet = max(names, key=lambda each: found[each][0])
    (score, _), at = found[sheet]
    if not score:
        raise grid.no_header(path.name, [row for rows in heads.values() for row in rows], wanted)
    if wanted and len(rivals := [each for each in names if found[each][0][0] == score]) > 1:
        raise InputError(
            f"{path.name}: sheets {first_few([repr(each) for each in rivals])} fit equally well. "
            f'Name one: sheet = "{sheet}".'
        )
    cells = _exact(texts[sheet], load(sheet, "float").to_polars()).slice(at + 1)
    header = [(cell or "").strip() for cell in heads[sheet][at]]
    rows = pl.int_range(at + 2, at + 2 + len(cells), eager=True)
    name = f"{path.name}, sheet '{sheet}'" if len(book.sheet_names) > 1 else path.name
    table = grid.trimmed(Table(name, layout, header, cells, rows, sheet=sheet), heads[sheet][:at])
    if formulas := _uncalculated(path, book.sheet_names.index(sheet)):
        used = places_of(header, None if getattr(layout, "across", None) else wanted)
        for place, column in enumerate(load(sheet, "string").available_columns()):
            blank = table.rows.is_in(formulas.get(column.absolute_index, []))
            if wanted and place in used and blank.any():
                raise InputError(
                    f"{name}, column '{header[place]}', {row_list(table.rows.filter(blank))}: a "
                    "formula has no stored result. Open the workbook in a spreadsheet program, "
                    "have it calculate, and save it."
                )
    return table


def read_sheet(path: Path, layout: Layout) -> tuple[pl.DataFrame, str]:
    """Every cell of the declared sheet or the only one, as text, and its name."""
    book, (name, *others) = open_book(path, layout)
    if others:
        raise InputError(f'{path.name} has several sheets. Name one: sheet = "{name}".')
    text, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        for dtype in ("string", "float")
    )
    columns = _exact(_text(text), numbers.to_polars()).get_columns()
    formulas = _uncalculated(path, book.sheet_names.index(name))
    for cells, column in zip(columns, text.available_columns(), strict=True):
        rows = formulas.get(column.absolute_index, ())
        cells.scatter([row - 1 for row in rows if row <= len(cells)], "#ERROR!")
    return pl.DataFrame(columns), name


def open_book(path: Path, layout: Layout) -> tuple[fastexcel.ExcelReader, list[str]]:
    """The workbook, and the sheets that the layout allows."""
    _check_size(path)
    data = path.read_bytes()
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise InputError(f"{path.name} is locked with a password. Save it without one.")
    book = fastexcel.read_excel(data)
    if layout.sheet is None:
        return book, book.sheet_names
    if (sheet := find(layout.sheet, book.sheet_names)) is None:
        hint = nearest(layout.sheet, book.sheet_names)
        raise InputError(f"{path.name} has no sheet '{layout.sheet}'. {hint}")
    return book, [sheet]


def number_cells(path: Path, table: Table, column: str) -> pl.Series:
    """Which of a column's cells the sheet stores as numbers, and not as text."""
    book = fastexcel.read_excel(path.read_bytes())
    sheet = book.load_sheet(table.sheet or 0, header_row=None, skip_rows=0, dtypes="boolean")
    return sheet.to_polars().to_series(table.place(column)).gather(table.rows - 1).is_not_null()


def _uncalculated(path: Path, sheet: int) -> dict[int, list[int]]:
    """By column, the rows of formulas that no program has worked out. The library has them blank.

    Some programs store 0 for every result instead, and ask for a calculation on opening.
    """
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        index = archive.read("xl/workbook.xml")
        key = re.findall(rb'<(?:\w+:)?sheet [^>]*?\w+:id=["\']([^"\']*)', index)[sheet].decode()
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        part = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        xml = archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
    found = _FORMULA.findall(xml) if re.search(rb"[<:]f[ >]", xml) else []
    zeros = b'fullCalcOnLoad="1"' in index and all(each[-1] in (b"", b"0") for each in found)
    rows = defaultdict(list)
    for tag, result in found:
        at = re.search(rb' r="([A-Z]+)(\d+)"', tag)
        if at and (zeros or (not result and b't="str"' not in tag)):
            rows[_column_number(at[1]) - 1].append(int(at[2]))
    return rows


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**i) for i, letter in enumerate(reversed(letters)))


def _text(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """The library leaves an error cell blank, which would pass a broken formula as no answer."""
    batch, failed = sheet.to_arrow_with_errors()
    columns = pl.DataFrame(batch).get_columns()
    rows = defaultdict(list)
    for error in failed.errors if failed else ():
        if "Error(NA)" not in error.detail:
            row, column = error.offset_position
            rows[column].append(row)
    for column, at in rows.items():
        columns[column].scatter(at, "#ERROR!")
    return pl.DataFrame(columns)


def _exact(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Every cell as text. The library's own text rounds numbers, so their digits are put back."""
    columns = {}
    for place, (shown, number) in enumerate(zip(text, numbers, strict=True)):
        rounded = (shown.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns[str(place)] = number.cast(pl.String).zip_with(rounded, shown)
    return pl.DataFrame(columns)


def _check_size(path: Path) -> None:
    """A sheet is unpacked into a full rectangle, so one stray far cell can fill the memory."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
            raise InputError(f"{path.name} is a zip archive, and no workbook. Unpack it.")
        limits.check_size(path.name, sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner and _column_number(corner[1]) * int(corner[2]) > limits.SHEET_CELLS:
                raise InputError(
                    f"{path.name}: a sheet reaches cell {(corner[1] + corner[2]).decode()}, "
                    f"past the limit of {limits.SHEET_CELLS:,} cells. Delete the unused rows "
                    "and columns, or save the table as CSV."
                )
