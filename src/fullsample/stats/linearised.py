"""Variances of estimates that are, to first order, totals over the participants."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import sparse

from fullsample.stats.design import Design
from fullsample.stats.types import Floats, Ints

PRIOR_DF = 20
"""The degrees of freedom that a variance function counts for, against a domain's own variance."""


class PatternTotals:
    """`Design.variance` of many totals sum_i a[pattern_i] z_i, without a column for each.

    With several `values` z, each has coefficients a of its own, and their totals are added.
    """

    def __init__(self, design: Design, pattern: Ints, patterns: int, *values: Floats) -> None:
        self._design, self._pattern, self._patterns = design, pattern, patterns
        self._values, stratum = values, design.stratum[design.psu]
        self.clustered = len(design.stratum) < len(pattern)
        if self.clustered:
            self._sums = self._summed(design.psu, len(design.stratum))
        else:
            self._sums = self._summed(stratum, len(design.size))
        pairs, scale = combinations_with_replacement(range(len(values)), 2), design.scale[stratum]
        self._products = {
            (j, k): np.bincount(pattern, scale * values[j] * values[k], patterns) * (1 + (j < k))
            for j, k in pairs
        }

    def _summed(self, unit: Ints, units: int) -> list[Floats | sparse.coo_array]:
        """For each value, its totals in units by patterns."""
        shape, pattern = (units, self._patterns), self._pattern
        if units * self._patterns > 4 * len(unit):
            return [sparse.coo_array((z, (unit, pattern)), shape) for z in self._values]
        key = unit * self._patterns + pattern
        return [np.bincount(key, z, units * self._patterns).reshape(shape) for z in self._values]

    def unclustered(self, *a: Floats) -> Floats:
        """The rows' sum of squares. Each of `a` is patterns by totals."""
        return np.asarray(sum(each @ (a[j] * a[k]) for (j, k), each in self._products.items()))

    def variance(self, *a: Floats) -> Floats:
        design = self._design
        totals = np.asarray(sum(sums @ each for sums, each in zip(self._sums, a, strict=True)))
        if self.clustered:
            return np.asarray((design.root(totals) ** 2).sum(axis=0))
        centred = self.unclustered(*a) - (design.scale * design.centring) @ totals**2
        return np.asarray(np.maximum(centred, 0) * design.inflation())


def variance_df(shares: Floats, squares: Floats, kurtosis: float) -> Floats:
    """The degrees of freedom of a sum of squared residuals whose expectations are q_i:

        nu = 2 (sum q)^2 / (sum q^2 (kurtosis - 1))

    `shares` is sum q and `squares` is sum q^2. A long tail leaves few, even in a large domain.
    """
    return np.asarray(2 * shares**2 / np.maximum(squares * max(kurtosis - 1, 2), 1e-300))


def shrunk_variance(own: Floats, df: Floats, smooth: Floats) -> Floats:
    """A domain's own variance, with `df` degrees of freedom, averaged with its smooth counterpart.

    A sample that misses a long tail has a low mean and a low variance together, so its own
    variance is smallest just when its error is large.
    """
    return np.asarray((df * own + PRIOR_DF * smooth) / (df + PRIOR_DF))
