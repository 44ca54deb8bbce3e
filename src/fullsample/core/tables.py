"""Result tables: how the parts made by separate units of work become one set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

Tables = dict[str, pl.DataFrame]
_NOTES = {
    "method": pl.String,
    "subject": pl.String,
    "level": pl.String,
    "note": pl.String,
    "count": pl.Int64,
}


@dataclass(frozen=True)
class Note:  # TRANSITIONAL: use fullsample.core.notes
    """A fallback or a caveat in plain words. A warning says when not to trust a result.

    A number of people goes in `count`, never in the text, so that a release can withhold it.
    """

    subject: str
    text: str
    level: Literal["info", "warning"] = "info"
    count: int | None = None


def notes_table(method: str, notes: Iterable[Note]) -> Tables:
    rows = [(method, n.subject, n.level, n.text, n.count) for n in dict.fromkeys(notes)]
    return {"notes": pl.DataFrame(rows, schema=_NOTES, orient="row")}


def merge(parts: Iterable[Mapping[str, pl.DataFrame]]) -> Tables:
    """Stack tables of the same name, in order. A column that a part lacks is null there."""
    stacks = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            stacks[name].append(table)
    return {name: pl.concat(stack, how="diagonal_relaxed") for name, stack in stacks.items()}
