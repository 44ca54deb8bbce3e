"""The index for a proportion, MUBP (Andridge, West, Little, Boonstra and Alvarado-Leiton, 2019).

The outcome is 1 where a latent normal u is above zero. The mixture gives u's mean and variance
among the non-participants, and so their share p0. With p the sample's share, g = `multiplier`
at the biserial correlation, and the proxy's mean m and variance v in the sample and the rest (0):

    p0 = Phi((Phi^-1(p) + g (m0 - m) / sqrt(v)) / sqrt(1 + g^2 (v0 / v - 1)))
    MUBP = (1 - f) (p - p0)
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from fullsample.methods.selection_bias.mixture import (
    IndexDraws,
    IndexEstimate,
    Phi,
    Sampler,
    redraw,
)
from fullsample.methods.selection_bias.moments import MixturePatterns
from fullsample.methods.selection_bias.proxy import ProbitProxy
from fullsample.stats.pattern_mixture import multiplier, share_of_the_rest
from fullsample.stats.types import Flags, Floats, Ints

_TINY = float(np.finfo(float).eps)


@dataclass(frozen=True)
class ProportionModel:
    proxy: ProbitProxy
    patterns: MixturePatterns
    correlation: float
    observed: float
    """The sample's share."""
    proxy_mean: float
    proxy_variance: float
    """In the sample, with divisor n. Both are of the out-of-fold proxy, if there is one."""

    def estimate(self, phi: Floats) -> IndexEstimate:
        fit, non_selected = self.proxy.fitted, self.patterns.non_selected
        mean = fit.proxy_mean + fit.slopes @ (non_selected.mean - self.patterns.selected.mean)
        shift = (mean - self.proxy_mean) / np.sqrt(self.proxy_variance)
        g = multiplier(phi, self.correlation)
        variance = 1 + g**2 * (non_selected.variance(fit.slopes) / self.proxy_variance - 1)
        rest = share_of_the_rest(self.observed, g, shift, np.maximum(variance, _TINY))
        mubp = (1 - self.patterns.share) * (self.observed - rest)
        degenerate = (variance <= 0) | (np.minimum(rest, 1 - rest) < 1e-6)
        return IndexEstimate({"MUBP": mubp}, self.observed - mubp, degenerate)

    def sampler(self, rng: Generator, draws: int) -> Sampler:
        """A draw of MUBP is the selected pattern's share less the mixture's."""
        draw_shares = self.share_sampler(rng, draws)

        def at(prior: Phi, rng: Generator) -> IndexDraws:
            phi = prior(rng, draws)
            probits, sizes, rejected, failed = draw_shares(phi, rng)
            shares = ndtr(probits)
            mubp = shares[0] - (sizes * shares).sum(axis=0)
            # The model's share of the sample misses the observed one unless the proxy is normal.
            centred = ndtr(probits + ndtri(self.observed) - np.median(probits[0]))
            return IndexDraws(phi, {"MUBP": mubp}, (sizes * centred).sum(axis=0), rejected, failed)

        return at

    def share_sampler(
        self, rng: Generator, draws: int
    ) -> Callable[[Floats, Generator], tuple[Floats, Floats, float, float]]:
        """A sampler of the probit of each pattern's share, and of its part of the population.

        Selection depends on w = (1 - phi) x + phi u, so x given w is alike in both patterns.
        So draw that regression among the selected, and invert it at the rest's mean and variance
        of x to get theirs of w, and so of u. A draw that leaves w a negative variance is redrawn.
        """
        selected, non_selected = self.patterns.selected, self.patterns.non_selected
        n, n0 = selected.size, non_selected.size
        fit = self.proxy.draw(rng, draws, selected)
        # The proxy x is rescaled to the variance of u. xx, xu and uu are sums of squares.
        uu, xx = (n - 1) * fit.variance, (n - 1) * selected.variance(fit.slopes)
        scale = np.sqrt(uu / xx * rng.f(n - 1, n - 1, draws))
        xx, xu = xx * scale**2, (n - 1) * np.vecdot(fit.slopes, fit.covariances) * scale
        xx0 = n0 * non_selected.variance(fit.slopes).clip(_TINY) * scale**2
        mean_x = fit.proxy_mean * scale
        mean_x0 = mean_x + fit.slopes @ (non_selected.mean - selected.mean) * scale
        part = rng.beta(n + 0.5, n * (1 / self.patterns.share - 1) + 0.5, draws)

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
