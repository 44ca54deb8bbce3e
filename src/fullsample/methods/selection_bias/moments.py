"""Means and covariances of the auxiliaries: all that the indices need to know of a group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fullsample.stats.fits import cross_products
from fullsample.stats.types import Flags, Floats


@dataclass(frozen=True)
class Moments:
    size: float
    """The number of independent people that the moments are worth."""
    mean: Floats
    covariance: Floats
    """With divisor n - 1."""

    @classmethod
    def of(cls, x: Floats, weight: Floats, size: float) -> Self:
        share = weight / weight.sum()
        # Measured from the first row, a constant column has a variance of exactly zero.
        centred = x - x[0]
        offset = share @ centred
        centred -= offset
        return cls(size, x[0] + offset, cross_products(centred, share) * size / max(size - 1, 1))

    @property
    def sd(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())

    @cached_property
    def precision(self) -> Floats:
        """The covariance's inverse."""
        return np.asarray(np.linalg.inv(self.covariance), float)

    def possible(self) -> bool:
        """Whether no sum of the columns has a negative variance, rounding aside."""
        unit = np.sqrt(np.abs(self.covariance.diagonal()).clip(1e-12))
        return bool(
            np.linalg.eigvalsh(self.covariance / np.outer(unit, unit)).min(initial=0) > -0.01
        )

    def select(self, columns: Flags | slice) -> Self:
        covariance = self.covariance[columns][:, columns]
        return replace(self, mean=self.mean[columns], covariance=covariance)

    def combine(self, rows: Floats) -> Self:
        """The moments of weighted sums of the columns, one for each row of weights."""
        return replace(self, mean=rows @ self.mean, covariance=rows @ self.covariance @ rows.T)

    def variance(self, slopes: Floats) -> Floats:
        """The variance of a weighted sum of the columns, for each row of `slopes`."""
        return np.asarray(np.vecdot(slopes @ self.covariance, slopes))


@dataclass(frozen=True)
class Groups:
    """The two patterns of the mixture."""

    selected: Moments
    others: Moments
    share: float
    """The selected people's share of the population."""

    @property
    def gap(self) -> Floats:
        """The sample's means less the whole population's."""
        return (1 - self.share) * (self.selected.mean - self.others.mean)

    def proxy_gap(self, slopes: Floats) -> float:
        """The gap in a proxy, in the sample's standard deviations of it."""
        return float(slopes @ self.gap / np.sqrt(self.selected.variance(slopes)))

    def worth(self, size: float) -> Self:
        """The same groups, with a sample that is as precise as `size` independent people."""
        return replace(self, selected=replace(self.selected, size=size))


def split(sample: Moments, population: Moments, benchmark_size: float = np.inf) -> Groups:
    """Take the sample out of the whole population.

    `benchmark_size` is the effective size of the survey, if any, that measured the population.
    """
    n, total = sample.size, population.size
    rest, share = total - n, n / total
    difference = (population.mean - sample.mean) / (1 - share)
    squares = (total - 1) * population.covariance - (n - 1) * sample.covariance
    squares -= n * (1 - share) * np.outer(difference, difference)
    size = 1 / (1 / rest + 1 / (benchmark_size * (1 - share) ** 2))
    return Groups(sample, Moments(size, sample.mean + difference, squares / (rest - 1)), share)
