"""What a report is drawn from: settings and tables, never the input files."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from fullsample.settings.wave import Wave

Row = Mapping[str, Any]

MARKER = "[marker]"
"""The column that a release adds to each table. It holds one of `MARKERS`, or null."""
CONFIDENTIAL, TOO_FEW, CAUTION, NOT_APPLICABLE = "[c]", "[x]", "[u]", "[z]"
MARKERS = {
    CONFIDENTIAL: "Withheld to protect confidentiality. It does not mean zero, or even few.",
    TOO_FEW: "Withheld for low reliability: it rests on too few participants.",
    CAUTION: "Low reliability: it rests on few participants. Use it with caution.",
    NOT_APPLICABLE: "Not applicable.",
}


@dataclass(frozen=True, repr=False)
class View:
    wave: Wave
    tables: Mapping[str, pl.DataFrame]
    cleared: bool = False
    """In a release. Withheld figures are null and counts are rounded; tables and columns that no
    rule names are absent."""

    def rows(self, table: str, /, **equal: object) -> list[dict[str, Any]]:
        """The rows whose columns have these values. An absent table has none."""
        found = self.tables.get(table)
        if found is None or not set(equal) <= set(found.columns):
            return []
        for column, value in equal.items():
            found = found.filter(found[column].eq_missing(value))
        return found.to_dicts()


def withheld(row: Row) -> bool:
    return row.get(MARKER) in (CONFIDENTIAL, TOO_FEW)
