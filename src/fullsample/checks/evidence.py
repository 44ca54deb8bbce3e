"""What a statistical check hands to its expectation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from fullsample.core.text import first_few
from fullsample.stats.types import Floats

FEW = 10
"""No text names a label or a cell on the word of fewer people than this."""

Explain = Callable[[list[int]], str]
"""Says what is wrong, given the places of what broke an expectation."""


@dataclass(frozen=True, repr=False)
class Evidence:
    values: Floats
    """One aggregate for each thing checked, such as a cell or a column."""
    explain: Explain
    remark: str = ""
    """Says what could not be checked."""

    @classmethod
    def each(cls, found: Iterable[tuple[float, str]], remark: str = "") -> "Evidence":
        """From values, each with the sentence to show if it breaks the expectation."""
        pairs = list(found)
        values = np.array([value for value, _ in pairs], float)
        return cls(values, lambda broken: " ".join(pairs[i][1] for i in broken), remark)


def some_of(names: Iterable[str], most: int = 5) -> str:
    """The first few, without a count of the rest, which might be small."""
    return first_few(iter(names), most, separator="; ")
