"""Everybody in the made-up country, with their true answers and their chance of taking part."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.simulation.annual.codebook import AGE_EDGES, CONDITIONS, NOT_ASKED, SCALE
from fullsample.stats.types import Flags, Floats, Ints

RESPONSE_RATE = 0.55
NEIGHBOURHOOD = 200  # people who live in one


@dataclass(frozen=True)
class AnnualPopulation:
    people: pl.DataFrame
    """Everybody's true answers, as codes, in the order of area and neighbourhood."""
    chance: Floats
    """Of taking part, if invited."""
    totals: Floats
    """People by area, sex, age group and deprivation."""


def make_population(
    seed: int = 1,
    year: int = 2024,
    areas: int = 14,
    people: int = 1_000_000,
    interactions: bool = False,
) -> AnnualPopulation:
    """The seed fixes the map. Each year has its own people, who smoke and drink a little less."""
    land, rng = np.random.default_rng(seed), np.random.default_rng([seed, year])
    size = np.geomspace(8, 1, areas)
    blocks = np.maximum(size / size.sum() * people / NEIGHBOURHOOD, 5).round().astype(int)
    area = np.repeat(np.arange(areas), blocks)
    mix = land.dirichlet([8] * 5, areas)
    fifth = _pick(mix[area], land)
    local = land.normal(0, 0.1, areas)[area] + land.normal(0, 0.2, len(area))
    home = np.repeat(np.arange(len(area)), NEIGHBOURHOOD)
    area, fifth, local = area[home], fifth[home], local[home]

    poor, count = 3 - fifth, len(area)  # poor runs from -2 to 2
    ages = np.array([13, 16, 15, 16, 17, 13, 10]) * np.exp(-0.04 * np.outer(poor, range(-3, 4)))
    age_group = _pick(ages, rng)
    edges = np.array(AGE_EDGES)
    age = rng.integers(edges[age_group - 1], edges[age_group])
    male, old = rng.random(count) < 0.49, (age - 50) / 10
    harm = _happens(-2.6 + 0.45 * male + 0.4 * poor + 0.1 * old, rng)
    minority = _happens(-1.7 - 0.25 * old + 0.15 * poor, rng)
    social = _happens(-1.4 + 0.55 * poor + 0.9 * harm + local, rng)
    ethnic_group = rng.choice([2, 3, 4, 5], count, p=[0.4, 0.25, 0.2, 0.15])
    frame = pl.DataFrame({
        "area": area + 1, "sex": 2 - male, "age": age, "age_group": age_group, "deprivation": fifth,
        "harm": harm * 1, "ethnic_group": np.where(minority, ethnic_group, 1),
        "tenure": np.where(social, 3, 1 + _happens(-1.4 - 0.45 * old, rng)),
    })  # fmt: skip
    frame = frame.with_columns(**_answers(frame, local, year - 2024, rng))

    # On the log scale these terms are just those of the published margins, so raking undoes them.
    lean = 0.05 * (age_group - 4) - 0.08 * male - 0.05 * poor - harm * (0.7 + 0.08 * poor)
    if interactions:
        lean -= 0.06 * poor * (age_group <= 3) + harm * poor * np.where(male, 0.25, -0.15)
    chance = np.exp(lean) * RESPONSE_RATE / np.exp(lean).mean()
    totals = np.bincount(cell_of(frame, areas), minlength=areas * 70).reshape(areas, 2, 7, 5)
    return AnnualPopulation(frame, chance, totals.astype(float))


def _answers(
    people: pl.DataFrame, local: Floats, years: int, rng: np.random.Generator
) -> dict[str, pl.Series]:
    known = {name: people[name].to_numpy() for name in people.columns}
    male, old, poor = known["sex"] == 1, (known["age"] - 50) / 10, 3 - known["deprivation"]
    harm, minority, social = known["harm"], known["ethnic_group"] > 1, known["tenure"] == 3

    def noise(sd: float) -> Floats:
        return rng.normal(0, sd, people.height)

    def yes(log_odds: Floats) -> Ints:
        return 2 - _happens(log_odds, rng).astype(np.int64)

    unwell = 0.12 * poor + 0.7 * harm + 0.2 * social + local + noise(1)
    drinks = yes(1.7 - 0.15 * poor + 0.8 * harm - 1.2 * minority)
    days = np.array([0.25, 0.5, 1.5, 3.5, 5.5, 7])[
        np.digitize(0.1 * old + 0.6 * harm + noise(1), [-1.1, -0.5, 0.5, 1.1, 1.6])
    ]
    usual = np.exp(1.1 + 0.4 * male + 0.6 * harm - 0.02 * years + local + noise(0.55))
    smokes = yes(
        -1.9 + 0.25 * poor + 1.6 * harm + 0.5 * social - 0.4 * minority - 0.1 * old
        - 0.05 * years + local
    )  # fmt: skip
    cigarettes = 1 + rng.poisson(9 + 0.5 * poor + male + 7 * harm)
    eligible = ~male & (known["age"] >= 25) & (known["age"] < 65)
    screened = yes(1.2 - 0.15 * poor - 1.7 * harm - 0.4 * minority + local)
    height = np.where(male, 176, 163) + noise(7)
    bmi = np.exp(3.3 + 0.012 * poor + 0.012 * old + 0.04 * harm + noise(0.17))
    activity = 1 + np.digitize(0.2 * old + 0.4 * unwell + noise(1), [0.2, 0.7])
    pressure = 123 + 4 * old + 4 * male + 13 * harm + 6 * (activity == 3)
    answers = {
        "drinks": drinks,
        "drink_days": np.where(drinks == 1, days, NOT_ASKED),
        "drink_units": np.where(drinks == 1, usual.round(1), NOT_ASKED),
        "smokes": smokes,
        "cigarettes": np.where(smokes == 1, cigarettes, NOT_ASKED),
        "screened": np.where(eligible, screened, NOT_ASKED),
        "height_cm": height.round(1),
        "weight_kg": (bmi * (height / 100) ** 2).round(1),
        "systolic": (pressure + noise(13)).round(),
        "portions": rng.poisson(np.exp(1.15 - 0.06 * poor - 0.3 * harm + noise(0.3))),
        "gp_visits": rng.poisson(np.exp(0.7 + 0.08 * old + 0.35 * unwell)),
        "life_satisfaction": (7.6 - unwell + noise(1.2)).round().clip(0, 10),
        "general_health": 1 + np.digitize(unwell + 0.15 * old + noise(0.6), [-0.5, 0.8, 1.7, 2.5]),
        "activity": activity,
    }
    for item in SCALE:
        answers[item] = (3.6 - 0.55 * unwell + noise(0.65)).round().clip(1, 5)
    for place, name in enumerate(CONDITIONS):
        answers[name] = yes(-0.6 - 0.2 * place + 0.1 * (place % 4) * old + 0.6 * unwell)
    return {name: pl.Series(values) for name, values in answers.items()}


def _happens(log_odds: Floats, rng: np.random.Generator) -> Flags:
    return np.asarray(rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds)))


def _pick(odds: Floats, rng: np.random.Generator) -> Ints:
    """One code from 1 for each row, in proportion to that row."""
    running = odds.cumsum(axis=1)
    return np.asarray(1 + (running < rng.random((len(odds), 1)) * running[:, -1:]).sum(axis=1))


def cell_of(people: pl.DataFrame, areas: int) -> Ints:
    """Each person's place in `AnnualPopulation.totals`."""
    codes = people.select("area", "sex", "age_group", "deprivation").to_numpy().T - 1
    return np.asarray(np.ravel_multi_index(tuple(codes), (areas, 2, 7, 5)))
