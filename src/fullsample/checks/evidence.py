"""What a check hands to its expectation."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fullsample.stats.types import Floats

FEW = 10
"""No text names a label or a cell on the word of fewer people than this."""


@dataclass(frozen=True, repr=False)
class Evidence:
    values: Floats
    """One aggregate for each thing checked, such as a cell or a column."""
    explain: Callable[[list[int]], str]
    """Says what is wrong, given the places of the values that broke the expectation."""
    remark: str = ""
    """Says what could not be checked."""

    @classmethod
    def each(cls, found: Iterable[tuple[float, str]], remark: str = "") -> "Evidence":
        """From values, each with the sentence to show if it breaks the expectation."""
        pairs = list(found)
        values = np.array([value for value, _ in pairs], float)
        return cls(values, lambda broken: " ".join(pairs[i][1] for i in broken), remark)


def listing(names: Iterable[str], most: int = 5) -> str:
    first = list(islice(names, most + 1))
    return "; ".join(first[:most]) + (" and others" if len(first) > most else "")


def place(levels: Mapping[str, str]) -> str:
    return ", ".join(f"{column}={label}" for column, label in levels.items()) or "everyone"
