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
    *,
    penalty: Floats,
    scale: float,
) -> tuple[Floats, Floats]:
    """Draws of the coefficients, and the log posterior's slope at each.

    `rows` holds the design, y and the weights, and `scale` multiplies the log posterior. The chains
    are Metropolis-adjusted Langevin ones (Roberts and Tweedie, 1996), in units that make the
    normal form a standard normal. With L the log posterior and e standard normal, each proposes

        t' = t + h e + h^2 / 2 grad L(t)

    with h falling as the sixth root of the dimension (Roberts and Rosenthal, 1998). Unlike Gibbs
    sampling they mix no slower as the answer gets rarer.
    """
    root = np.linalg.cholesky(np.linalg.inv(fit.information * scale))
    design, y, weight = _thinned(rng, fit, *rows)
    mode, width = fit.coefficients, len(root)
    # Thinning must not move the mode.
    tilt = (weight * fits.probit(design @ mode, y)[1]) @ design - penalty * mode

    def at(t: Floats) -> tuple[Floats, Floats]:
        b = mode + t @ root.T
        loss, residual, _ = fits.probit(b @ design.T, y)
        slope = (residual * weight) @ design - penalty * b - tilt
        return -(loss @ weight + b**2 @ penalty / 2 + b @ tilt) * scale, slope * scale

    h, t = 1.2 / width ** (1 / 6), rng.standard_normal((_CHAINS, width))
    (log_density, slope), kept = at(t), []
    for _ in range(_BURN_IN + -(-draws // _CHAINS)):
        e = rng.standard_normal(t.shape)
        proposal = t + h * (e + h / 2 * slope @ root)
        new_log_density, new_slope = at(proposal)
        back = e + h / 2 * (slope + new_slope) @ root
        log_ratio = new_log_density - log_density + (e**2 - back**2).sum(axis=1) / 2
        accepted = log_ratio > -rng.exponential(size=_CHAINS)
        t[accepted], log_density[accepted], slope[accepted] = (
            proposal[accepted],
            new_log_density[accepted],
            new_slope[accepted],
        )
        kept.append((mode + t @ root.T, slope.copy()))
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
