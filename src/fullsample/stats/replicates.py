"""The variance from replicate weights, as R's `svrepdesign` computes it.

For an estimate t, and t_r the same estimate under the r-th replicate's weights:

    V(t) = scale * sum_r rscales_r * (t_r - c)(t_r - c)'

where c is the mean of the t_r, or with `mse` t itself.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np

from fullsample.stats.design import Design, RowsByUnit, summing
from fullsample.stats.types import Flags, Floats, Ints

_RANK_TOLERANCE = 1e-5
"""R's: a replicate adds to the rank if this much of its length is not explained by the others."""


@dataclass(frozen=True, repr=False)
class ReplicateDesign:
    """Rows that every replicate treats alike are, for the variance, one cluster.

    So the factors are held once for each cluster, and sorting or taking rows copies none of them.
    """

    psu: Ints
    """Each row's cluster: its row of `multipliers`."""
    multipliers: Floats
    """Clusters by replicates: the replicate's weight over the main weight."""
    scale: Floats
    """By replicate, R's `scale` times its `rscales`."""
    mse: bool = False

    @classmethod
    def of(cls, factors: Floats, scale: Floats | float, mse: bool = False) -> ReplicateDesign:
        """From rows by replicates, which are not copied."""
        return cls(np.arange(len(factors)), factors, np.full(factors.shape[1], scale, float), mse)

    def subset(self, kept: Flags | Ints) -> ReplicateDesign:
        """The design of these rows, in this order."""
        return replace(self, psu=self.psu[kept])

    def with_extra_stratum(self, rows: int) -> JoinedDesign:
        """With more rows at the end, which are a simple random sample of their own."""
        return JoinedDesign(self, Design(np.arange(rows), np.zeros(rows, np.intp)))

    @property
    def clusters(self) -> int:
        return len(self.multipliers)

    @property
    def factors(self) -> Floats:
        """Rows by replicates, C-contiguous. Usually a new copy: `totals` needs none, and
        `multipliers[psu[rows]]` gives a few rows'."""
        in_order = np.array_equal(self.psu, np.arange(len(self.multipliers)))
        return np.ascontiguousarray(self.multipliers if in_order else self.multipliers[self.psu])

    @cached_property
    def rows_by_cluster(self) -> RowsByUnit:
        return RowsByUnit.of(self.psu, len(self.multipliers))

    def inflation(self, rows: Flags | Ints | None = None) -> float:
        """1: whoever made the replicates has dealt with strata of one cluster."""
        return 1.0

    def totals(self, x: Floats, weight: Floats | None = None) -> Floats:
        """Totals of `weight * x`: first the full sample's, and then each replicate's."""
        return self.from_clusters(summing(self.psu, len(self.multipliers), weight) @ x)

    def from_clusters(self, totals: Floats) -> Floats:
        """`totals`, from a row of totals for each cluster. They may be a sparse matrix."""
        whole = np.asarray(totals.sum(axis=0))
        return np.concatenate([whole[None], (totals.T @ self.multipliers).T])

    def whole(self, totals: Floats) -> Floats:
        """The full sample's totals, from `totals`."""
        return np.asarray(totals[0])

    def ratio_root(self, residuals: Floats, denominators: Floats) -> Floats:
        """The `root` of ratios R = Y / X, from the `totals` of y - R x and of x. It is exact:
        a replicate's ratio, less R, is the one over the other."""
        return self.root(residuals / np.where(denominators > 0, denominators, np.nan))

    def root(self, totals: Floats, rows: Flags | None = None) -> Floats:
        """R, a row for each replicate, with R'R the covariance of these totals or estimates.

        Their first row is the full sample's. A replicate that gives a column no estimate is left
        out of that column, and the scale stays as it is.
        """
        matrix = totals.reshape(len(totals), -1)
        whole, each = matrix[0], matrix[1:]
        known = np.isfinite(each)
        counted = known & (self.scale > 0)[:, None]
        with np.errstate(invalid="ignore"):
            centre = whole if self.mse else each.sum(axis=0, where=counted) / counted.sum(axis=0)
            root = np.where(known, each - centre, 0) * np.sqrt(self.scale)[:, None]
        root[:, ~counted.any(axis=0)] = np.nan
        return root.reshape(len(each), *totals.shape[1:])

    def covariance_by_row(self, root: Floats) -> Floats:
        """C, from the `root` of some totals: z @ C is their covariance with the total of z."""
        return self._by_cluster(root)[self.psu]

    def variance(self, z: Floats, rows: Flags | None = None) -> Floats:
        """V of the total of each column of z, weight included."""
        root = self.root(self.totals(z))
        return np.asarray(np.einsum("i...,i...->...", root, root))

    def df(self, rows: Flags | Ints | None = None) -> int:
        """The rank of these rows' replicate weights less 1, as R's `degf`."""
        held = np.bincount(self.psu if rows is None else self.psu[rows], minlength=1).nonzero()[0]
        replicates = len(self.scale)
        few = held[:: max(len(held) // (3 * replicates), 1)]  # These nearly always settle it.
        rank = _rank(self.multipliers[few])
        if rank < replicates and len(few) < len(held):
            rank = _rank(self.multipliers[held])
        return max(rank - 1, 0)

    def resample(self, rng: np.random.Generator) -> Floats:
        """Each row's multiplier in one bootstrap: never negative, with mean 1.

        A normal combination of the replicates has just the design's covariance. Each cluster's is
        shifted and cut off at zero so as to keep its variance, which weakens the correlations
        between clusters by about a tenth.
        """
        spread, shift, mean = self._cut_off
        normal = self._by_cluster(rng.standard_normal(len(self.scale))) / spread
        return np.asarray(np.maximum(shift + normal, 0) / mean)[self.psu]

    def _by_cluster(self, root: Floats) -> Floats:
        scaled = (root.T * np.sqrt(self.scale)).T
        centres = np.multiply.outer(self._centre, scaled.sum(axis=0))
        return np.asarray(self.multipliers @ scaled - centres)

    @cached_property
    def _centre(self) -> Floats:
        counted = self.scale > 0
        if self.mse:
            return np.ones(len(self.multipliers))
        return np.asarray(self.multipliers @ (counted / counted.sum()))

    @cached_property
    def _cut_off(self) -> tuple[Floats, Floats, Floats]:
        """By cluster, the factors' spread, and the shift and mean of a cut-off normal as spread."""
        factors, centre = self.multipliers, self._centre
        squares = np.einsum("ir,ir,r->i", factors, factors, self.scale)
        variance = squares - centre * (2 * (factors @ self.scale) - centre * self.scale.sum())
        spread = np.sqrt(np.maximum(variance, 1e-12))
        steadiness, shifts, means = _cut_normals()
        ratio = 1 / spread
        shift, mean = (
            np.where(ratio < steadiness[-1], np.interp(ratio, steadiness, each), ratio)
            for each in (shifts, means)
        )
        return spread, shift, mean


@dataclass(frozen=True, repr=False)
class JoinedDesign:
    """Two independent samples, the rows of one after those of the other."""

    first: ReplicateDesign
    second: Design

    def totals(self, x: Floats, weight: Floats) -> Floats:
        """The `totals` of both, one above the other."""
        one, other = slice(len(self.first.psu)), slice(len(self.first.psu), None)
        parts = self.first.totals(x[one], weight[one]), self.second.totals(x[other], weight[other])
        return np.concatenate(parts)

    def root(self, totals: Floats, rows: Flags | None = None) -> Floats:
        one, other = np.split(totals, [1 + len(self.first.scale)])
        roots = [self.first.root(one), *([self.second.root(other)] if len(other) else [])]
        return np.concatenate(roots)


AnyDesign: TypeAlias = Design | ReplicateDesign
"""Either answers the same calls. What `totals` gives differs, but is linear in the rows' values,
and `whole` and `root` take it from either."""


def alike_rows(columns: Iterable[Floats]) -> tuple[Ints, Ints]:
    """A row of each set of equal rows, and each row's set, numbered by its values alone."""
    key = np.zeros(1, np.uint64)
    for column in columns:
        key = (key ^ (column + 0.0).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(32)
    _, first, number = np.unique(key, return_index=True, return_inverse=True)
    return first, number


def _rank(matrix: Floats) -> int:
    from scipy.linalg.lapack import dpstrf

    if not len(matrix):
        return 0
    products = matrix.T @ matrix
    length = np.sqrt(np.diag(products))
    length[length == 0] = 1
    return int(dpstrf(products / np.outer(length, length), tol=_RANK_TOLERANCE**2)[2])


@cache
def _cut_normals() -> tuple[Floats, Floats, Floats]:
    """For max(shift + Z, 0) over a grid of shifts: its mean over its spread, shift and mean."""
    from scipy.special import ndtr

    shift = np.linspace(-2, 6, 801)
    density = np.exp(-(shift**2) / 2) / np.sqrt(2 * np.pi)
    mean = shift * ndtr(shift) + density
    square = (shift**2 + 1) * ndtr(shift) + shift * density
    return mean / np.sqrt(square - mean**2), shift, mean
