"""A small population, a survey of it, and any table that an office might publish of it."""

from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fullsample.core.study import Study
from fullsample.pipeline import prepare
from fullsample.wave import load_wave

AGES = ["20-29", "30-39", "40-49", "50-59", "60-69", "70-79"]
CELLS = {"demographics": ["sex", "age_group", "deprivation"], "outcomes": ["harm"]}
PATIENTS = {"where": {"harm": 1}}


@cache
def people() -> pl.DataFrame:
    rng, size = np.random.default_rng(1), 60_000
    age, deprivation = rng.integers(20, 80, size), rng.integers(1, 6, size)
    harm = rng.random(size) < 0.3 * 0.65**deprivation * (0.6 + age / 100)
    return pl.DataFrame(
        {
            "id": np.arange(size),
            "sex": rng.choice(["female", "male"], size),
            "age": age,
            "age_group": np.array(AGES)[age // 10 - 2],
            "deprivation": deprivation,
            "region": rng.choice(["East", "North", "West"], size, p=[0.2, 0.3, 0.5]),
            "harm": harm.astype(int),
            "units": rng.gamma(2, 4 + 6 * harm).round(1),
            "smokes": (rng.random(size) < 0.15 + 0.3 * harm).astype(int),
            "took_part": rng.random(size) < np.where(harm, 0.04, 0.06),
        }
    )


def survey() -> pl.DataFrame:
    return people().filter("took_part").drop("took_part")


def counts(*columns: str, among: pl.DataFrame | None = None) -> pl.DataFrame:
    rows = people() if among is None else among
    return rows.group_by(columns).agg(count=pl.len().cast(pl.Int64)).sort(columns)


def patients(*columns: str) -> pl.DataFrame:
    return counts(*columns, among=people().filter(harm=1))


def margin(table: Any, **keys: Any) -> dict[str, Any]:
    return {"file": table, "count": "count", **keys}


def usual() -> list[dict[str, Any]]:
    return [
        margin(counts("sex", "age_group")),
        margin(counts("deprivation")),
        margin(patients("sex", "age_group"), **PATIENTS),
        margin(patients("deprivation"), **PATIENTS),
    ]


def wave(margins: list[dict[str, Any]], rows: Any = None, **keys: Any) -> dict[str, Any]:
    return {
        "survey": {"file": survey() if rows is None else rows, "id": "id", "response_rate": 0.6},
        "margin": margins,
        "cells": CELLS,
        "correct": [{"variable": "units", "kind": "amount"}],
        **keys,
    }


def study(
    margins: list[dict[str, Any]], rows: Any = None, checks: bool = False, **keys: Any
) -> Study:
    return prepare(load_wave(wave(margins, rows, **keys)), checks)


def banded(rows: pl.DataFrame, *starts: int, name: str = "age") -> pl.DataFrame:
    """With `age` in bands that start at these ages. The last is open."""
    labels = [f"{a}-{b - 1}" for a, b in pairwise(starts)] + [f"{starts[-1]}+"]
    place = np.searchsorted(starts, rows["age"].to_numpy(), side="right") - 1
    return rows.with_columns(pl.Series(name, np.array(labels)[place]))
