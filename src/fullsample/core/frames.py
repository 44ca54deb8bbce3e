"""Make a result table from rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

Row = dict[str, Any]
"""By column. Under `levels`, a row about a domain may hold that domain's labels."""


def frame(rows: Sequence[Row], schema: Mapping[str, type]) -> pl.DataFrame:
    """A figure that a row lacks, or that is NaN, is null.

    Each grouping gets a column of its own: `by_kind` for `kind`, if the table has that already.
    """
    columns = {name: [row.get(name) for row in rows] for name in schema}
    for name in (name for name, kind in schema.items() if kind is float):
        columns[name] = [None if v is None or v != v else float(v) for v in columns[name]]
    levels = [row.get("levels", {}) for row in rows]
    for grouping in dict.fromkeys(name for each in levels for name in each):
        name = grouping
        while name in columns:
            name = f"by_{name}"
        columns[name] = [each.get(grouping) for each in levels]
    return pl.DataFrame(columns, dict.fromkeys(columns, str) | dict(schema))
