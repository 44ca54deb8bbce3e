"""A made-up country, shaped like Scotland in 2003. No real person's data is used.

The rates follow Tables 1 to 3 of Gray et al. Beside weekly `units` of alcohol, people have a binary
`smoker`, a category `health` and a continuous `wellbeing`, related to their cells and each other.
"""

from typing import Literal

import numpy as np
import polars as pl
from scipy.special import expit, logit

from fullsample.simulation.universe import Areas, Universe
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats, Ints

PAPER_INVITED = 9_855
SEXES = ("male", "female")
AGE_GROUPS = tuple(f"{age}-{age + 4}" for age in range(20, 65, 5))
HEALTH = ("good", "fair", "poor")
MNAR_SHIFTS = np.array([1, 23.1, 0.75, 1.17])
"""Units a week by which absent drinkers exceed those of their cell who take part: men without and
with harm, then women."""

_SHAPE = (2, 9, 5, 2, 2)  # sex, age group, deprivation (5 is the most deprived), harm, death
_RESPONSE, _CONSENT, _OFFSET = 0.60, 0.91, 1.9
_AGE_SHARE = np.array([10.4, 9.6, 11.9, 13.2, 12.9, 11.4, 10.8, 11.0, 8.8])
# By sex, then deprivation.
_SHARE = np.array([10.4, 10.0, 9.7, 9.6, 9.1, 10.5, 10.2, 10.0, 10.2, 10.1])
_HARM = np.array([1.9, 3.0, 4.3, 6.6, 11.4, 0.9, 1.4, 2.0, 2.8, 4.2]) / 100
_DEATH = np.array([2.5, 3.3, 4.4, 5.7, 8.3, 1.7, 2.2, 2.8, 3.5, 4.5]) / 100
_STRATA, _AREAS_DRAWN, _AREA_SIZE = 25, 12, 100


def made_up(
    size: int = 500_000,
    mechanism: Literal["mar", "mnar"] = "mar",
    clustered: bool = False,
    response: float = _RESPONSE,
    seed: int = 0,
) -> Universe:
    """Under `mar` response depends on the cell alone; under `mnar` it also falls with intake.

    `clustered` puts people in areas that share deprivation, habits and willingness to respond.
    A wave then takes 12 areas from each of 25 strata.
    """
    rng = stream(seed, "made-up population")
    group = rng.choice(10, size, p=_SHARE / _SHARE.sum())
    areas = None
    local: Floats = np.zeros((3, size))
    if clustered:
        group, areas, local = _settle(group, rng)
    sex, deprivation = np.divmod(group, 5)
    band = rng.choice(9, size, p=_AGE_SHARE / _AGE_SHARE.sum())
    hidden = rng.standard_normal(size)  # sets the sampling rate, and nudges intake
    units = _units(sex, band - 4, deprivation - 2, 0.08 * hidden + 0.2 * local[0], rng)
    dose = np.where(units > 0, np.log(units + _OFFSET), 2.0)  # abstainers include former drinkers
    risk = np.array([1.38, 0.66])[sex] * dose + 0.09 * band
    harm = rng.random(size) < with_rates(risk, group, _HARM)
    death = rng.random(size) < with_rates(0.4 * band + 1.8 * harm + 0.1 * dose, group, _DEATH)

    burden = 0.25 * (deprivation - 2) + 1.1 * harm + 0.7 * death + 0.3 * local[1]
    smoker = rng.random(size) < expit(-2.0 - 0.06 * (band - 4) + 0.35 * dose + burden)
    illness = 0.18 * (band - 4) + 0.5 * smoker + 1.2 * burden + rng.logistic(size=size)
    health = np.digitize(illness, [1.2, 2.8])
    wellbeing = 53 - sex - 2.5 * burden - 3 * health - 1.5 * smoker - 0.02 * units
    people = pl.DataFrame(
        {
            "sex": pl.Series(SEXES, dtype=pl.Enum(SEXES)).gather(sex),
            "age": 20 + 5 * band + rng.integers(0, 5, size),
            "age_group": pl.Series(AGE_GROUPS, dtype=pl.Enum(AGE_GROUPS)).gather(band),
            "deprivation": deprivation + 1,
            "harm": harm.astype(np.int64),
            "death": death.astype(np.int64),
            "units": units,
            "smoker": smoker.astype(np.int64),
            "health": pl.Series(HEALTH, dtype=pl.Enum(HEALTH)).gather(health),
            "wellbeing": np.round(wellbeing + 7 * rng.standard_normal(size), 1),
        }
    )
    cell = np.ravel_multi_index((sex, band, deprivation, harm, death), _SHAPE)
    rates = _cell_response(cell, response)
    respond = with_rates(0.3 * local[2], cell, rates) if clustered else rates[cell]
    if mechanism == "mnar":
        respond = _tilt(respond, cell, 2 * sex + harm, units)
    return Universe(
        people,
        demographics=("sex", "age_group", "deprivation"),
        outcomes=("harm", "death"),
        respond=respond,
        rate=np.exp(-0.4 * hidden),
        weighted_to=("sex", "age_group"),
        consent=_CONSENT,
        areas=areas,
        unanswered={"units": 16 / 5381},
        covariates=("age",),
    )


