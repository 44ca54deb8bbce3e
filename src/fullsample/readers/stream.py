"""Open a register as a DuckDB view. Parquet and CSV are never loaded whole."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fullsample.core.database import Database
from fullsample.core.errors import Faults
from fullsample.core.sources import Layout
from fullsample.readers.columns import read_column, value_labels
from fullsample.readers.dates import TIME, parse_dates
from fullsample.readers.formats import unquoted
from fullsample.readers.meaning import Recode
from fullsample.readers.rows import chosen
from fullsample.readers.table import Table, row_list
from fullsample.readers.views import open_view


@dataclass(frozen=True, repr=False)
class Scanned:
    table: Table
    """The file's header, notes and delivery."""
    unread: dict[str, int]
    """By alias, how many loose dates could not be read."""


def scan(
    db: Database,
    name: str,
    file: object,
    layout: Layout,
    columns: Mapping[str, str],
    *,
    dates: Collection[str] = (),
    loose_dates: Collection[str] = (),
    untrimmed: Collection[str] = (),
) -> Scanned:
    """Make the view `name`, with `columns` (alias: the wave file's name for the column).

    Columns are trimmed text, null where blank; stored integers stay integers. The aliases in
    `dates` and `loose_dates` are dates. One that cannot be read is a fault in the first, and null
    in the second; the result says how many there were. `untrimmed` text may be left as it is
    stored, which is quicker.

    Meanings, filters and dates are worked out on a column's distinct values, by the code that
    serves all other inputs, and joined back on.
    """
    source = f"{name}_file"
    with unquoted(file.name if isinstance(file, Path) else name, "table"):
        table = open_view(db, source, file, layout, list(columns.values()))
        filters = [
            (c, v, keeps)
            for keeps, by in enumerate((layout.drop, layout.keep))
            for c, v in by.items()
        ]
        faults = Faults()
        for column in (*columns.values(), *layout.declared_columns()):
            with faults.gather():
                table.place(column)
        faults.raise_any()
        types = db.types(source)

        def cell(column: str, date: bool = False) -> str:
            return _cell(f"c{table.place(column)}", types[f"c{table.place(column)}"], date)

        picks = {a: cell(c, a in (*dates, *loose_dates)) for a, c in columns.items()}
        for alias in untrimmed:
            bare = f"c{table.place(columns[alias])}"
            if types[bare] == "VARCHAR" and Recode(table, columns[alias]).is_plain:
                picks[alias] = bare
        looked_up = {
            alias: column
            for alias, column in columns.items()
            if not picks[alias].endswith("::DATE")
            and (alias in (*dates, *loose_dates) or not Recode(table, column).is_plain)
        }
        clauses = ["true"]
        for i, (column, wanted, keeps) in enumerate(filters):
            [(values, _)] = _distinct(db, source, "true", [cell(column)])
            kept = chosen(_alone(table, column, values), column, wanted, bool(keeps)) == bool(keeps)
            db.put(f"{name}_kept{i}", values.filter(kept).fill_null("").to_frame("raw"))
            clauses.append(f"coalesce({cell(column)}::VARCHAR, '') IN (FROM {name}_kept{i})")
        where = " AND ".join(clauses)

        unread = dict.fromkeys(loose_dates, 0)
        found = _distinct(db, source, where, [picks[alias] for alias in looked_up])
        for (alias, column), (values, rows) in zip(looked_up.items(), found, strict=True):
            with faults.gather():
                is_date = alias in (*dates, *loose_dates)
                meant, failed = _meant(_alone(table, column, values), column, is_date)
                if (count := int(rows.filter(failed).sum())) and alias in dates:
                    first = _records(db, source, where, picks[alias], values.filter(failed))
                    raise table.fault(
                        column,
                        None,
                        f"{count:,} rows hold no date that can be read: "
                        f"{row_list(pl.Series(first), count)}. Correct them, list them under "
                        "missing, or give date_format.",
                    )
                unread |= {alias: count} if alias in unread else {}
                db.put(f"{name}_{alias}_lookup", pl.DataFrame({"raw": values, "meant": meant}))
        faults.raise_any()
        db.rows(
            "readers/typed_view",
            name=name,
            source=source,
            cells=picks,
            looked_up=looked_up,
            where=where,
        )
    return Scanned(table, unread)


def _cell(column: str, stored: str, date: bool) -> str:
    if date and stored.startswith(("DATE", "TIMESTAMP")):
        return f"{column}::DATE"
    if stored.endswith(("INT", "INTEGER")):
        return column
    if stored.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
        return rf"nullif(regexp_replace({column}::VARCHAR, '\.0+$', ''), 'nan')"
    if stored == "BOOLEAN":
        return f"{column}::INTEGER"
    trimmed = f"trim({column}::VARCHAR)"
    return (
        f"nullif(regexp_replace({trimmed}, '{TIME}', ''), '')" if date else f"nullif({trimmed}, '')"
    )


def _distinct(
    db: Database, source: str, where: str, cells: list[str]
) -> list[tuple[pl.Series, pl.Series]]:
    """The distinct values of each expression and how many rows have them, in one pass."""
    if not cells:
        return []
    found = db.frame("readers/distinct_values", source=source, where=where, cells=cells)
    parts = (found.filter(pl.col(f"g{i}") == 0) for i in range(len(cells)))
    return [(part[f"v{i}"], part["n"]) for i, part in enumerate(parts)]


def _records(db: Database, source: str, where: str, cell: str, values: pl.Series) -> list[int]:
    """The numbers of the first few records that hold one of these values."""
    db.put("sought", values.to_frame("raw"))
    found = db.rows("readers/record_numbers", source=source, where=where, cell=cell)
    return [n for (n,) in found]


def _alone(table: Table, column: str, values: pl.Series) -> Table:
    """A table of one column's distinct values, which have no row numbers."""
    cells = values.alias(str(table.place(column))).to_frame()
    rows = pl.repeat(None, len(values), dtype=pl.Int64, eager=True)
    return Table(table.name, table.layout, table.header, cells, rows, codebooks=table.codebooks)


def _meant(table: Table, column: str, is_date: bool) -> tuple[pl.Series, pl.Series]:
    """What each value stands for, and which are dates that cannot be read."""
    meaning = Recode(table, column)
    category = meaning.rescales or meaning.book.names
    meant = read_column(table, column, "label" if category and not is_date else "id")
    if is_date:
        meant = meant.replace(["NA", "NULL", "."], None)
        dates = parse_dates(meant, table.layout, f"{table.name}, column '{column}'")
        return dates, dates.is_null() & meant.is_not_null()
    names = value_labels(table, column, meant)
    return meant.replace(names), pl.repeat(False, len(meant), eager=True)
