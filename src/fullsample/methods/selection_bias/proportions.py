"""The index for a proportion, MUBP (Andridge, West, Little, Boonstra and Alvarado-Leiton, 2019).

The outcome is 1 where a latent normal u is above zero. The mixture gives u's mean and variance
among the non-participants, and so their share p0. MUBP = (1 - f) * (sample share - p0).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from fullsample.methods.selection_bias.mixture import (
    Draws,
    Estimate,
    Phi,
    Sampler,
    multiplier,
    redraw,
)
from fullsample.methods.selection_bias.moments import Groups
from fullsample.methods.selection_bias.regression import Probit
from fullsample.stats import fits
from fullsample.stats.types import Flags, Floats, Ints

LARGEST_BISERIAL = 0.99
_TINY = float(np.finfo(float).eps)


def biserial(x: Floats, y: Floats, weight: Floats) -> float:
    """The two-step estimate: the threshold from y's share, then the correlation by likelihood.

    In t = rho / sqrt(1 - rho^2) the predictor is threshold * sqrt(1 + t^2) + t * x. Gauss-Newton
    steps find the zero of the score, halving a bracket round it where they would leave that.
    """
    share = weight / weight.sum()
    x = x - share @ x
    x = x / np.sqrt(share @ x**2)
    threshold = ndtri(share @ y)
    high = LARGEST_BISERIAL / np.sqrt(1 - LARGEST_BISERIAL**2)
    low, t = -high, 0.0
    for _ in range(60):
        stretch = np.hypot(1, t)
        _, residual, curvature = fits.probit(threshold * stretch + t * x, y)
        slope = threshold * t / stretch + x
        score = share @ (residual * slope)
        low, high = (t, high) if score > 0 else (low, t)
        step = score / max(share @ (curvature * slope**2), _TINY)
        if abs(step) < 1e-7 or high - low < 1e-9:
            break
        t = t + step if low < t + step < high else (low + high) / 2
    return float(t / np.hypot(1, t))


@dataclass(frozen=True)
class Proportion:
    regression: Probit
    groups: Groups
    correlation: float
    observed: float
    """The sample's share."""
    proxy_mean: float
    proxy_variance: float
    """In the sample, with divisor n. Both are of the out-of-fold proxy, if there is one."""

    def estimate(self, phi: Floats) -> Estimate:
        fit, others = self.regression.fitted, self.groups.others
        mean = fit.proxy_mean + fit.slopes @ (others.mean - self.groups.selected.mean)
        shift = (mean - self.proxy_mean) / np.sqrt(self.proxy_variance)
        g = multiplier(phi, self.correlation)
        variance = 1 + g**2 * (others.variance(fit.slopes) / self.proxy_variance - 1)
        rest = ndtr((ndtri(self.observed) + g * shift) / np.sqrt(np.maximum(variance, _TINY)))
        mubp = (1 - self.groups.share) * (self.observed - rest)
        degenerate = (variance <= 0) | (np.minimum(rest, 1 - rest) < 1e-6)
        return Estimate({"MUBP": mubp}, self.observed - mubp, degenerate)

    def sampler(self, rng: Generator, draws: int) -> Sampler:
        patterns = self.patterns(rng, draws)

        def at(prior: Phi, rng: Generator) -> Draws:
            phi = prior(rng, draws)
            probits, sizes, rejected, failed = patterns(phi, rng)
            shares = ndtr(probits)
            mubp = shares[0] - (sizes * shares).sum(axis=0)
            # The model's share of the sample misses the observed one unless the proxy is normal.
            centred = ndtr(probits + ndtri(self.observed) - np.median(probits[0]))
            return Draws(phi, {"MUBP": mubp}, (sizes * centred).sum(axis=0), rejected, failed)

        return at

    def patterns(
        self, rng: Generator, draws: int
    ) -> Callable[[Floats, Generator], tuple[Floats, Floats, float, float]]:
        """A sampler of the probit of each pattern's share, and of its part of the population.

        Selection depends on w = (1 - phi) x + phi u, so x given w is alike in both patterns.
        """
        selected, others = self.groups.selected, self.groups.others
        n, n0 = selected.size, others.size
        fit = self.regression.draw(rng, draws, selected)
        # The proxy x is rescaled to the variance of u. xx, xu and uu are sums of squares.
        uu, xx = (n - 1) * fit.variance, (n - 1) * selected.variance(fit.slopes)
        scale = np.sqrt(uu / xx * rng.f(n - 1, n - 1, draws))
        xx, xu = xx * scale**2, (n - 1) * np.vecdot(fit.slopes, fit.covariances) * scale
        xx0 = n0 * others.variance(fit.slopes).clip(_TINY) * scale**2
        mean_x = fit.proxy_mean * scale
        mean_x0 = mean_x + fit.slopes @ (others.mean - selected.mean) * scale
        part = rng.beta(n + 0.5, n * (1 / self.groups.share - 1) + 0.5, draws)

        def at(phi: Floats, rng: Generator) -> tuple[Floats, Floats, float, float]:
            phi = np.maximum(phi, 1e-6)  # The formulas are continuous at zero, but 0 / 0 there.
            h = 1 - phi
            ww, xw = h**2 * xx + 2 * h * phi * xu + phi**2 * uu, h * xx + phi * xu
            unexplained = phi**2 * (xx * uu - xu**2) / ww

            def attempt(rows: Ints) -> tuple[Flags, tuple[Floats, ...]]:
                residual = unexplained[rows] / rng.chisquare(n - 2, len(rows))
                var_x0 = xx0[rows] / rng.chisquare(n0 - 1, len(rows))
                return var_x0 >= residual, (residual, var_x0)

            (residual, var_x0), rejected, accepted = redraw(attempt, draws)
            residual = np.minimum(residual, var_x0)
            mean_w, var_w = h * mean_x + phi * fit.mean, ww / rng.chisquare(n - 1, draws)
            slope = rng.normal(xw / ww, np.sqrt(residual / ww))
            level = rng.normal(mean_x - slope * mean_w, np.sqrt(residual / n))
            mean_w0 = (rng.normal(mean_x0, np.sqrt(var_x0 / n0)) - level) / slope
            means = np.stack([rng.normal(mean_w, np.sqrt(var_w / n)), mean_w0])
            variances = np.stack([var_w, (var_x0 - residual) / slope**2])
            spread = np.sqrt(variances * (1 - h * slope) ** 2 + h**2 * residual)
            probits = (means - h * (level + slope * means)) / np.maximum(spread, _TINY)
            return probits, np.stack([part, 1 - part]), rejected, 1 - float(accepted.mean())

        return at
