"""A made-up stratified cluster survey with a rare, sensitive question that some people skip.

Skipping is at random given the covariates as they stand in the file, and both true models are
exactly logistic in the terms of RESPONSE and OUTCOME, with a gap counted as 0.

    python -m tests.support.item_survey     # rewrites data/item_nonresponse/survey.csv
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

DEMOGRAPHIC = [
    *("age", "education", "urban", "minority", "unmarried", "literacy", "wealth", "not_working")
]
_ATTITUDES = {"right_force": -2.9, "right_other": -3.3, "norm1": -1.3, "norm2": -1.1, "norm3": -1.2}
_ATTITUDES |= {"norm4": -2.7, "norm5": -2.2, "norm6": -1.3, "norm7": -0.6}
BEHAVIOUR = [*_ATTITUDES, "sti", "sore", "discharge", "age_first", "partners", "alcohol", "trips"]
COVARIATES = DEMOGRAPHIC + BEHAVIOUR
CANDIDATES = [
    *COVARIATES,
    *(f"{name}:{name}" for name in ("age", "education", "wealth", "partners", "alcohol")),
    *(f"{a}:{b}" for a in DEMOGRAPHIC for b in BEHAVIOUR),
]
_GAPS = {"right_force": 0.013, "right_other": 0.015, "norm6": 0.015, "sore": 0.005}
_GAPS |= {"partners": 0.005}
RESPONSE = {"unmarried": -2.1, "age": 0.1, "age:age": -0.25, "not_working": -0.5, "partners": -0.2}
RESPONSE |= {"alcohol": -0.1, "right_other": -0.3}
RESPONSE |= {"unmarried:partners": -0.55, "unmarried:alcohol": -0.3}
OUTCOME = {"unmarried": 2.4, "age": -0.15, "urban": 0.3, "partners": 0.95, "alcohol": 0.35}
OUTCOME |= {"trips": 0.2, "sore": 0.8, "right_other": 0.6, "unmarried:partners": 0.25}


def simulate(
    people: int = 49_720,
    strata: int = 58,
    clusters: int = 3850,
    seed: int = 1,
    outcome_shift: float = 0,
    response_shift: float = 0,
) -> pl.DataFrame:
    """`y` is null where skipped; `chance` is each person's true chance of a yes."""
    rng = np.random.Generator(np.random.PCG64(seed))

    def normal(size: int = people) -> np.ndarray:
        return np.sqrt(-2 * np.log1p(-rng.random(size))) * np.cos(2 * np.pi * rng.random(size))

    def by_cluster() -> np.ndarray:
        return normal(clusters)[psu]

    def flag(log_odds: np.ndarray) -> np.ndarray:
        return (rng.random(people) < expit(log_odds)) * 1.0

    def graded(latent: np.ndarray, *cuts: float) -> np.ndarray:
        return np.searchsorted(cuts, latent) * 1.0

    def uniform() -> np.ndarray:
        """One person in five shares their cluster's draw, which leaves each chance exact."""
        return np.where(rng.random(people) < 0.2, rng.random(clusters)[psu], rng.random(people))

    psu = np.sort(np.r_[:clusters, (rng.random(people - clusters) * clusters).astype(int)])
    stratum = psu % strata
    urban, region = stratum % 2 * 1.0, np.cos(2.4 * (stratum // 2))
    status = 0.5 * by_cluster() + 0.7 * urban + 0.3 * region + 0.7 * normal() - 0.35
    risk = 0.35 * by_cluster() + 0.2 * region + 0.9 * normal()
    views = 0.5 * by_cluster() - 0.3 * status + 0.2 * risk + 0.7 * normal()
    age = (np.floor(15 + 20 * (rng.random(people) + rng.random(people))) - 35) / 8
    x = {"age": age, "urban": urban, "minority": flag(-1.8 + by_cluster())}
    x["education"] = (np.clip(np.round(7 + 3.5 * status + 3 * normal()), 0, 18) - 7) / 4
    x["unmarried"] = flag(-3.3 - 0.8 * age + 0.2 * age**2 + 0.3 * risk)
    x["not_working"] = flag(-3.8 + 0.25 * age**2)
    x["wealth"] = graded(status + 0.4 * normal(), -0.9, -0.3, 0.3, 0.9) - 2
    x["literacy"] = graded(x["education"] + 0.5 * normal(), -0.7, -0.5) - 2
    x |= {name: flag(base + views) for name, base in _ATTITUDES.items()}
    x |= {"sti": flag(-5.4 + 0.6 * risk), "sore": flag(-3.9 + 0.6 * risk)}
    x["discharge"] = flag(-3.7 + 0.5 * risk)
    x["age_first"] = np.round(4 * (0.3 * status - 0.3 * risk + 0.9 * normal())) / 4
    x["partners"] = graded(risk + 0.5 * x["unmarried"] + 0.6 * normal(), 1.0, 1.6, 2.15)
    x["alcohol"] = graded(0.6 * risk + 0.8 * normal(), 0.28, 1.04, 1.75)
    x["trips"] = graded(0.3 * risk + 0.2 * status + normal(), -0.55, -0.1, 0.33) - 1
    for name, share in _GAPS.items():
        x[name] = np.where(rng.random(people) < share, np.nan, x[name])

    def effect(model: dict[str, float]) -> np.ndarray:
        products = (np.prod([np.nan_to_num(x[v]) for v in t.split(":")], axis=0) for t in model)
        return sum(beta * column for beta, column in zip(model.values(), products, strict=True))

    gap = np.isnan(x["partners"])
    chance = expit(outcome_shift - 6.9 + 0.7 * gap + effect(OUTCOME))
    y = (uniform() < chance) * 1.0
    answered = uniform() < expit(response_shift + 4.5 - 0.8 * gap + effect(RESPONSE))
    spread = -0.7 * urban + 0.6 * np.sin(1.7 * (stratum // 2)) + 0.3 * by_cluster()
    design = {"stratum": stratum + 1, "psu": psu // strata + 1}
    design["weight"] = np.exp(spread + 0.15 * normal()).round(6)
    answers = {"y": np.where(answered, y, np.nan), "chance": chance}
    return pl.DataFrame(design | x | answers).fill_nan(None)


def prevalence(rows: pl.DataFrame) -> float:
    return (rows["weight"] * rows["chance"]).sum() / rows["weight"].sum()


def wave(rows: object, **section: object) -> dict:
    survey = {"file": rows, "weight": "weight", "strata": "stratum", "psu": "psu"}
    return {"survey": survey, "item_nonresponse": [{"variable": "y", **section}]}


def example() -> pl.DataFrame:
    """A small survey with a commoner answer, labelled as a user's file would be."""

    def labelled(name: str, *labels: str) -> pl.Expr:
        return pl.col(name).cast(int).replace_strict(dict(enumerate(labels)))

    return simulate(5000, 20, 400, seed=2003, outcome_shift=3, response_shift=-2).select(
        "stratum",
        "psu",
        pl.col("weight").round(3),
        age=(35 + 8 * pl.col("age")).cast(int),
        marital_status=labelled("unmarried", "married", "unmarried"),
        area=labelled("urban", "rural", "urban"),
        working=labelled("not_working", "yes", "no"),
        wealth=(pl.col("wealth") + 3).cast(int),
        partners=pl.col("partners").cast(int),
        alcohol=pl.col("alcohol").cast(int),
        drug_use=labelled("y", "no", "yes"),
    )


if __name__ == "__main__":
    example().write_csv(Path(__file__).parents[2] / "data" / "item_nonresponse" / "survey.csv")
