"""Confidence intervals from an estimate, its standard error and degrees of freedom."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fullsample.stats.types import Floats


def interval(
    estimate: ArrayLike, se: ArrayLike, df: ArrayLike, share: bool = False
) -> tuple[Floats, Floats]:
    """95% limits from Student's t; NaN where df < 1.

    A share's limits are symmetric on the logit scale. One with no event or no non-event has none,
    and one outside 0 to 1 (a doubly robust estimate can be) gets the plain limits.
    """
    value, df = np.asarray(estimate, float), np.asarray(df, float)
    half = np.where(df >= 1, special.stdtrit(np.maximum(df, 1), 0.975), np.nan) * se
    if not share:
        return value - half, value + half
    with np.errstate(divide="ignore", invalid="ignore"):
        centre, spread = special.logit(value), half / (value * (1 - value))
        outside = (value < 0) | (value > 1)
        edge = np.where((value == 0) | (value == 1), np.nan, 0)
        lower = np.where(outside, value - half, special.expit(centre - spread)) + edge
        upper = np.where(outside, value + half, special.expit(centre + spread)) + edge
    return lower, upper
