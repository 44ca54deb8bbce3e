"""A wave's own margins, as the simulated population would have them published."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fullsample.core.margins import MarginTable
from fullsample.simulation import Universe


def simulated_margins(tables: Sequence[MarginTable], universe: Universe) -> list[dict[str, Any]]:
    """The [[margin]] sections, for a universe whose cells have all the tables' columns."""
    cells, count, found = universe.cells, universe.column("count"), []
    for table in tables:
        level = table.level_of(cells) + 1
        people = np.bincount(level, cells[count].to_numpy(), len(table.people) + 1)[1:]
        columns, where = [], {}
        for variable, column, places in zip(
            table.variables, table.columns, table.places, strict=True
        ):
            if variable in table.where:
                where[column] = sorted(places.keys() & set(cells[column]))
            if variable not in table.where or len(table.labels(variable)) > 1:
                columns.append(pl.Series(column, table.labels(variable))[table.codes(variable)])
        rows = pl.DataFrame([*columns, pl.Series(count, people)])
        found.append({"file": rows, "count": count, "where": where})
    return found
