"""Indices for a mean (Little, West, Boonstra and Hu, 2020).

With d the gap in the proxy between sample and population, in the sample's standard deviations:
SMUB = multiplier * d, MUB = SMUB * sd(y), and SMAB = SMUB - SMUB at phi = 0.
"""

from dataclasses import dataclass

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
from fullsample.methods.selection_bias.moments import Groups
from fullsample.methods.selection_bias.regression import Linear
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True)
class Mean:
    regression: Linear
    groups: Groups
    correlation: float

    def estimate(self, phi: Floats) -> Estimate:
        fit = self.regression.fitted
        gap = self.groups.proxy_gap(fit.slopes)
        smub = multiplier(phi, self.correlation) * gap
        mub = smub * np.sqrt(fit.variance)
        smab = (multiplier(phi, self.correlation) - self.correlation) * gap
        indices = {"SMUB": smub, "MUB": mub, "SMAB": smab}
        return Estimate(indices, fit.mean - mub, np.zeros(len(phi), bool))

    def sampler(self, rng: Generator, draws: int) -> Sampler:
        selected, others = self.groups.selected, self.groups.others
        n, n0, rest = selected.size, others.size, 1 - self.groups.share
        fit = self.regression.draw(rng, draws, selected)
        xx, xy = n * selected.variance(fit.slopes), n * fit.slopes @ fit.covariances

        def attempt(rows: Ints) -> tuple[Flags, tuple[Floats, ...]]:
            drawn = inverse_wishart(rng, n + 1, xx[rows], xy[rows], n * fit.variance)
            return drawn[1] > 0, drawn

        (var_x, slope, residual), rejected, accepted = redraw(attempt, draws)
        slope = np.abs(slope)  # Turns round a proxy that no try could correlate positively.
        sd_x, sd_y = np.sqrt(var_x), np.sqrt(residual + slope**2 * var_x)
        rho = slope * sd_x / sd_y
        noise_x = rng.normal(0, sd_x / np.sqrt(n))
        noise_y = rng.normal(slope * noise_x, np.sqrt(residual / n))
        var_x0 = (n0 - 1) * others.variance(fit.slopes).clip(0) / rng.chisquare(n0 - 1, draws)
        difference = rng.normal(fit.slopes @ (selected.mean - others.mean), np.sqrt(var_x0 / n0))
        gap = rest * (difference + noise_x) / sd_x

        def at(prior: Phi, rng: Generator) -> Draws:
            phi = prior(rng, draws)
            smab = (multiplier(phi, rho) - rho) * gap
            smub = smab + rho * gap - rest * noise_y / sd_y
            indices = {"SMUB": smub, "MUB": smub * sd_y, "SMAB": smab}
            return Draws(phi, indices, fit.mean - smub * sd_y, rejected, 1 - accepted.mean())

        return at
