"""The steps in which `method = "paper"` follows Gray et al. (2020) and the default does not."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from fullsample.core.errors import InputError
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.impute import LatentAnswers, recipient_slots
from fullsample.methods.correction.models import patterns
from fullsample.stats import fits
from fullsample.stats.design import summing
from fullsample.stats.groupings import Grouping
from fullsample.stats.matching import donor_pools
from fullsample.stats.types import Flags, Floats, Ints

DONORS = 10


@dataclass(frozen=True)
class Resamples:
    """How often each row was drawn in each imputation, laid out both ways for speed."""

    times: Floats
    """Imputations by rows."""
    transposed: Floats

    @classmethod
    def of(cls, times: Floats) -> Self:
        return cls(times, np.ascontiguousarray(times.T))

    def __len__(self) -> int:
        return len(self.times)

    def totals(self, group: Ints, groups: int, values: Floats) -> Floats:
        """Imputations by groups: the sum of the resampled rows' values."""
        return np.asarray(summing(group, groups, values) @ self.transposed).T

    def covering(self, group: Ints, groups: int, rows: Flags) -> Self:
        """Where a resample missed all of a group's `rows`, the sample's own rows stand in."""
        missed = self.totals(group, groups, rows * 1.0) == 0
        return self.of(self.times + (missed[:, group] & rows)) if missed.any() else self


@dataclass(frozen=True)
class ImputationData:
    """One variable's answers in one batch of resamples, and the values that are wanted.

    People with the same predictors form a pattern. Where only cells predict, it is the cell.
    """

    y: Floats
    """By participant's row, as are the next three: the answer, or zero."""
    answered: Flags
    weight: Floats
    pattern: Ints
    stratum: Ints
    """By pattern: the imputation stratum, which has models of its own."""
    resamples: Resamples
    recipients: Ints
    """For each value wanted, its slot: imputation * patterns + pattern."""

    def totals(self, values: Floats) -> Floats:
        """Imputations by patterns: the sum of the resampled rows' values."""
        return self.resamples.totals(self.pattern, len(self.stratum), values)

    def covering(self, rows: Flags) -> Self:
        """With some of these rows in every stratum of every resample."""
        strata = self.stratum[self.pattern], self.stratum.max() + 1
        return replace(self, resamples=self.resamples.covering(*strata, rows))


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


def published_data(
    sample: InvitedSample, variable: CorrectedVariable, times: Floats, counts: Ints
) -> tuple[ImputationData, Floats]:
    """What `impute_as_published` needs, for the non-participants that `counts` calls for and then
    the participants who did not answer. The weight is a predictor, and is 1 for the former."""
    rows, profiles, answered = len(sample.cell), sample.non_participants, variable.answered
    cell, weight = np.r_[sample.cell, profiles.cell], np.r_[sample.weight, profiles.weight]
    pattern, example = patterns(cell, [weight])
    strata, by_cell = strata_and_predictors(sample.grid)
    donors = np.bincount(strata.index[sample.cell], variable.values > 0, len(strata))
    if (donors < DONORS).any():
        raise InputError(
            f"'{variable.name}': method = \"paper\" needs {DONORS} amounts above zero in "
            f"{strata.domains[donors.argmin()].name}. Use the recommended method."
        )
    data = ImputationData(
        y=np.where(answered, variable.values, 0),
        answered=answered,
        weight=sample.weight,
        pattern=pattern[:rows],
        stratum=strata.index[cell[example]],
        resamples=Resamples.of(times),
        recipients=recipient_slots(pattern[rows:], counts, pattern[:rows][~answered], len(example)),
    )
    return data, np.column_stack([by_cell[cell[example]], weight[example]])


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
