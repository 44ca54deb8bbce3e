"""How evenly people contribute to a total."""

import numpy as np

from fullsample.stats.types import Floats, Ints


def kish(weight: Floats) -> float:
    """The effective sample size (sum w)^2 / sum w^2 of Kish (1965): the number of equally
    weighted people that would be as precise."""
    return float(weight.sum() ** 2 / (weight @ weight))


def two_largest(size: Floats, group: Ints, groups: int) -> Floats:
    """Two rows by group: its largest size and its second largest, or zero where there is none."""
    found = first, second = np.zeros((2, groups))
    np.maximum.at(first, group, size)
    is_largest = size == first[group]
    np.maximum.at(second, group, size * ~is_largest)
    second[:] = np.where(np.bincount(group, is_largest, groups) > 1, first, second)
    return found


def dominance_by_group(contributions: Floats, group: Ints, groups: int) -> Floats:
    """By group, (largest + second largest) / total of the contributions' sizes; NaN for a total
    of zero. It is what the (2, k) dominance rule tests (Hundepool et al., 2012)."""
    size = np.abs(contributions)
    total = np.bincount(group, size, groups)
    return np.asarray(two_largest(size, group, groups).sum(0) / np.where(total > 0, total, np.nan))


def dominance(contributions: Floats) -> float | None:
    """`dominance_by_group` for one group, with None for a total of zero."""
    [found] = dominance_by_group(contributions, np.zeros(len(contributions), np.intp), 1)
    return None if np.isnan(found) else float(found)
