"""The steps in which `method = "paper"` follows Gray et al. and the default does not."""

import numpy as np
from scipy import special

from fullsample.core.errors import InputError
from fullsample.core.labels import domain_name
from fullsample.methods.correction import matching
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.problem import Latent, Problem
from fullsample.stats import fits
from fullsample.stats.types import Flags, Floats, Ints

DONORS = 10


def round_and_borrow(wanted: Floats, grid: Grid, rng: np.random.Generator) -> Ints:
    """Round each cell at random, then pay each deficit from the nearest cells that have people."""
    codes = np.column_stack(list(grid.codes.values())) * 1.0
    centred = codes - np.average(codes, axis=0, weights=grid.population)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=grid.population))
    codes /= np.where(spread > 0, spread, 1)
    counts = np.floor(wanted + rng.random(wanted.shape)).astype(np.intp)
    for count in counts:
        for cell in rng.permutation(np.flatnonzero(count < 0)):
            distance = ((codes - codes[cell]) ** 2).sum(axis=1)
            near = np.argsort(distance + 1e-9 * rng.random(len(count)))
            stock = np.maximum(count[near], 0)
            count[near] -= np.clip(-count[cell] - (np.cumsum(stock) - stock), 0, stock)
            count[cell] = 0
    return counts


def unskewing_shift(amounts: Floats) -> float:
    """The k, below every amount, for which log(amount - k) has no skewness."""
    low, high = -12.0, 12.0
    for _ in range(40):
        middle = (low + high) / 2
        z = np.log(amounts - amounts.min() + np.exp(middle))
        low, high = (low, middle) if ((z - z.mean()) ** 3).sum() > 0 else (middle, high)
    return float(amounts.min() - np.exp(middle))


def impute(problem: Problem, own_weight: Floats, rng: np.random.Generator) -> Latent:
    """Models within `within` by the last demographic, with the weight as a predictor too.

    Coefficients are drawn, and the ten nearest donors are equally likely.
    """
    grid, y = problem.grid, problem.y
    split = grid.demographics[-1:] if len(grid.demographics) > 1 else ()
    strata = grid.partition(grid.within + split)
    stratum, drinks = strata.group[problem.cell], y > 0
    drinkers = np.bincount(stratum[problem.pattern], drinks, len(strata.labels))
    if (drinkers < DONORS).any():
        raise InputError(
            f"'{problem.variable.name}': method = \"paper\" needs {DONORS} amounts above zero in "
            f"{domain_name(strata.labels[drinkers.argmin()])}. Use the recommended method."
        )
    problem = problem.reaching(stratum, drinks)
    z = np.log(np.where(drinks, y - unskewing_shift(y[drinks]), 1))
    columns = [c for c in grid.demographics + grid.outcomes if c not in split]
    blocks = [grid.indicators(column, omit=0)[problem.cell] for column in columns]
    predictors = np.column_stack([np.ones(len(stratum)), *blocks, own_weight])

    weight = problem.weight * problem.known
    asked, mass, stock = (problem.totals(v) for v in (weight, weight * drinks, drinks * 1.0))
    first, second = (problem.totals(weight * drinks * z**power) for power in (1, 2))
    log_odds, fitted, drawn = (np.empty(mass.shape) for _ in range(3))
    for each in range(len(strata.labels)):
        here = stratum == each
        x = predictors[here]
        x = x[:, fits.independent(fits.cross_products(x, mass[:, here].sum(axis=0)))]
        log_odds[:, here] = _status(x, mass[:, here], asked[:, here], rng) @ x.T
        sums = mass[:, here], first[:, here], second[:, here], stock[:, here].sum(axis=1)
        estimate, draw = _amount(x, *sums, rng)
        fitted[:, here], drawn[:, here] = estimate @ x.T, draw @ x.T

    times, recipients = problem.resamples.times, problem.recipients
    pools = matching.pools(
        problem.pattern, times, drinks * 1.0, stratum, fitted, drawn, stock, DONORS
    )
    amounts = y[pools.donor[pools.pick(recipients, rng.random(len(recipients)))]]
    positive: Flags = rng.random(len(recipients)) < special.expit(log_odds).ravel()[recipients]
    return Latent(amounts[None], positive)


def _status(x: Floats, events: Floats, trials: Floats, rng: np.random.Generator) -> Floats:
    """Drawn logistic coefficients, kept finite by White, Daniel and Royston's pseudo-records."""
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
    return found.coefficients + _noise(found.information, rng)


def _amount(
    x: Floats, mass: Floats, first: Floats, second: Floats, people: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Fitted and drawn least-squares coefficients, from weighted sums of 1, z and z squared."""
    # A level that a resample lacks keeps a finite draw, near the reference level's.
    lacking = (mass @ np.abs(x) == 0)[:, None, :] * np.eye(x.shape[1])
    information = fits.cross_products(x, mass) + lacking + 1e-6 * np.eye(x.shape[1])
    estimate = np.linalg.solve(information, (first @ x)[..., None])[..., 0]
    residual = np.maximum(second.sum(axis=1) - np.vecdot(estimate, first @ x), 0)
    sigma = np.sqrt(residual / rng.chisquare(np.maximum(people - x.shape[1], 1)))
    return estimate, estimate + sigma[:, None] * _noise(information, rng)


def _noise(information: Floats, rng: np.random.Generator) -> Floats:
    root = np.linalg.cholesky(information).mT
    return np.asarray(np.linalg.solve(root, rng.standard_normal((*root.shape[:2], 1)))[..., 0])
