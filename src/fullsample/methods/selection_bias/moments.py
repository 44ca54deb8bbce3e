"""Means and covariances of the auxiliaries: all that the indices need to know of a group."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtr

from fullsample.stats.fits import cross_products, independent
from fullsample.stats.types import Flags, Floats


@dataclass(frozen=True)
class WeightedMoments:
    """The weighted means and covariances of some columns, in one group of people."""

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
class MixturePatterns:
    """The auxiliaries' moments in the mixture's two patterns."""

    selected: WeightedMoments
    non_selected: WeightedMoments
    share: float
    """f, the selected people's share of the population."""

    @property
    def difference(self) -> Floats:
        """The sample's means less the whole population's."""
        return (1 - self.share) * (self.selected.mean - self.non_selected.mean)

    def standardised_difference(self, slopes: Floats) -> float:
        """d: the difference in a proxy, in the sample's standard deviations of it."""
        return float(slopes @ self.difference / np.sqrt(self.selected.variance(slopes)))


def split(
    sample: WeightedMoments, population: WeightedMoments, *, benchmark_size: float = np.inf
) -> MixturePatterns:
    """Take the sample out of the whole population.

    With n of N selected, f = n / N, and D = (population mean - sample mean) / (1 - f), the rest
    have mean (sample mean + D). The total sum of squares splits as in an analysis of variance:

        (N - 1) S = (n - 1) S_selected + (N - n - 1) S_rest + n (1 - f) D D'

    `benchmark_size` is the effective size of the survey, if any, that measured the population.
    Its error makes the rest worth fewer people.
    """
    n, total = sample.size, population.size
    rest, share = total - n, n / total
    difference = (population.mean - sample.mean) / (1 - share)
    squares = (total - 1) * population.covariance - (n - 1) * sample.covariance
    squares -= n * (1 - share) * np.outer(difference, difference)
    size = 1 / (1 / rest + 1 / (benchmark_size * (1 - share) ** 2))
    return MixturePatterns(
        sample, WeightedMoments(size, sample.mean + difference, squares / (rest - 1)), share
    )


def means_forced_to_match(
    sample: WeightedMoments, population: WeightedMoments, columns: Flags, *, level: float
) -> bool:
    """Whether these columns' means agree more closely than chance allows, as after calibration.

    In a random sample, their difference D has D' S^-1 D / (1/n - 1/N) chi-squared on as many
    degrees of freedom as columns. This tests its lower tail against `level`.
    """
    columns = columns.copy()
    columns[columns] = independent(sample.select(columns).covariance)
    if not columns.any() or population.size <= sample.size:
        return False
    difference = (sample.mean - population.mean)[columns]
    distance = difference @ sample.select(columns).precision @ difference
    return bool(chdtr(columns.sum(), distance / (1 / sample.size - 1 / population.size)) < level)


def unexplained_means(sample: WeightedMoments, population: WeightedMoments, kept: Flags) -> Flags:
    """The dropped columns whose population mean their regression on the `kept` ones misses.

    Dropping any other column is harmless.
    """
    basis, difference = sample.select(kept), population.mean - sample.mean
    correlation = basis.covariance / np.outer(basis.sd, basis.sd)
    solved = np.linalg.lstsq(correlation, difference[kept] / basis.sd)[0] / basis.sd
    implied = sample.covariance[:, kept] @ solved
    missed = np.abs(difference - implied) > 1e-6 * (sample.sd + population.sd)
    return np.asarray(~kept & missed)
