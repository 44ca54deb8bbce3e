"""The probit posterior where one answer is rare, and the normal form would miss its skew."""

import numpy as np
from numpy.random import Generator

from fullsample.stats import fits
from fullsample.stats.types import Floats

_CHAINS, _BURN_IN = 50, 25
_ROWS_PER_COLUMN = 200


def skewed_posterior(
    rng: Generator,
    draws: int,
    fit: fits.Fit,
    rows: tuple[Floats, Floats, Floats],
    penalty: Floats,
    scale: float,
) -> tuple[Floats, Floats]:
    """Draws of the coefficients, and the log posterior's slope at each.

    `rows` holds the design, y and the weights, and `scale` multiplies the log posterior. The chains
    are Metropolis-adjusted Langevin ones, in units that make the normal form a standard normal.
    Unlike Gibbs sampling they mix no slower as the answer gets rarer.
    """
    root = np.linalg.cholesky(np.linalg.inv(fit.information * scale))
    design, y, weight = _thinned(rng, fit, *rows)
    mode, width = fit.coefficients, len(root)
    # Thinning must not move the mode.
    tilt = (weight * fits.probit(design @ mode, y)[1]) @ design - penalty * mode

    def at(place: Floats) -> tuple[Floats, Floats]:
        b = mode + place @ root.T
        loss, residual, _ = fits.probit(b @ design.T, y)
        slope = (residual * weight) @ design - penalty * b - tilt
        return -(loss @ weight + b**2 @ penalty / 2 + b @ tilt) * scale, slope * scale

    stride, place = 1.2 / width ** (1 / 6), rng.standard_normal((_CHAINS, width))
    (height, slope), kept = at(place), []
    for _ in range(_BURN_IN + -(-draws // _CHAINS)):
        push = rng.standard_normal(place.shape)
        moved = place + stride * (push + stride / 2 * slope @ root)
        new_height, new_slope = at(moved)
        back = push + stride / 2 * (slope + new_slope) @ root
        gain = new_height - height + (push**2 - back**2).sum(axis=1) / 2
        taken = gain > -rng.exponential(size=_CHAINS)
        place[taken], height[taken], slope[taken] = (
            moved[taken],
            new_height[taken],
            new_slope[taken],
        )
        kept.append((mode + place @ root.T, slope.copy()))
    coefficients, slopes = np.concatenate(kept, axis=1)[:, -draws:]
    return coefficients, slopes


def _thinned(
    rng: Generator, fit: fits.Fit, design: Floats, y: Floats, weight: Floats
) -> tuple[Floats, Floats, Floats]:
    """Rows drawn by their leverage and weighted up, so that a large sample takes no longer."""
    if len(y) <= _ROWS_PER_COLUMN * design.shape[1]:
        return design, y, weight
    curvature = weight * fits.probit(fit.eta, y)[2]
    leverage = curvature * np.vecdot(design @ np.linalg.inv(fit.information), design)
    chance = np.minimum(_ROWS_PER_COLUMN * leverage + 50 / len(y), 1)
    rows = rng.random(len(y)) < chance
    return design[rows], y[rows], weight[rows] / chance[rows]
