"""The recommended imputation under MAR, and under a selection model. Arrays in, arrays out.

- A binary or category answer is drawn from continuation-ratio logits (`impute_levels`).
- A continuous answer is a matched donor's, moved to the recipient's prediction.
- An amount has two parts (Duan et al., 1983): whether it is above zero, which is logistic, and its
  size if so, which is a matched donor's, rescaled to the recipient's prediction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from fullsample.methods.correction.models import ImputationData, Predictors, predict
from fullsample.stats import fits
from fullsample.stats.matching import (
    DonorPools,
    disjoint_pools,
    donor_pools,
    round_to_observed,
    tilt,
)
from fullsample.stats.types import Flags, Floats, Ints

POOL = 10
"""The donors that a pool must hold."""
TILTED_POOL = 50
"""The same under a selection model, which can only choose among the donors it is given."""


@dataclass(frozen=True)
class LatentAnswers:
    """Imputed answers before any delta is added, so that every scenario can share one draw."""

    value: Floats
    """Components by records: an amount or a value; or, for each level but the first, its log odds
    against the first plus logistic noise."""
    positive: Flags | None = None
    """Whether an amount is above zero. Every record has a value, even one imputed as zero."""

    def __getitem__(self, records: slice) -> "LatentAnswers":
        positive = None if self.positive is None else self.positive[records]
        return LatentAnswers(self.value[:, records], positive)

    @staticmethod
    def join(parts: Sequence["LatentAnswers"]) -> "LatentAnswers":
        flags = [part.positive for part in parts if part.positive is not None]
        values = np.hstack([part.value for part in parts])
        return LatentAnswers(values, np.hstack(flags) if flags else None)

    def answers(
        self, *, discrete: bool, delta: Floats | None = None, all_positive: bool = False
    ) -> Floats:
        """The answers once `delta` is added: the level with the largest log odds, the value
        itself, or for an amount max(value + delta, 0) where it is positive and 0 elsewhere."""
        value = self.value if delta is None else self.value + delta
        if discrete:
            answer, best = (value[0] > 0).astype(float), value[0]
            for level, odds in enumerate(value[1:], start=2):
                best = np.maximum(best, 0)
                answer, best = np.where(odds > best, level, answer), np.maximum(best, odds)
            return np.asarray(answer)
        if self.positive is None:
            return np.asarray(value[0])
        amount = value[0] if delta is None else np.maximum(value[0], 0, out=value[0])
        return np.asarray(amount if all_positive else amount * self.positive)


def impute_levels(
    data: ImputationData, predictors: Predictors, levels: int, rng: np.random.Generator
) -> LatentAnswers:
    """Continuation-ratio logits (Agresti, 2002): with h_k = P(y > k | y >= k), each logistic,

    P(y = k) = h_0 ... h_{k-1} (1 - h_k)
    """
    data, y = data.covering(data.answered), data.y
    reached, log_chances = np.zeros(1), []
    for level in range(levels - 1):
        beyond = predict(fits.logistic, data, predictors, y > level, data.answered & (y >= level))
        log_chances.append(reached + special.log_expit(-beyond).ravel())
        reached = reached + special.log_expit(beyond).ravel()
    log_odds = (np.array([*log_chances[1:], reached]) - log_chances[0]).astype(np.float32)
    # The level with the largest log chance plus Gumbel noise is a draw from those chances.
    waits = rng.standard_exponential((levels, len(data.recipients)), np.float32) + 1e-30
    return LatentAnswers(log_odds[:, data.recipients] + np.log(waits[0] / waits[1:]))


@dataclass(frozen=True, repr=False)
class DonorModel:
    """A fitted model of an amount or a continuous answer, and the donors that go with it."""

    data: ImputationData
    donors: Flags
    """By row."""
    donor_class: Ints
    """By pattern. Donors are of the recipient's class, where the resample has any."""
    prediction: Floats
    """Imputations by patterns: the mean, or for an amount the log of its mean above zero."""
    log_odds: Floats | None = None
    """For an amount, by slot: the log odds that it is above zero."""
    top_up: Floats | None = None
    """For an amount, by slot: see `top_up`."""


