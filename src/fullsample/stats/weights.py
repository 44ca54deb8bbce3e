"""How evenly people contribute to a total."""

import numpy as np

from fullsample.stats.types import Floats, Ints


def kish(weight: Floats) -> float:
    """The effective sample size (sum w)^2 / sum w^2 of Kish (1965): the number of equally
    weighted people that would be as precise."""
    return float(weight.sum() ** 2 / (weight @ weight))


def dominance_by_group(contributions: Floats, group: Ints, groups: int) -> Floats:
    """By group, (largest + second largest) / total of the contributions' sizes; NaN for a total
    of zero. It is what the (2, k) dominance rule tests (Hundepool et al., 2012)."""
    size, first, second = np.abs(contributions), np.zeros(groups), np.zeros(groups)
    np.maximum.at(first, group, size)
    is_largest = size == first[group]
    np.maximum.at(second, group, size * ~is_largest)
    second = np.where(np.bincount(group, is_largest, groups) > 1, first, second)
    total = np.bincount(group, size, groups)
    return np.asarray((first + second) / np.where(total > 0, total, np.nan))


def dominance(contributions: Floats) -> float | None:
    """`dominance_by_group` for one group, with None for a total of zero."""
    [found] = dominance_by_group(contributions, np.zeros(len(contributions), np.intp), 1)
    return None if np.isnan(found) else float(found)