def _settle(group: Ints, rng: np.random.Generator) -> tuple[Ints, Areas, Floats]:
    """Put people of like deprivation together. Each area gets three effects of variance 1."""
    size = len(group)
    count = max(size // _AREA_SIZE // _STRATA, 1) * _STRATA
    rank = np.argsort(np.argsort(group % 5 + 0.6 * rng.standard_normal(size)))
    area = rng.permutation(count)[rank * count // size]
    order = np.argsort(area, kind="stable")
    stratum = np.arange(count) * _STRATA // count
    effects = rng.standard_normal((3, count))
    effects[:2] = 0.9 * effects[:2] + 0.436 * rng.standard_normal((2, _STRATA))[:, stratum]
    # Willingness must be unrelated to habits in this very population, or MAR would not hold.
    effects[2] -= np.linalg.lstsq(effects[:2].T, effects[2])[0] @ effects[:2]
    return group[order], Areas(area[order], stratum, _AREAS_DRAWN), effects[:, area[order]]


def _units(sex: Ints, age: Ints, poverty: Ints, nudge: Floats, rng: np.random.Generator) -> Floats:
    size = len(sex)
    drinks = rng.random(size) > expit(-2.68 + 0.4 * sex + 0.22 * poverty + 0.08 * age)
    centre = np.array([2.84, 2.205])[sex] - np.array([0.02, 0.06])[sex] * age
    centre += np.array([0.01, -0.06])[sex] * poverty + nudge
    amount = np.exp(centre + np.array([0.92, 0.88])[sex] * rng.standard_normal(size)) - _OFFSET
    amount = np.where(amount < 0.05, rng.uniform(0.05, 1, size), np.minimum(amount, 400))
    return np.asarray(np.round(amount * drinks, 2))


def _cell_response(cell: Ints, response: float) -> Floats:
    """Each cell's response rate: the paper's pattern, moved in log odds to average `response`."""
    sex, band, deprivation, harm, death = np.indices(_SHAPE).reshape(5, -1)
    rate = (1 + 0.12 * sex) * (1 + 0.04 * (band - 4)) * (1 - 0.012 * (deprivation - 2))
    rate *= np.array([0.59, 0.81])[sex] ** harm * np.array([0.80, 0.82])[sex] ** death
    rate *= _RESPONSE / rate[cell].mean()
    for _ in range(20):
        mean = np.average(rate, weights=np.bincount(cell, minlength=len(rate)))
        rate = expit(logit(rate) + logit(response) - logit(mean))
    return np.asarray(rate)


def _tilt(respond: Floats, cell: Ints, group: Ints, units: Floats) -> Floats:
    """Make drinkers' response fall with intake, to MNAR_SHIFTS, holding each cell's rate."""
    drinks, cells = units > 0, int(np.prod(_SHAPE))
    cell, group, y, start = cell[drinks], group[drinks], units[drinks], logit(respond[drinks])
    rate = np.clip(_mean_by(cell, respond[drinks], cells), 1e-6, None)
    dose = np.log(y + _OFFSET)
    dose -= _mean_by(cell, dose, cells)[cell]
    step, tilt, level = _mean_by(group, dose * y, 4), np.zeros(4), np.zeros(cells)
    for _ in range(80):
        chance = expit(start + level[cell] - tilt[group] * dose)
        part = _CONSENT * chance
        gap = _mean_by(group, y - _mean_by(cell, y, cells, part)[cell], 4, 1 - part)
        off = np.where(rate > 1e-6, rate - _mean_by(cell, chance, cells), 0)
        if np.abs(MNAR_SHIFTS - gap).max() < 0.005 and np.abs(off).max() < 1e-3:
            tilted = respond.copy()
            tilted[drinks] = chance
            return tilted
        tilt += (MNAR_SHIFTS - gap) / step
        level += off / (rate * (1 - rate))
    raise ValueError("Selective response cannot give the shifts in a population like this.")


def with_rates(score: Floats, group: Ints, rates: Floats) -> Floats:
    """Chances expit(score + an intercept for each group) whose group means are `rates`."""
    start = logit(rates) - _mean_by(group, score, len(rates))
    for _ in range(5):
        chance = expit(score + start[group])
        slope = np.maximum(_mean_by(group, chance * (1 - chance), len(rates)), 1e-3)
        start += np.clip((rates - _mean_by(group, chance, len(rates))) / slope, -2, 2)
    return np.asarray(expit(score + start[group]))


def _mean_by(group: Ints, value: Floats, groups: int, weight: Floats | None = None) -> Floats:
    total = np.bincount(group, value if weight is None else value * weight, groups)
    return np.asarray(total / np.maximum(np.bincount(group, weight, groups), 1e-12))
