"""The index for regression coefficients, MUBNS (West, Little, Andridge and others, 2021).

The first columns are the model's predictors. The proxy x is the part of the outcome's regression
that the other columns make. MUBNS is the participants' coefficients less the non-participants':
multiplier * sd(y | predictors) / sd(x | predictors) * the same difference for x.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from fullsample.methods.selection_bias.mixture import (
    Draws,
    Estimate,
    Phi,
    Sampler,
    inverse_wishart,
    multiplier,
    redraw,
)
from fullsample.methods.selection_bias.moments import Groups, Moments
from fullsample.methods.selection_bias.regression import Linear, Probit, Regression, normal
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True)
class Given:
    """A variable's regression on the predictors in one group."""

    coefficients: Floats
    """The intercept first."""
    residual: Floats
    """The residual variance."""

    @classmethod
    def of(cls, predictors: Moments, mean: Floats, covariances: Floats, variance: Floats) -> Self:
        slopes = covariances @ predictors.precision
        intercept = np.asarray(mean - slopes @ predictors.mean)[..., None]
        residual = variance - np.vecdot(slopes, covariances)
        return cls(np.concatenate([intercept, slopes], axis=-1), residual)


@dataclass(frozen=True)
class Partial:
    """The outcome and the proxy, given the predictors."""

    y: Given
    x: Given
    x0: Given
    """Among the non-participants."""
    covariance: Floats

    @classmethod
    def of(cls, fit: Regression, groups: Groups, width: int) -> Self:
        slopes = fit.slopes * (np.arange(fit.slopes.shape[-1]) >= width)
        predictors = slice(width)

        def proxy(group: Moments) -> Given:
            moments = slopes @ group.covariance[:, :width], group.variance(slopes)
            return Given.of(group.select(predictors), slopes @ group.mean, *moments)

        with_y, x = fit.covariances[..., :width], proxy(groups.selected)
        y = Given.of(groups.selected.select(predictors), fit.mean, with_y, fit.variance)
        covariance = np.vecdot(slopes, fit.covariances) - np.vecdot(x.coefficients[..., 1:], with_y)
        return cls(y, x, proxy(groups.others), covariance)

    @property
    def correlation(self) -> float:
        return float(self.covariance / np.sqrt(self.x.residual * self.y.residual))


@dataclass(frozen=True)
class Coefficients:
    regression: Linear | Probit
    groups: Groups
    correlation: float
    observed: Floats
    """The sample's coefficients."""

    def estimate(self, phi: Floats) -> Estimate:
        part = Partial.of(self.regression.fitted, self.groups, len(self.observed) - 1)
        var_x, var_y = part.x.residual, part.y.residual
        rho = self.correlation * (1 - len(self.observed) / self.groups.selected.size)
        ratio = multiplier(phi, rho) * np.sqrt(var_y / var_x)
        var_y0 = var_y + ratio**2 * (part.x0.residual - var_x)
        difference = ratio[:, None] * (part.x.coefficients - part.x0.coefficients)
        mubns = self._index(difference, part.y.coefficients, var_y, var_y0)
        adjusted = self.observed - (1 - self.groups.share) * mubns
        return Estimate({"MUBNS": mubns}, adjusted, var_y0 <= 0)

    def sampler(self, rng: Generator, draws: int) -> Sampler:
        selected, others, q = self.groups.selected, self.groups.others, len(self.observed) - 1
        n, n0, df = selected.size, others.size, selected.size - q - 1
        part = Partial.of(self.regression.draw(rng, draws, selected), self.groups, q)
        xx, xy = df * n / (n - q) * part.x.residual, df * part.covariance
        yy = np.broadcast_to(df * n / (n - q) * part.y.residual, draws)
        xx0 = (n0 - q - 1) * n0 / (n0 - q) * part.x0.residual.clip(0)
        unit_x, unit_y, unit_x0 = (_noise(rng, g, q, draws) for g in (selected, selected, others))

        def at(prior: Phi, rng: Generator) -> Draws:
            def attempt(rows: Ints) -> tuple[Flags, tuple[Floats, ...]]:
                var_x, slope, residual = inverse_wishart(rng, df, xx[rows], xy[rows], yy[rows])
                var_y, phi = residual + slope**2 * var_x, prior(rng, len(rows))
                var_x0 = xx0[rows] / rng.chisquare(n0 - q - 1, len(rows))
                unit = np.sqrt(var_y / var_x)
                ratio = multiplier(phi, slope / unit) * unit
                var_y0 = var_y + ratio**2 * (var_x0 - var_x)
                covariance0 = slope * var_x + ratio * (var_x0 - var_x)
                possible = (slope > 0) & (var_y0 * var_x0 > covariance0**2)
                return possible, (phi, var_x, slope, residual, var_y, var_x0, var_y0, ratio)

            drawn, rejected, kept = redraw(attempt, draws)
            phi, var_x, slope, residual, var_y, var_x0, var_y0, ratio = drawn
            noise_x = np.sqrt(var_x)[:, None] * unit_x
            y = part.y.coefficients + slope[:, None] * noise_x + np.sqrt(residual)[:, None] * unit_y
            x0 = part.x0.coefficients + np.sqrt(var_x0)[:, None] * unit_x0
            difference = ratio[:, None] * (part.x.coefficients + noise_x - x0)
            mubns = self._index(difference, y, var_y, var_y0)
            own = self._scaled(y, var_y)
            adjusted = self.observed + own - own.mean(axis=0) - (1 - self.groups.share) * mubns
            failed = 1 - float(kept.mean())
            return Draws(phi[kept], {"MUBNS": mubns[kept]}, adjusted[kept], rejected, failed)

        return at

    def _index(self, difference: Floats, own: Floats, var_y: Floats, var_y0: Floats) -> Floats:
        return self._scaled(own, var_y) - self._scaled(own - difference, var_y0)

    def _scaled(self, coefficients: Floats, residual: Floats) -> Floats:
        """A probit's coefficients are in residual standard deviations, so need a positive one."""
        if isinstance(self.regression, Linear):
            return coefficients
        return coefficients / np.sqrt(np.where(residual > 0, residual, np.nan))[..., None]


def _noise(rng: Generator, group: Moments, width: int, draws: int) -> Floats:
    """The error of a group's regression on the predictors, for a residual variance of one."""
    inverse = group.select(slice(width)).precision / (group.size - 1)
    slopes = normal(rng, inverse, draws)
    intercept = rng.normal(-slopes @ group.mean[:width], 1 / np.sqrt(group.size))
    return np.column_stack([intercept, slopes])
