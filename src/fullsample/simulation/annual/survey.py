"""One year's sample: clusters, non-participation, weights, skipped questions and replicates."""

import numpy as np
import polars as pl

from fullsample.simulation.annual.codebook import (
    FOLLOWS,
    NOT_ASKED,
    QUESTIONS,
    REFUSED,
    SCALE,
    UNKNOWN,
)
from fullsample.simulation.annual.people import NEIGHBOURHOOD, AnnualPopulation, cell_of
from fullsample.stats.types import Floats, Ints

CLUSTER = 20  # people who are invited from a neighbourhood
BOOST = 4  # the last and smallest area is sampled this many times as densely


def _calibrate(weight: Floats, cell: Ints, totals: Floats) -> Floats:
    """Raked to sex by age group, area and deprivation, with a mean of 1 where it is above 0."""
    held = np.bincount(cell, weight, totals.size).reshape(totals.shape)
    factor = np.ones(totals.shape)
    for _ in range(25):
        for others in [(0, 3), (1, 2, 3), (0, 1, 2)]:
            reached = (held * factor).sum(axis=others, keepdims=True)
            factor *= totals.sum(axis=others, keepdims=True) / np.where(reached > 0, reached, 1)
    raked = weight * factor.ravel()[cell]
    return np.asarray(raked / raked[raked > 0].mean())


def draw_survey(
    population: AnnualPopulation, invited: int, rng: np.random.Generator, replicates: int = 0
) -> pl.DataFrame:
    """The participants, as codes. Areas are strata, and both stages draw with replacement."""
    totals = population.totals
    size = totals.sum(axis=(1, 2, 3))
    effort = np.append(size[:-1], BOOST * size[-1])
    clusters = np.maximum(effort / effort.sum() * invited / CLUSTER, 2).round().astype(int)
    stratum = np.repeat(np.arange(len(size)), clusters)
    last = (size.cumsum() // NEIGHBOURHOOD).astype(int)
    block = rng.integers(np.append(0, last[:-1])[stratum], last[stratum])
    psu = np.repeat(np.arange(len(block)), CLUSTER)
    person = block[psu] * NEIGHBOURHOOD + rng.integers(NEIGHBOURHOOD, size=len(psu))
    took_part = rng.random(len(person)) < population.chance[person]
    survey, psu = population.people[person[took_part]], psu[took_part]

    count, cell = survey.height, cell_of(survey, len(size))
    design_weight = (size / clusters / CLUSTER)[stratum[psu]]
    weight = _calibrate(design_weight, cell, totals)
    # Inactive people see the nurse less and have higher pressure: only nurse_weight allows for it.
    nurse_chance = np.where(survey["activity"].to_numpy() == 3, 0.3, 0.55)
    seen = rng.random(count) < nurse_chance
    nurse_weight = np.where(seen, _calibrate(weight * seen / nurse_chance, cell, totals), np.nan)
    survey = survey.with_columns(systolic=np.where(seen, survey["systolic"], NOT_ASKED))
    columns = {
        "serial": np.arange(1, count + 1), "stratum": stratum[psu] + 1, "psu": psu + 1,
        "weight": weight, "design_weight": design_weight, "nurse_weight": nurse_weight,
    }  # fmt: skip
    survey = pl.DataFrame(columns, nan_to_null=True).hstack(_skip(survey, rng))

    copies = {}
    first, drawn = clusters.cumsum() - clusters, np.repeat(np.arange(len(size)), clusters - 1)
    for number in range(1, replicates + 1):  # Rao and Wu's n - 1 bootstrap, calibrated afresh
        picks = first[drawn] + rng.integers(clusters[drawn])
        times = np.bincount(picks, minlength=len(block)) * (clusters / (clusters - 1))[stratum]
        copy = _calibrate(design_weight * times[psu], cell, totals)
        copies[f"repwt{number}"] = pl.Series(copy * count / copy.sum())
    return survey.with_columns(**copies)


def _skip(survey: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Refusals and don't-knows. Whoever skips a filter question is not asked what follows it."""
    answers = {}
    for name in QUESTIONS:
        true, rate = survey[name].to_numpy(), 0.004 if name in SCALE else 0.015
        code = np.where(rng.random(len(true)) < 0.7, REFUSED, UNKNOWN)
        answers[name] = np.where((rng.random(len(true)) < rate) & (true != NOT_ASKED), code, true)
    for name, gate in FOLLOWS.items():
        answers[name] = np.where(answers[gate] < 0, NOT_ASKED, answers[name])
    return survey.with_columns(pl.Series(name, values) for name, values in answers.items())
