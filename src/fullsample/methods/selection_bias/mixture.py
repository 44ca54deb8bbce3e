"""What every index shares of the proxy pattern-mixture model (Andridge and Little, 2011).

The proxy x and the outcome y are bivariate normal in each of two patterns: the selected and the
rest. Selection depends on (1 - phi) x + phi y, with x rescaled to the variance of y. Given that
sum the patterns are alike, which identifies y's mean and variance among the rest.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fullsample.stats.types import Flags, Floats, Ints

Phi = Callable[[Generator, int], Floats]
"""Gives so many values of phi: draws from its prior, or one fixed value."""

_ROUNDS = 20


@dataclass(frozen=True)
class IndexDraws:
    """Posterior draws, along the first axis."""

    phi: Floats
    indices: dict[str, Floats]
    """By name. The first is the one to show."""
    adjusted: Floats
    """The population's mean, share or coefficients."""
    rejected: float = 0.0
    """The share of first tries that the model rules out."""
    failed: float = 0.0
    """The share for which no try succeeded."""


@dataclass(frozen=True)
class IndexEstimate:
    """The closed-form estimates, at several values of phi."""

    indices: dict[str, Floats]
    """By name, with phi along the first axis."""
    adjusted: Floats
    degenerate: Flags
    """Where the model gives the non-participants no variance, or a share of 0 or 1."""


Sampler = Callable[[Phi, Generator], IndexDraws]
"""Holds the draws that do not depend on phi, and draws the rest."""


def inverse_wishart(
    rng: Generator, df: float, xx: Floats, xy: Floats, yy: Floats
) -> tuple[Floats, Floats, Floats]:
    """One 2 x 2 draw for each matrix of sums of squares and products, in three independent parts:

    var(x) = xx / chi2(df - 1)
    var(y | x) = (yy - xy^2 / xx) / chi2(df)
    slope of y on x ~ N(xy / xx, var(y | x) / xx)

    Returns var(x), the slope and var(y | x).
    """
    var_x = xx / rng.chisquare(df - 1, len(xx))
    residual = np.maximum(yy - xy**2 / xx, 0) / rng.chisquare(df, len(xx))
    return var_x, rng.normal(xy / xx, np.sqrt(residual / xx)), residual


def redraw(
    attempt: Callable[[Ints], tuple[Flags, tuple[Floats, ...]]], draws: int
) -> tuple[tuple[Floats, ...], float, Flags]:
    """Rejection sampling that always ends.

    `attempt` tries the draws that it is given, and says which it accepts. Returns the last try of
    each draw, the share of first tries that were rejected, and which draws were accepted.
    """
    accepted, values = attempt(np.arange(draws))
    rejected = 1 - float(accepted.mean())
    for _ in range(_ROUNDS):
        if not len(again := np.flatnonzero(~accepted)):
            break
        accepted[again], fresh = attempt(again)
        for value, new in zip(values, fresh, strict=True):
            value[again] = new
    return values, rejected, accepted