def linear_model(data: ImputationData, predictors: Predictors, donor_class: Ints) -> DonorModel:
    """E[y] = X b."""
    data = data.covering(data.answered)
    prediction = predict(fits.linear, data, predictors, data.y, data.answered)
    return DonorModel(data, data.answered, donor_class, prediction)


def two_part_model(data: ImputationData, predictors: Predictors, donor_class: Ints) -> DonorModel:
    """logit P(y > 0) = X a, and log E[y | y > 0] = X b.

    The donors are those above zero; or, in a stratum that has none, the zeros.
    """
    data, positive = data.covering(data.answered), data.y > 0
    log_odds = predict(fits.logistic, data, predictors, positive, data.answered)
    donors = positive | (strata_of_zeros(data)[data.stratum[data.pattern]] & data.answered)
    data = data.covering(donors)
    prediction = predict(fits.log_link, data, predictors, data.y, donors)
    factor = top_up(data, donors, donor_class, prediction)
    return DonorModel(data, donors, donor_class, prediction, log_odds.ravel(), factor.ravel())


def strata_of_zeros(data: ImputationData) -> Flags:
    """The strata in which no participant has an amount above zero."""
    return np.asarray(np.bincount(data.stratum[data.pattern], data.y > 0) == 0)


class MatchedAnswers(NamedTuple):
    draws: dict[str, LatentAnswers]
    """Under "MAR", and under each selection model."""
    without_donors: Ints
    """The donor classes that had no donor in some resample."""


def impute_by_matching(
    model: DonorModel,
    rng: np.random.Generator,
    *,
    inferred: float,
    log_odds_ratios: Mapping[str, float],
) -> MatchedAnswers:
    """Match each recipient with a donor, and rescale that donor's answer.

    `log_odds_ratios` are those of the selection models, by name. All draws share their random
    numbers. For `inferred`, see `donor_chances`.
    """
    recipients = model.data.recipients
    for_donor, for_zero = rng.random(len(recipients)), rng.random(len(recipients))

    def latent(values: Floats, extra_log_odds: Floats | float) -> LatentAnswers:
        if model.log_odds is None:
            return LatentAnswers(values[None])
        chance = special.expit(model.log_odds + extra_log_odds)[recipients]
        return LatentAnswers(values[None], for_zero < chance)

    pools, without_donors = _pools(model, POOL, inferred)
    picked = pools.pick(recipients, for_donor)
    draws = {"MAR": latent(rescaled_answers(model, pools, picked, recipients), 0)}
    if log_odds_ratios:
        wide, _ = _pools(model, TILTED_POOL, inferred)
        values, extra = tilted_answers(model, wide, list(log_odds_ratios.values()), for_donor)
        draws |= {name: latent(values[i], extra[i]) for i, name in enumerate(log_odds_ratios)}
    return MatchedAnswers(draws, without_donors)


def _pools(model: DonorModel, size: int, inferred: float) -> tuple[DonorPools, Ints]:
    """The pools, and the classes that lacked donors. Such a class's stratum becomes one class."""
    data, own, stratum = model.data, model.donor_class, model.data.stratum
    donors = data.totals(model.donors * 1.0)
    lacking = (donors @ _membership(own) == 0)[:, own]
    merged = (lacking @ (stratum[:, None] == np.arange(stratum.max() + 1)))[:, stratum]
    pools = donor_pools(
        pattern=data.pattern,
        chance=donor_chances(data, model.donors, size, inferred),
        times=data.resamples.times,
        donor_class=np.where(merged, own.max() + 1 + stratum, own),
        donor_prediction=model.prediction,
        prediction=model.prediction,
        donors=donors,
        size=size,
    )
    return pools, np.unique(own[lacking.any(axis=0)])


def _membership(donor_class: Ints) -> Floats:
    """Patterns by classes: 1 where the pattern is of the class."""
    return np.equal.outer(donor_class, np.arange(donor_class.max() + 1)).astype(float)


