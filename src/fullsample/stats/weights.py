"""How evenly people contribute to a total."""

import numpy as np

from fullsample.stats.types import Floats


def kish(weight: Floats) -> float:
    """The number of equally weighted people that would be as precise."""
    return float(weight.sum() ** 2 / (weight @ weight))


def dominance(contributions: Floats) -> float | None:
    """The share of the total that its two largest contributors make."""
    size = np.abs(contributions)
    return float(np.partition(size, -len(size[:2]))[-2:].sum() / size.sum()) if size.any() else None
