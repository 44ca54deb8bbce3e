"""The populations of known truth that the accuracy studies draw their waves from."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from fullsample.simulation import PAPER_INVITED, Universe, made_up

_SHARED = Path(os.environ.get("FULLSAMPLE_SHARED", Path(__file__).parents[3] / "shared"))
NHANES = _SHARED / "nhanes" / "nhanes_2003_2006.csv"
INVITED = {"made-up": PAPER_INVITED, "clustered": PAPER_INVITED, "nhanes": 8_000}


def nhanes() -> Universe:
    """Real answers and deaths of the adults in NHANES 2003-06. Only response is simulated.

    Its columns take the made-up population's names. Having ever drunk heavily every day stands
    for `harm`, less education for `deprivation`, and the income ratio for `wellbeing`; `health`
    holds the three smoking histories.
    """
    people = (
        pl.read_csv(NHANES)
        .select(
            "sex",
            "age",
            age_group=(pl.col("age").clip(20, 65) - 20) // 15 * 15 + 20,
            deprivation=6 - pl.col("education"),
            harm="ever_daily_heavy",
            death="died",
            units=pl.col("drinks_week") * 14 / 8,
            smoker=(pl.col("smoking") == "current").cast(pl.Int64),
            health=pl.col("smoking").replace(
                {"never": "good", "former": "fair", "current": "poor"}
            ),
            wellbeing="income_ratio",
        )
        .drop_nulls()
    )
    score = people.select(
        0.35
        - 0.5 * (pl.col("sex") == "male")
        + 0.3 * (pl.col("age_group").rank("dense") - 1)
        - 0.25 * (pl.col("deprivation") - 3)
        - 1.2 * pl.col("harm")
        - 1.0 * pl.col("death")
    )
    return Universe(
        people,
        demographics=("sex", "age_group", "deprivation"),
        outcomes=("harm", "death"),
        respond=expit(score.to_series().to_numpy()),
        rate=np.ones(len(people)),
        weighted_to=("sex", "age_group"),
        covariates=("age",),
    )


_BUILDERS: dict[str, Callable[[], Universe]] = {
    "made-up": partial(made_up, 1_000_000),
    "clustered": partial(made_up, 1_000_000, clustered=True),
    "nhanes": nhanes,
}


def available() -> list[str]:
    return [name for name in _BUILDERS if name != "nhanes" or NHANES.exists()]


@cache
def cohort(name: str) -> Universe:
    return _BUILDERS[name]()
