"""The recommended imputation: weighted models refitted to each resample, then matching.

Coefficients are not drawn, since the resample already carries their uncertainty.
"""

from collections.abc import Mapping

import numpy as np
from scipy import special

from fullsample.core.labels import domain_name
from fullsample.methods.correction import matching
from fullsample.methods.correction.predictors import Predictors
from fullsample.methods.correction.problem import Latent, Problem
from fullsample.stats import fits
from fullsample.stats.types import Flags, Floats, Ints

POOL = 10
TILTED_POOL = 50  # a tilt can only choose among the donors it is given
FURTHEST = 2.0  # the factor by which a predicted amount may lie beyond all the donors'
CERTAIN = 30.0  # log odds
# Prior precisions of the main effects and of the interactions.
PENALTIES: dict[fits.Family, tuple[float, float]] = {
    fits.logistic: (1 / 2.5**2, 1.0),
    fits.log_link: (0.1, 40.0),
    fits.linear: (0.1, 10.0),
}


def impute(
    problem: Problem, predictors: Predictors, rng: np.random.Generator, tilts: Mapping[str, float]
) -> dict[str, Latent]:
    """The draw under MAR, keyed "MAR", and one for each tilt (a log odds ratio of taking part)."""
    variable = problem.variable
    if variable.settings.discrete:
        return {"MAR": _levels(problem, predictors, rng)}
    recipients, y, donors = problem.recipients, problem.y, problem.known
    pick, status = rng.random(len(recipients)), rng.random(len(recipients))
    log_odds = None
    if variable.settings.kind == "amount":
        problem = problem.reaching(_strata(problem), donors)
        log_odds = _predict(fits.logistic, problem, predictors, y > 0, donors).ravel()
        donors = _drinkers(problem)
    problem = problem.reaching(_strata(problem), donors)
    if log_odds is None:
        prediction = _predict(fits.linear, problem, predictors, y, donors)
    else:
        prediction = _predict(fits.log_link, problem, predictors, y, donors)
        top_up = _top_up(problem, donors, prediction).ravel()
    observed = np.unique(y[donors])

    def donated(pools: matching.Pools, places: Ints | slice, wanted: Ints) -> Floats:
        """Donors' answers, moved by the gap between their predictions and the recipients'."""
        answers, gap = y[pools.donor[places]], prediction.ravel()[wanted] - pools.prediction[places]
        moved = np.flatnonzero(gap)
        gap, given = gap[moved], answers[moved]
        given = given + gap if log_odds is None else given * np.exp(gap) * top_up[wanted[moved]]
        answers[moved] = _heap(given, observed)
        return answers

    def latent(values: Floats, lift: Floats | float) -> Latent:
        if log_odds is None:
            return Latent(values[None])
        return Latent(values[None], status < special.expit(log_odds + lift)[recipients])

    pools = _pools(problem, donors, prediction, POOL)
    draws = {"MAR": latent(donated(pools, pools.pick(recipients, pick), recipients), 0)}
    if tilts:
        values, lifts = np.empty((len(tilts), len(pick))), np.zeros((len(tilts), prediction.size))
        wide = _pools(problem, donors, prediction, TILTED_POOL)
        for owners, pools in matching.separate(wide, np.unique(recipients)):
            offered = donated(pools, slice(None), np.repeat(owners, pools.stop - pools.start))
            here = np.flatnonzero((owners[0] <= recipients) & (recipients <= owners[-1]))
            own = np.searchsorted(owners, recipients[here])
            for i, log_ratio in enumerate(tilts.values()):
                tilted, lifts[i, owners] = matching.tilt(pools, offered, -log_ratio)
                values[i, here] = offered[tilted.pick(own, pick[here])]
        draws |= {name: latent(values[i], lifts[i]) for i, name in enumerate(tilts)}
    return draws


def _strata(problem: Problem) -> Ints:
    return problem.grid.partition(problem.grid.within).group[problem.cell]


def _drinkers(problem: Problem) -> Flags:
    """Those with an amount above zero; or, in a stratum that has none, the zeros."""
    stratum, positive = _strata(problem)[problem.pattern], problem.y > 0
    dry = np.bincount(stratum, positive) == 0
    if dry.any():
        problem.note("Where no participant has an amount above zero, none is imputed.")
    return np.asarray(positive | (dry[stratum] & problem.known))


def _predict(
    family: fits.Family, problem: Problem, predictors: Predictors, y: Floats | Flags, rows: Flags
) -> Floats:
    """The linear predictor, imputations by patterns, from one fit per stratum and imputation."""
    strata, weight = _strata(problem), problem.weight * rows
    mass, total = problem.totals(weight), problem.totals(weight * y)
    penalty = predictors.penalty(*PENALTIES[family])
    eta = np.zeros(mass.shape)
    for stratum in range(strata.max() + 1):
        here = strata == stratum
        seen = y[rows & here[problem.pattern]] * 1.0
        used = here & mass.any(axis=0)
        if not used.any() or seen.min() == seen.max():
            if family is fits.logistic and len(seen):
                eta[:, here] = CERTAIN if seen[0] else -CERTAIN
            continue
        # On these scales the penalties mean the same whatever the variable's units.
        centre = seen.mean() if family is fits.linear else 0
        unit = (
            seen.std() if family is fits.linear else seen.mean() if family is fits.log_link else 1
        )
        mean = (total[:, used] / np.maximum(mass[:, used], 1e-300) - centre) / unit
        columns = predictors.x[used].any(axis=0)
        x, ridge = predictors.x[used][:, columns], penalty[columns]
        start = None
        if len(mass) > 1:
            typical = (total[:, used].sum(axis=0) / mass[:, used].sum(axis=0) - centre) / unit
            start = _fit(family, x, typical, mass[:, used].mean(axis=0), ridge, None)
        coefficients = _fit(family, x, mean, mass[:, used], ridge, start).coefficients
        scale = unit if family is fits.linear else 1
        eta[:, here] = scale * coefficients @ predictors.x[here][:, columns].T
        if family is fits.log_link:
            eta[:, here] = _near_the_donors(eta[:, here], mass[:, here] > 0)
    return eta