def rescaled_answers(
    model: DonorModel, pools: DonorPools, places: Ints | slice, slots: Ints
) -> Floats:
    """The answers of the donors at `places`, moved to the predictions of the recipients' `slots`.

    With d the recipient's linear predictor less the donor's, an answer y becomes y + d, and an
    amount y exp(d) times the top-up. One that was moved is rounded to an answer that was given.
    """
    y = model.data.y
    answers = y[pools.donor[places]]
    difference = model.prediction.ravel()[slots] - pools.prediction[places]
    moved = np.flatnonzero(difference)
    if model.top_up is None:
        rescaled = answers[moved] + difference[moved]
    else:
        rescaled = answers[moved] * np.exp(difference[moved]) * model.top_up[slots[moved]]
    answers[moved] = round_to_observed(rescaled, np.unique(y[model.donors]))
    return answers


def tilted_answers(
    model: DonorModel, pools: DonorPools, log_odds_ratios: Sequence[float], uniform: Floats
) -> tuple[Floats, Floats]:
    """Draws under selection models in which each unit of y multiplies the odds of taking part.

    By Bayes' rule, with g the log odds ratio, f(y | non-participant) is proportional to
    f(y | participant) exp(-g y). Returns models by recipients, the answers; and models by slots,
    log E[exp(-g y) | y > 0], which is what that adds to the log odds of an amount above zero.
    """
    recipients, count = model.data.recipients, len(log_odds_ratios)
    values, extra = np.empty((count, len(recipients))), np.zeros((count, model.prediction.size))
    for slots, own in disjoint_pools(pools, np.unique(recipients)):
        offered = rescaled_answers(model, own, slice(None), np.repeat(slots, own.stop - own.start))
        here = np.flatnonzero((slots[0] <= recipients) & (recipients <= slots[-1]))
        place = np.searchsorted(slots, recipients[here])
        for i, log_odds_ratio in enumerate(log_odds_ratios):
            tilted, extra[i, slots] = tilt(own, offered, -log_odds_ratio)
            values[i, here] = offered[tilted.pick(place, uniform[here])]
    return values, extra


def top_up(data: ImputationData, donors: Flags, donor_class: Ints, prediction: Floats) -> Floats:
    """Imputations by patterns: a factor, our own, that makes rescaled amounts right on average.

    With m the predicted mean, and weighted means over the donors of one class, it is

        sqrt((mean(y) / mean(m)) / mean(y / m))

    A large answer raises its own prediction, so in a thin class the mean ratio of answer to
    prediction falls short of the ratio of their means. The recipients' predictions run a little
    high for the same reason, so half of the shortfall, on the log scale, is what needs making up.
    """
    member, weight, mean = _membership(donor_class), data.weight * donors, np.exp(prediction)
    mass, total = data.totals(weight), data.totals(weight * data.y)
    short = ((total / mean) @ member) * ((mass * mean) @ member)
    factor = np.divide(
        (total @ member) * (mass @ member), short, out=np.ones_like(short), where=short > 0
    )
    return np.asarray(np.sqrt(factor) @ member.T)


def donor_chances(data: ImputationData, donors: Flags, size: int, inferred: float) -> Floats:
    """By row, the relative chance of being picked: the weight, to a power that is our own.

        w ^ (1 + 2 / (max(q, 1/4) max(n, size, 20)))

    n is the donors in the row's pattern, and q the share of the sample whose number was
    `inferred` from the participants', or 1 with a register. A weighted mean of n people leans
    towards their unweighted mean by about 1/n of the difference, and does so again in a resample.
    Over a hundred cells that adds up, and the power undoes it to first order. Where the counts
    are inferred the lean reaches the whole estimate, so the share q has to carry all the remedy.
    """
    pool = np.maximum(np.bincount(data.pattern, donors)[data.pattern], max(size, 20))
    return np.asarray(donors * data.weight ** (1 + 2 / max(inferred, 0.25) / pool))
