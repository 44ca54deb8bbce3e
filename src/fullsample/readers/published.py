"""Open a table of counts in the layouts that only statistical offices use."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.sources import Counts
from fullsample.readers import delimited, grid, limits
from fullsample.readers.formats import format_of, open_table, unquoted
from fullsample.readers.pc_axis import read_pc_axis
from fullsample.readers.table import Table, name_key
from fullsample.readers.text import TextFile
from fullsample.readers.unpivot import under_headings

_EUROSTAT = re.compile(r"(\w+(?:,\w+)*)\\\w+ *\t")
"""The first heading of a bulk file, such as `freq,age,sex,geo\\TIME_PERIOD`."""
_UNIT = r"(?i)^(persons?|people|personnes|number|nombre|anzahl|years|units?|[(\[]\pL{2,}[)\]]|-?)$"


def open_counts(source: Counts, wanted: Collection[str], name: str = "frame") -> Table:
    """The whole table, without its rows of units. `name` is what messages call a frame."""
    if source.sheets:
        table = _from_sheets(source, wanted)
    elif (special := _special(source)) is not None:
        table = special
    else:
        return _without_units(open_table(source.file, source, wanted, whole=True, name=name))
    table = replace(table, layout=source).delivered(len(table.rows))
    return under_headings(table, source) if source.headings else _without_units(table)


def cells_of(source: Counts) -> Table:
    """Every cell of a text file or of the declared sheet, with no row taken as the header."""
    path = source.file
    form = format_of(path) if isinstance(path, Path) else None
    if form not in ("text", "workbook"):
        raise InputError("headings is for a text file or a workbook. Take it out.")
    with unquoted(path.name, form):
        if form == "workbook":
            from fullsample.readers.workbook import read_sheet

            cells, sheet = read_sheet(path, source)
            table = Table(
                f"{path.name}, sheet '{sheet}'", source, [], cells, pl.Series(), sheet=sheet
            )
        else:
            text = "".join(TextFile(path, source, whole=True).blocks())
            top = "".join(f"{line}\n" for line in text.split("\n", limits.TITLE_ROWS)[:-1])
            mark = max(";\t|,", key=lambda each: _numbers(_split(top, each)))
            table = Table(path.name, source, [], _split(text, mark), pl.Series(), mark)
    limits.check_columns(table.name, table.cells.width)
    return replace(table, rows=pl.int_range(1, len(table.cells) + 1, eager=True))


def _split(text: str, separator: str) -> pl.DataFrame:
    return delimited.split(text, separator, None, last=True)[0].drop(delimited.WIDTH)


def _numbers(cells: pl.DataFrame) -> int:
    """How many cells hold a number and nothing else."""
    return sum(int(each.str.contains(r"^[\d., ]+$").sum()) for each in cells)


def _special(source: Counts) -> Table | None:
    path = source.file
    if source.headings:
        return _below_headings(cells_of(source), source)
    if not isinstance(path, Path) or source.fixed_width or format_of(path) != "text":
        return None
    with unquoted(path.name, "text"):
        blocks = TextFile(path, source, whole=True).blocks()
        top = next(blocks, "")
        if source.is_pc_axis:
            return read_pc_axis(path.name, top + "".join(blocks), source)
        if packed := _EUROSTAT.match(top):
            return _eurostat(path.name, top + "".join(blocks), packed[1].split(","), source)
    return None


def _eurostat(name: str, text: str, variables: list[str], source: Counts) -> Table:
    """The first column unpacked into its variables, and the counts without their flags."""
    cells = _split(text, "\t")
    header = [*variables, *(each.strip() for each in cells.row(0)[1:] if each)]
    first, *periods = cells.slice(1).get_columns()[: len(header) - len(variables) + 1]
    parts = first.str.split(",")
    columns = [parts.list.get(i, null_on_oob=True) for i in range(len(variables))]
    columns += [each.str.strip_chars().str.replace(r"(\d) +[a-z]+$", "${1}") for each in periods]
    frame = pl.DataFrame({str(i): each for i, each in enumerate(columns)})
    table = Table(name, source, header, frame, pl.int_range(2, len(frame) + 2, eager=True))
    problem = f"the first cell must hold {len(variables)} codes. Download the file again."
    table.refuse(variables[0], parts.list.len() != len(variables), problem)
    return table.where(first.is_not_null())


def _below_headings(table: Table, source: Counts) -> Table:
    """The rows under the last heading. A column's name is its headings, a line for each row.

    A blank heading is the one to its left, as merged cells leave it.
    """
    last, stub = max(source.headings), len(source.stub)
    if last >= len(table.cells) or stub >= table.cells.width:
        raise InputError(f"{table.name} has no counts under its headings. Check headings and stub.")
    body = table.cells.slice(last)
    rows = [
        pl.Series(table.cells.row(row - 1)[stub:], dtype=pl.String).str.strip_chars()
        for row in source.headings
    ]
    headed = {i for row in rows for i, text in enumerate(row) if text}
    used = [
        i
        for i, cells in enumerate(body.get_columns()[stub:])
        if i in headed or cells.str.contains(r"^[\d., ]*\d\s*$").any()
    ]
    rows = [row.replace("", None).fill_null(strategy="forward").fill_null("") for row in rows]
    header = [*source.stub, *("\n".join(" ".join(row[i].split()) for row in rows) for i in used)]
    kept = [body.to_series(i) for i in (*range(stub), *(stub + i for i in used))]
    cells = pl.DataFrame({str(i): x.str.strip_suffix(" 00:00:00") for i, x in enumerate(kept)})
    table = replace(table, header=header, cells=cells, rows=table.rows.slice(last))
    table = _without_units(grid.trimmed(table, []))
    # The stub's own names may have a row to themselves, just under the headings.
    blank = table.cells.select(pl.all_horizontal(pl.nth(range(stub, len(header))).is_null()))
    return table.where(~(blank.to_series() & (table.rows == last + 1)))


def _from_sheets(source: Counts, wanted: Collection[str]) -> Table:
    ((column, sheets),) = source.sheets.items()
    if not isinstance(source.file, Path) or format_of(source.file) != "workbook":
        raise InputError("sheets is for a workbook. Take it out.")
    tables = []
    for label, sheet in sheets.items():
        one = source.model_copy(update={"sheet": sheet, "sheets": {}})
        table = _special(one) or open_table(one.file, one, wanted, whole=True)
        named = [i for i, name in enumerate(table.header) if name]
        cells = pl.DataFrame({str(k): table.cells[str(i)] for k, i in enumerate(named)})
        table = replace(table, header=[table.header[i] for i in named], cells=cells)
        if table.has(column):
            raise table.fault(column, None, "sheets names a variable that the sheet has already.")
        tables.append(table.with_column(column, pl.repeat(label, len(cells), eager=True)))
        if [*map(name_key, tables[-1].header)] != [*map(name_key, tables[0].header)]:
            raise InputError(f"{table.name} has other columns than {tables[0].name}. Check sheets.")
    return replace(
        tables[0],
        name=source.file.name,
        cells=pl.concat(each.cells for each in tables),
        rows=pl.concat(each.rows for each in tables),
    )


def _without_units(table: Table) -> Table:
    """Drop ruled lines, and rows with no label that only name a unit, such as `Persons`."""
    if not (table.separator or table.sheet) or len(table.header) < 2:
        return table
    cells = table.cells.select(pl.all().fill_null("").str.strip_chars())
    ruled = pl.all_horizontal(pl.all().str.contains(r"^([-_=]{3,})?$"))
    unit = pl.all().str.contains(_UNIT)
    unlabelled = (pl.first() == "") & pl.all_horizontal(unit)
    return table.where(~cells.select(ruled | unlabelled).to_series())
