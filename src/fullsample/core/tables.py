"""Result tables: how the parts made by separate units of work become one set."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

Tables = dict[str, pl.DataFrame]


def merge(parts: Iterable[Mapping[str, pl.DataFrame]]) -> Tables:
    """Stack tables of the same name, in order. A column that a part lacks is null there."""
    stacks = defaultdict(list)
    for part in parts:
        for name, table in part.items():
            stacks[name].append(table)
    return {name: pl.concat(stack, how="diagonal_relaxed") for name, stack in stacks.items()}
