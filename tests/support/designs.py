"""A small clustered survey with replicates of every usual kind, a sub-sample and two fpc columns.

`python -m tests.support.designs FILE` writes it for `tests/stats/designs.R`.
"""

import sys
from functools import cache

import numpy as np
import polars as pl
from scipy.linalg import hadamard
from scipy.special import expit

STRATA, ROWS = 12, 1500
REPLICATES = {
    "bootstrap": {"columns": "boot*", "method": "bootstrap"},
    "bootstrap_mse": {"columns": "boot*", "method": "bootstrap", "mse": True, "scale": 0.03},
    "JK1": {"columns": "jk1_*", "method": "JK1"},
    "JKn": {"columns": "jkn*", "method": "JKn", "rscales": [0.5] * 2 * STRATA},
    "BRR": {"columns": "brr*", "method": "BRR"},
    "Fay": {"columns": "fay*", "method": "Fay", "rho": 0.3},
    "SDR": {"columns": "sdr*", "method": "SDR", "mse": True},
}
CLUSTERS = {"strata": "stratum", "psu": "psu"}
DESIGNS = {name: {"replicates": each} for name, each in REPLICATES.items()} | {
    "clusters": CLUSTERS,
    "fpc_counts": {**CLUSTERS, "fpc": "clusters"},
    "fpc_fractions": {**CLUSTERS, "fpc": "fraction"},
    "fpc_people": {"strata": "stratum", "fpc": "people"},
}
"""The keys of [survey] for each."""


@cache
def survey() -> pl.DataFrame:
    rng = np.random.default_rng(5)
    psu = rng.integers(0, 2 * STRATA, ROWS)
    stratum, sex, age, harm = psu // 2, *(rng.random((3, ROWS)) < [[0.55], [0.6], [0.12]])
    y = 20 + 3 * sex + 2 * age + 4 * harm + rng.normal(0, 1, 2 * STRATA)[psu]
    y += rng.normal(0, 5, ROWS)
    design = rng.uniform(20, 60, ROWS)
    weight, visited = design * np.where(age, 0.9, 1.3), np.where(harm, 0.3, 0.7)
    columns = {
        "id": np.arange(ROWS) + 1,
        "stratum": stratum + 1,
        "psu": psu + 1,
        "sex": np.where(sex, "f", "m"),
        "age": np.where(age, "old", "young"),
        "harm": harm.astype(int),
        "rare": np.where(np.isin(psu, (0, 3)), "in", "out"),
        "y": np.where(rng.random(ROWS) < expit(-2 + age), np.nan, y.round(1)),
        "whole": y.round(1),
        "calls": rng.geometric(0.4, ROWS),
        "design_weight": design,
        "weight": weight,
        "nurse": np.where(rng.random(ROWS) < visited, weight / visited, np.nan),
        "clusters": 3 + stratum,
        "fraction": 1 / (1 + stratum),
        "people": 200 + 30 * stratum,
    }
    own, half = psu[:, None] == np.arange(2 * STRATA), 1 - 2 * (psu % 2)[:, None]
    signs, ring = hadamard(16)[1:], np.arange(ROWS) % 15
    factors = {
        "boot": 1 + half * rng.choice([-1, 1], (STRATA, 40))[stratum],
        "jk1_": ~own * (2 * STRATA) / (2 * STRATA - 1),
        "jkn": ~own * np.where(stratum[:, None] == np.arange(2 * STRATA) // 2, 2, 1),
        "brr": 1 + half * signs[stratum],
        "fay": 1 + 0.7 * half * signs[stratum],
        "sdr": 1 + 2**-1.5 * (signs[ring] - signs[(ring + 1) % 15]),
    }
    for prefix, each in factors.items():
        columns |= {f"{prefix}{r + 1}": weight * f for r, f in enumerate(each.T)}
    return pl.DataFrame(columns, nan_to_null=True)


def population() -> pl.DataFrame:
    counts = survey().group_by("sex", "age", "harm").agg(count=pl.col("weight").sum())
    more = (pl.col("count") * (1 + 0.8 * pl.col("harm"))).round()
    return counts.with_columns(more).sort(pl.all())


def wave(design: str, rows: pl.DataFrame | None = None, **sections: object) -> dict:
    """A wave under one of the `DESIGNS`. With `correct`, it has cells and a population."""
    keys = {"file": survey() if rows is None else rows, "weight": "weight", **DESIGNS[design]}
    if "correct" not in sections:
        return {"survey": keys, **sections}
    return {
        "survey": keys | {"id": "id", "design_weight": "design_weight", "response_rate": 0.6},
        "population": {"file": population(), "count": "count"},
        "cells": {"demographics": ["sex", "age"], "outcomes": ["harm"]},
        **sections,
    }


if __name__ == "__main__":
    survey().write_csv(sys.argv[1])
