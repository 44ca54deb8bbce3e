"""The steps in which `method = "paper"` follows Gray et al. (2020) and the default does not."""

import numpy as np
from scipy import special

from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.impute import LatentAnswers
from fullsample.methods.correction.models import ImputationData
from fullsample.stats import fits
from fullsample.stats.groupings import Grouping
from fullsample.stats.matching import donor_pools
from fullsample.stats.types import Floats, Ints

DONORS = 10


def round_and_borrow(inferred: Floats, grid: Grid, rng: np.random.Generator) -> Ints:
    """Round each cell at random, then pay each deficit from the nearest cells that have people."""
    codes = np.column_stack([factor.codes for factor in grid.factors.values()]) * 1.0
    centred = codes - np.average(codes, axis=0, weights=grid.population)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=grid.population))
    codes /= np.where(spread > 0, spread, 1)
    counts = np.floor(inferred + rng.random(inferred.shape)).astype(np.intp)
    for count in counts:
        for cell in rng.permutation(np.flatnonzero(count < 0)):
            distance = ((codes - codes[cell]) ** 2).sum(axis=1)
            near = np.argsort(distance + 1e-9 * rng.random(len(count)))
            spare = np.maximum(count[near], 0)
            count[near] -= np.clip(-count[cell] - (np.cumsum(spare) - spare), 0, spare)
            count[cell] = 0
    return counts


def unskewing_shift(amounts: Floats) -> float:
    """The k, below every amount, for which log(amount - k) has no skewness.

    It is sought from e^-12 to e^12 below the least amount, and is the nearer end if not there.
    """
    from scipy.optimize import brentq  # here, as it is slow to import and seldom needed

    def skewness(log_distance: float) -> float:
        z = np.log(amounts - amounts.min() + np.exp(log_distance))
        return float(((z - z.mean()) ** 3).sum())

    low, high = -12.0, 12.0
    if skewness(high) <= 0:
        root = high
    elif skewness(low) > 0:
        root = low
    else:
        root = brentq(skewness, low, high)
    return float(amounts.min() - np.exp(root))


def strata_and_predictors(grid: Grid) -> tuple[Grouping, Floats]:
    """The paper's strata, which are `within` by the last demographic; and cells by regressors."""
    split = grid.demographics[-1:] if len(grid.demographics) > 1 else ()
    columns = [c for c in grid.demographics + grid.outcomes if c not in split]
    return grid.grouping(grid.within + split), grid.model_columns(columns, "first")


def impute_as_published(
    data: ImputationData, predictors: Floats, rng: np.random.Generator
) -> LatentAnswers:
    """A two-part model with drawn coefficients, then matching on the shifted log of the amount.

    `predictors` are patterns by regressors. The ten nearest donors are equally likely, and give
    their own answers. Every stratum must have that many amounts above zero.
    """
    y, positive = data.y, data.y > 0
    data = data.covering(positive)
    z = np.log(np.where(positive, y - unskewing_shift(y[positive]), 1))
    weight = data.weight * data.answered
    asked, mass, donors = (data.totals(v) for v in (weight, weight * positive, positive * 1.0))
    first, second = (data.totals(weight * positive * z**power) for power in (1, 2))
    log_odds, fitted, drawn = (np.empty(mass.shape) for _ in range(3))
    for stratum in range(data.stratum.max() + 1):
        here = data.stratum == stratum
        x = predictors[here]
        x = x[:, fits.independent(fits.cross_products(x, mass[:, here].sum(axis=0)))]
        log_odds[:, here] = _draw_logistic(x, mass[:, here], asked[:, here], rng) @ x.T
        sums = mass[:, here], first[:, here], second[:, here], donors[:, here].sum(axis=1)
        estimate, draw = _draw_linear(x, *sums, rng)
        fitted[:, here], drawn[:, here] = estimate @ x.T, draw @ x.T

    pools = donor_pools(
        pattern=data.pattern,
        chance=positive * 1.0,
        times=data.resamples.times,
        donor_class=data.stratum,
        donor_prediction=fitted,
        prediction=drawn,
        donors=donors,
        size=DONORS,
    )
    recipients = data.recipients
    amounts = y[pools.donor[pools.pick(recipients, rng.random(len(recipients)))]]
    above_zero = rng.random(len(recipients)) < special.expit(log_odds).ravel()[recipients]
    return LatentAnswers(amounts[None], above_zero)


def _draw_logistic(x: Floats, events: Floats, trials: Floats, rng: np.random.Generator) -> Floats:
    """Coefficients drawn from N(b, information^-1).

    The pseudo-records of White, Daniel and Royston (2010) keep b finite under separation.
    """
    weight = trials.sum(axis=0)
    centre = np.average(x, axis=0, weights=weight)
    spread = np.sqrt(np.average((x - centre) ** 2, axis=0, weights=weight))
    pseudo = centre + np.vstack([np.diag(spread), -np.diag(spread)])
    extra = np.full((len(trials), len(pseudo)), 0.5)
    share = np.hstack([events / np.maximum(trials, 1e-300), extra])
    found = fits.fit(
        fits.logistic,
        np.vstack([x, pseudo]),
        share,
        np.hstack([trials, extra]),
        penalty=1e-6,
        tolerance=1e-3,
    )
    return found.coefficients + _normal_noise(found.information, rng)


def _draw_linear(
    x: Floats, mass: Floats, first: Floats, second: Floats, people: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Fitted and drawn least-squares coefficients, from weighted sums of 1, z and z squared.

    The draw is Rubin's (1987): sigma^2 = RSS / chi^2(n - p), then N(b, sigma^2 (X'WX)^-1).
    """
    # A level that a resample lacks keeps a finite draw, near the reference level's.
    lacking = (mass @ np.abs(x) == 0)[:, None, :] * np.eye(x.shape[1])
    information = fits.cross_products(x, mass) + lacking + 1e-6 * np.eye(x.shape[1])
    estimate = np.linalg.solve(information, (first @ x)[..., None])[..., 0]
    residual = np.maximum(second.sum(axis=1) - np.vecdot(estimate, first @ x), 0)
    sigma = np.sqrt(residual / rng.chisquare(np.maximum(people - x.shape[1], 1)))
    return estimate, estimate + sigma[:, None] * _normal_noise(information, rng)


def _normal_noise(information: Floats, rng: np.random.Generator) -> Floats:
    """One draw from N(0, information^-1) for each imputation."""
    root = np.linalg.cholesky(information).mT
    return np.asarray(np.linalg.solve(root, rng.standard_normal((*root.shape[:2], 1)))[..., 0])
