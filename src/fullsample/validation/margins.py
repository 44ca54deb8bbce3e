"""A wave's own margins, as the simulated population would have them published."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from fullsample.core.margins import MarginTable
from fullsample.simulation import Universe


def simulated_margins(tables: Sequence[MarginTable], universe: Universe) -> list[dict[str, Any]]:
    """The [[margin]] sections. Variables that are not in the cells are added up, and a table
    whose `where` names one is left out."""
    cells, count, found = universe.cells, universe.column("count"), []
    for table in tables:
        places = dict(zip(table.columns, table.places, strict=True))
        known = [each for each in table.variables if each in places and each in cells.columns]
        if not set(table.where) <= set(known):
            continue
        rows, by = cells, [v for v in known if len(table.labels(v)) > 1 or v not in table.where]
        where = {v: [x for x in cells[v].unique().sort() if x in places[v]] for v in table.where}
        for variable in known:
            own = table.labels(variable)
            labels = {label: own[place] for label, place in places[variable].items()}
            rows = rows.with_columns(rows[variable].replace_strict(labels, default=None))
        rows = rows.drop_nulls(known)
        counts = rows.group_by(by).agg(pl.sum(count)).sort(by) if by else rows[[count]].sum()
        where = {v: table.labels(v) if v in by else labels for v, labels in where.items()}
        found.append({"file": counts, "count": count, "where": where})
    return found
