import itertools

import numpy as np
import polars as pl
import pytest

from fullsample.core.errors import InputError
from fullsample.core.sources import Layout
from fullsample.readers import read


@pytest.fixture(scope="session")
def frames():
    """A small survey and its population, as clean frames."""
    rng, n = np.random.default_rng(6), 400
    survey = pl.DataFrame(
        {
            "id": [f"{i:04}" for i in range(n)],
            "sex": rng.choice(["female", "male"], n),
            "region": rng.choice(["NA", "Île"], n),
            "harm": rng.binomial(1, 0.1, n),
            "weight": rng.uniform(500, 2500, n).round(2),
            "units": (rng.gamma(2, 6, n) * (rng.random(n) < 0.8)).round(2),
        }
    )
    cells = itertools.product(["female", "male"], ["NA", "Île"], [0, 1])
    rows = [(*cell, (950 if cell[2] else 7210) + 11 * i) for i, cell in enumerate(cells)]
    return survey, pl.DataFrame(rows, ["sex", "region", "harm", "count"], orient="row")


@pytest.fixture(scope="session")
def wave():
    def make(survey, population, cells=(), **layouts):
        return {
            "survey": {"file": survey, "id": "id", "weight": "weight", "response_rate": 0.6}
            | layouts.get("in_survey", {}),
            "population": {"file": population, "count": "count"} | layouts.get("in_population", {}),
            "cells": {"demographics": ["sex", "region"], "outcomes": ["harm"]} | dict(cells),
            "correct": [{"variable": "units", "kind": "amount", "imputations": 4, "by": [["sex"]]}],
        }

    return make


@pytest.fixture
def save(tmp_path):
    def write(text, name="file.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def column(save):
    """Read column x of a text as one kind."""

    def values(text, kind, **layout):
        return read(save(text), Layout(**layout), {"x": kind})["x"].to_list()

    return values


@pytest.fixture
def refusal():
    def message(function, *arguments, **options):
        with pytest.raises(InputError) as caught:
            function(*arguments, **options)
        return str(caught.value)

    return message
