"""Whatever the settings, a wave gives sensible tables or a refusal, and names no person."""

import pickle

import polars as pl
import polars.selectors as cs
import pytest

from fullsample import pipeline
from fullsample.correction.method import METHOD
from fullsample.errors import FullsampleError
from tests.correction.random_waves import random_study

col = pl.col
PERSONAL = ("person", "0078", "9921")


def shipped(unit):
    return pickle.loads(pickle.dumps(unit))


def computed(study):
    """As on a cluster, where every unit and every result travels."""
    parts = []
    for plan in METHOD.plan(study):
        shared = shipped(shipped(plan.gather)([shipped(shipped(b)()) for b in plan.batches]))
        parts += [shipped(unit)(shared) for unit in plan.estimates.values()]
    return pipeline.results(study, parts)


def assert_sensible(study, tables):
    for name, table in tables.items():
        assert all(column.is_finite().all() for column in table.select(cs.float())), name
        if "lower" in table.columns:
            slack = 1e-9 * (1 + col("estimate").abs())
            outside = ~col("estimate").is_between(col("lower") - slack, col("upper") + slack)
            assert table.filter(outside).is_empty(), name
    rows = tables["estimates"]
    assert not rows.select("variable", "statistic", "scenario", "domain").is_duplicated().any()
    shares = rows.filter(col("statistic").str.contains("^(standardised_)?(share|above)_"))
    assert shares["estimate"].is_between(-1e-9, 1 + 1e-9).all()
    whole = rows.filter(col("statistic").str.contains("^(mean|share_|above_)"), domain="all")
    assert not whole["estimate"].has_nulls() and not whole["se"].has_nulls()
    for section in study.wave.correct:
        own = whole.filter(variable=section.variable)
        assert set(own["scenario"]) == set(section.scenario_names)
        if section.kind == "category":
            sums = own.group_by("scenario").agg(pl.sum("estimate"))["estimate"]
            assert sums.to_numpy() == pytest.approx(1)
        elif not section.discrete:
            answers = study.survey[section.variable]
            mean = own.filter(scenario="MAR", statistic="mean")["estimate"].item()
            assert answers.min() - 1e-9 <= mean <= answers.max() + 1e-9


def outcome(seed):
    """The notes and summary of a sensible result, or the words of a refusal."""
    try:
        study = random_study(seed)
        tables = computed(study)
    except FullsampleError as error:
        return False, str(error)
    assert_sensible(study, tables)
    assert METHOD.summary(tables)
    return True, " ".join(tables["notes"]["note"])


@pytest.mark.filterwarnings("error")
def test_random_waves():
    answered, words = zip(*map(outcome, range(40)), strict=True)
    assert sum(answered) >= 20
    assert not [text for text in words if any(mark in text for mark in PERSONAL)]