def _near_the_donors(eta: Floats, donors: Flags) -> Floats:
    """A log link would carry an outlying predictor, such as a large income, to any answer."""
    low = eta.min(axis=1, keepdims=True, where=donors, initial=np.inf)
    high = eta.max(axis=1, keepdims=True, where=donors, initial=-np.inf)
    return np.clip(eta, low - np.log(FURTHEST), high + np.log(FURTHEST))


def _fit(
    family: fits.Family, x: Floats, y: Floats, weight: Floats, ridge: Floats, start: fits.Fit | None
) -> fits.Fit:
    # Newton's error is about the square of its last step, far below a resample's own noise.
    return fits.fit(family, x, y, weight, penalty=ridge, start=start, tolerance=0.1, exact=False)


def _top_up(problem: Problem, donors: Flags, prediction: Floats) -> Floats:
    """Imputations by patterns: the factor that makes rescaled answers right on average.

    A large answer raises its own prediction, so in a thin group the mean ratio of answer to
    prediction falls short of the ratio of their means. The recipients' predictions run a little
    high for the same reason, so half of the shortfall, on the log scale, is what needs making up.
    """
    kinds = problem.grid.partition(problem.grid.within + problem.grid.harm)
    member, weight, mean = kinds.member.T[problem.cell], problem.weight * donors, np.exp(prediction)
    mass, total = problem.totals(weight), problem.totals(weight * problem.y)
    short = ((total / mean) @ member) * ((mass * mean) @ member)
    factor = np.divide(
        (total @ member) * (mass @ member), short, out=np.ones_like(short), where=short > 0
    )
    return np.asarray(np.sqrt(factor) @ member.T)


def _pools(problem: Problem, donors: Flags, prediction: Floats, size: int) -> matching.Pools:
    """Donors share the recipient's stratum and, where the resample allows, their harm."""
    grid = problem.grid
    kinds = grid.partition(grid.within + grid.harm)
    kind, stratum = kinds.group[problem.cell], _strata(problem)
    stock = problem.totals(donors * 1.0)
    lacking = (stock @ kinds.member.T[problem.cell] == 0)[:, kind]
    for each in np.unique(kind[lacking.any(axis=0)]):
        problem.note(
            f"In some imputations {domain_name(kinds.labels[each])} had no donor, so donors with "
            f"any {grid.harm[0]} were used."
        )
    merged = (lacking @ (stratum[:, None] == np.arange(stratum.max() + 1)))[:, stratum]
    kind = np.where(merged, len(kinds.labels) + stratum, kind)
    chance, times = _chances(problem, donors, size), problem.resamples.times
    return matching.pools(problem.pattern, times, chance, kind, prediction, prediction, stock, size)


def _chances(problem: Problem, donors: Flags, size: int) -> Floats:
    """Donors are picked by weight, raised to a power a little above one.

    A weighted mean of n people leans towards their unweighted mean by about 1/n of the gap, and
    does so again in a resample. Over a hundred cells that adds up, and the power undoes it to
    first order. Where the counts are inferred the lean reaches the whole estimate, so the
    non-participants' share has to carry all of the remedy.
    """
    pool = np.maximum(np.bincount(problem.pattern, donors)[problem.pattern], max(size, 20))
    return np.asarray(donors * problem.weight ** (1 + 2 / max(problem.inferred, 0.25) / pool))


def _heap(values: Floats, answers: Floats) -> Floats:
    """Round to the nearest of the sorted `answers`, so that heaps at round numbers survive.

    Values beyond all the answers stay as they are.
    """
    nearest = answers[np.searchsorted((answers[1:] + answers[:-1]) / 2, values)]
    return np.where((values < answers[0]) | (values > answers[-1]), values, nearest)


def _levels(problem: Problem, predictors: Predictors, rng: np.random.Generator) -> Latent:
    """Continuation-ratio logits: the odds of going beyond each level, having reached it."""
    y, count = problem.y, problem.variable.shifted
    problem = problem.reaching(_strata(problem), problem.known)
    reached, log_chances = np.zeros(1), []
    for level in range(count):
        beyond = _predict(
            fits.logistic, problem, predictors, y > level, problem.known & (y >= level)
        )
        log_chances.append(reached + special.log_expit(-beyond).ravel())
        reached = reached + special.log_expit(beyond).ravel()
    log_odds = (np.array([*log_chances[1:], reached]) - log_chances[0]).astype(np.float32)
    # The level with the largest log chance plus Gumbel noise is a draw from those chances.
    waits = rng.standard_exponential((count + 1, len(problem.recipients)), np.float32) + 1e-30
    return Latent(log_odds[:, problem.recipients] + np.log(waits[0] / waits[1:]))
