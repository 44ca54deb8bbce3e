"""The index for regression coefficients, MUBNS (West, Little, Andridge and others, 2021).

The first columns are the model's predictors. The proxy x is the part of the outcome's regression
that the other columns make. MUBNS is the participants' coefficients less the non-participants'.
With b_x and b_x0 the coefficients of x on the predictors among the selected and the rest, and
g = `multiplier` at the partial correlation of x and y:

    MUBNS = g sd(y | predictors) / sd(x | predictors) (b_x - b_x0)

For a probit, y is the latent normal, and each pattern's coefficients are divided by its own
residual standard deviation before they are compared.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from fullsample.methods.selection_bias.mixture import (
    IndexDraws,
    IndexEstimate,
    Phi,
    Sampler,
    inverse_wishart,
    redraw,
)
from fullsample.methods.selection_bias.moments import MixturePatterns, WeightedMoments
from fullsample.methods.selection_bias.proxy import (
    LinearProxy,
    ProbitProxy,
    ProxyParameters,
    normal,
)
from fullsample.stats.pattern_mixture import multiplier
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True)
class RegressionOnPredictors:
    """A variable's regression on the predictors in one group."""

    coefficients: Floats
    """The intercept first."""
    residual: Floats
    """The residual variance."""

    @classmethod
    def of(
        cls, predictors: WeightedMoments, mean: Floats, covariances: Floats, variance: Floats
    ) -> Self:
        """From the variable's mean, covariances with the predictors and variance."""
        slopes = covariances @ predictors.precision
        intercept = np.asarray(mean - slopes @ predictors.mean)[..., None]
        residual = variance - np.vecdot(slopes, covariances)
        return cls(np.concatenate([intercept, slopes], axis=-1), residual)


@dataclass(frozen=True)
class PartialMoments:
    """The outcome and the proxy, given the predictors."""

    y: RegressionOnPredictors
    x: RegressionOnPredictors
    x0: RegressionOnPredictors
    """Among the non-participants."""
    covariance: Floats
    """Of the residuals of x and y, among the selected."""

    @classmethod
    def of(cls, fit: ProxyParameters, patterns: MixturePatterns, width: int) -> Self:
        """The first `width` columns are the predictors."""
        slopes = fit.slopes * (np.arange(fit.slopes.shape[-1]) >= width)
        predictors = slice(width)

        def proxy(group: WeightedMoments) -> RegressionOnPredictors:
            moments = slopes @ group.covariance[:, :width], group.variance(slopes)
            return RegressionOnPredictors.of(
                group.select(predictors), slopes @ group.mean, *moments
            )

        with_y, x = fit.covariances[..., :width], proxy(patterns.selected)
        y = RegressionOnPredictors.of(
            patterns.selected.select(predictors), fit.mean, with_y, fit.variance
        )
        covariance = np.vecdot(slopes, fit.covariances) - np.vecdot(x.coefficients[..., 1:], with_y)
        return cls(y, x, proxy(patterns.non_selected), covariance)

    @property
    def correlation(self) -> float:
        return float(self.covariance / np.sqrt(self.x.residual * self.y.residual))


@dataclass(frozen=True)
class CoefficientModel:
    proxy: LinearProxy | ProbitProxy
    patterns: MixturePatterns
    correlation: float
    observed: Floats
    """The sample's coefficients."""

    def estimate(self, phi: Floats) -> IndexEstimate:
        part = PartialMoments.of(self.proxy.fitted, self.patterns, len(self.observed) - 1)
        var_x, var_y = part.x.residual, part.y.residual
        rho = self.correlation * (1 - len(self.observed) / self.patterns.selected.size)
        ratio = multiplier(phi, rho) * np.sqrt(var_y / var_x)
        var_y0 = var_y + ratio**2 * (part.x0.residual - var_x)
        difference = ratio[:, None] * (part.x.coefficients - part.x0.coefficients)
        mubns = self._index(difference, part.y.coefficients, var_y, var_y0)
        adjusted = self.observed - (1 - self.patterns.share) * mubns
        return IndexEstimate({"MUBNS": mubns}, adjusted, var_y0 <= 0)

    def sampler(self, rng: Generator, draws: int) -> Sampler:
        """Draw the residual covariance of x and y given the q predictors, the rest's residual
        variance of x, and the three regressions' coefficients. A draw whose covariance for the
        rest is not positive definite is redrawn with its phi, and dropped if no try succeeds.
        """
        selected, non_selected, q = (
            self.patterns.selected,
            self.patterns.non_selected,
            len(self.observed) - 1,
        )
        n, n0, df = selected.size, non_selected.size, selected.size - q - 1
        part = PartialMoments.of(self.proxy.draw(rng, draws, selected), self.patterns, q)
        xx, xy = df * n / (n - q) * part.x.residual, df * part.covariance
        yy = np.broadcast_to(df * n / (n - q) * part.y.residual, draws)
        xx0 = (n0 - q - 1) * n0 / (n0 - q) * part.x0.residual.clip(0)
        unit_x, unit_y, unit_x0 = (
            _noise(rng, g, q, draws) for g in (selected, selected, non_selected)
        )

        def at(prior: Phi, rng: Generator) -> IndexDraws:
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
            adjusted = self.observed + own - own.mean(axis=0) - (1 - self.patterns.share) * mubns
            failed = 1 - float(kept.mean())
            return IndexDraws(phi[kept], {"MUBNS": mubns[kept]}, adjusted[kept], rejected, failed)

        return at

    def _index(self, difference: Floats, own: Floats, var_y: Floats, var_y0: Floats) -> Floats:
        """MUBNS, from y's `own` coefficients among the selected and their `difference`."""
        return self._scaled(own, var_y) - self._scaled(own - difference, var_y0)

    def _scaled(self, coefficients: Floats, residual: Floats) -> Floats:
        """A probit's coefficients are in residual standard deviations, so need a positive one."""
        if isinstance(self.proxy, LinearProxy):
            return coefficients
        return coefficients / np.sqrt(np.where(residual > 0, residual, np.nan))[..., None]


def _noise(rng: Generator, group: WeightedMoments, width: int, draws: int) -> Floats:
    """The error of a group's regression on the predictors, for a residual variance of one."""
    inverse = group.select(slice(width)).precision / (group.size - 1)
    slopes = normal(rng, inverse, draws)
    intercept = rng.normal(-slopes @ group.mean[:width], 1 / np.sqrt(group.size))
    return np.column_stack([intercept, slopes])
