"""Small made-up waves."""

import numpy as np
import polars as pl

import fullsample
from tests.support.volunteers import normal_population, volunteers

RNG = np.random.default_rng(11)
PEOPLE = normal_population(RNG, 8000, 3, 0.65).with_columns(
    sex=RNG.choice(["female", "male"], 8000),
    band=pl.col("z1").round().clip(-1, 1).replace_strict({-1.0: "low", 0.0: "middle", 1.0: "high"}),
    high=(pl.col("z2") > 0).cast(pl.Int64),
)
SAMPLE = volunteers(RNG, PEOPLE, 0.1, 0.3, 0.3)
Z = ["z1", "z2", "z3"]
BINARY = {"variable": "yes", "kind": "binary"}
KINDS = [{}, BINARY]


def analyse(sample=SAMPLE, people=PEOPLE, survey=None, population=None, others=(), **section):
    given = {"variable": "y", "kind": "continuous", "draws": 400} | (
        {} if "proxy" in section else {"auxiliaries": Z}
    )
    wave = {"survey": {"file": sample, **(survey or {})}}
    if people is not None:
        wave["population"] = {"file": people, **(population or {})}
    return fullsample.analyse(wave | {"selection_bias": [*others, given | section]}, checks=False)


def indices(*args, **section):
    return analyse(*args, **section)["selection_bias"]


def points(table):
    """The closed-form estimates."""
    return table.drop_nulls("phi")["estimate"].to_numpy()


def said(tables, words, level="warning"):
    return tables["notes"].filter(level=level)["note"].str.contains(words).any()
