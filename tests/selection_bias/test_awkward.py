"""Awkward input gets a right answer, a marked one or a clear refusal, and never a NaN."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from fullsample import InputError, SettingsError
from fullsample.methods.selection_bias.moments import WeightedMoments
from fullsample.methods.selection_bias.proxy import ProbitProxy
from fullsample.wave import load_wave
from tests.selection_bias.waves import (
    BINARY,
    KINDS,
    PEOPLE,
    SAMPLE,
    Z,
    analyse,
    indices,
    points,
    said,
)
from tests.support.volunteers import normal_population

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def both(**columns):
    return SAMPLE.with_columns(**columns), PEOPLE.with_columns(**columns)


@pytest.mark.parametrize(
    ("sample", "people", "words"),
    [
        (SAMPLE.with_columns(y=3.0), PEOPLE, "'y'.*constant"),
        (SAMPLE.filter(pl.col("band") != "low"), PEOPLE, "only the population has the level 'low'"),
        (SAMPLE, PEOPLE.filter(pl.col("band") != "low"), "only the survey has the level 'low'"),
        (SAMPLE.group_by("band").head(4), PEOPLE, "too few participants"),
        (SAMPLE, SAMPLE, "participants included"),
        (SAMPLE, PEOPLE.with_columns(pl.col("high") * 100), "same unit"),
        (SAMPLE, PEOPLE.with_columns(pl.col("high").shift()), "'high' has missing values"),
    ],
)
def test_refused_input(sample, people, words):
    with pytest.raises(InputError, match=words):
        analyse(sample, people, auxiliaries=["band", "high"])


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ({"auxiliaries": ["y"]}, "named twice"),
        ({"auxiliaries": []}, "auxiliaries or a proxy"),
        ({"phi": [-1]}, "phi"),
        ({"people": None}, r"\[population\]"),
        ({"published": {"means": {"z1": 0}}}, "lacks z2, z3"),
        ({"published": {"means": {"sex": {"male": 0.5}}}}, "add up to 1"),
        ({"predictors": ["sex"], "elastic_net": True}, "does not go with predictors"),
        ({"others": [{"variable": "y", "proxy": "x"}]}, "twice"),
    ],
)
def test_refused_settings(section, words):
    with pytest.raises(SettingsError, match=words):
        analyse(**section)


@pytest.mark.parametrize(
    ("covariances", "words"),
    [
        ({"z1": {"z1": 1}}, "lacks 'z1' with 'z2'"),
        ({"z1": {"z1": 1, "z2": 2}, "z2": {"z2": 1}}, "No"),
    ],
)
def test_refused_covariances(covariances, words):
    published = {"means": {"z1": 0, "z2": 0}, "covariances": covariances}
    with pytest.raises(InputError, match=words):
        analyse(auxiliaries=Z[:2], published=published)


@pytest.mark.parametrize("kind", KINDS)
def test_a_collinear_auxiliary_is_dropped_and_named(kind):
    tables = analyse(auxiliaries=[*Z, "x"], **kind)
    assert points(tables["selection_bias"]) == approx(points(indices(**kind)))
    assert said(tables, "'x' is constant or collinear", "info")
    apart = analyse(people=PEOPLE.with_columns(pl.col("x") + 0.2), auxiliaries=[*Z, "x"], **kind)
    assert said(apart, "'x'.*though not in the population")


def test_with_records_an_auxiliary_must_be_a_cell_column():
    deaths = {"file": "deaths.csv", "id": "id", "date": "date", "codes": ["cause"]}
    wave = {
        "survey": {"file": SAMPLE, "id": "id"},
        "population": {"file": PEOPLE, "id": "id", "birth_date": "born"},
        "cells": {"demographics": ["sex"]},
        "records": {"deaths": deaths, "baseline": "2003-07-01", "years": 8},
        "selection_bias": [{"variable": "y", "auxiliaries": ["sex", "z1"]}],
    }
    with pytest.raises(SettingsError, match="Add z1 there"):
        load_wave(wave)


def test_complete_separation_gives_no_index():
    tables = analyse(auxiliaries=["z1", "y"], **BINARY)
    assert tables["selection_bias"]["estimate"].is_null().all()
    assert said(tables, "complete separation")


def test_a_category_with_one_answer_is_named_and_leaves_the_other_slopes_at_their_limit():
    sample, people = both(rare=((pl.col("z3") < -1.8) & (pl.col("yes") == 0)).cast(pl.Int64))
    tables = analyse(sample, people, auxiliaries=[*Z, "rare"], **BINARY)
    assert said(tables, "Separation: some values of 'rare' go")
    z, y, ones = (
        sample.select(*Z, "rare").to_numpy(),
        sample["yes"].to_numpy(),
        np.ones(len(sample)),
    )
    slopes = ProbitProxy.fit(z, y, ones, WeightedMoments.of(z, ones, len(z))).fitted.slopes
    limit = sm.Probit(y[z[:, 3] == 0], sm.add_constant(z[z[:, 3] == 0, :3])).fit(disp=0)
    assert (np.abs(slopes[:3] - limit.params[1:]) < limit.bse[1:] / 4).all()
    assert -3 < slopes[3] < 0


def test_weak_proxies_are_marked_and_useless_ones_give_no_index():
    tables = analyse(auxiliaries=["high"])
    assert tables["selection_bias"]["proxy_strength"].str.ends_with("weak").all()
    assert said(tables, "weak")
    twins = pl.concat(
        [SAMPLE.with_columns(z1=0.0), SAMPLE.with_columns(pl.col("y") + 1e-3, z1=1.0)]
    )
    tables = analyse(twins, PEOPLE.with_columns(z1="high"), auxiliaries=["z1"])
    assert tables["selection_bias"]["estimate"].is_null().all()
    assert said(tables, "too weak")


def test_a_subgroup_that_a_benchmark_hardly_holds_has_no_index():
    benchmark = pl.concat([PEOPLE.filter(sex="male"), PEOPLE.filter(sex="female").head(1)])
    tables = analyse(SAMPLE, benchmark.with_columns(w=1), None, {"weight": "w"}, by=[["sex"]])
    assert said(tables, "benchmark survey has too few")


def test_a_subgroup_with_no_participants_has_empty_rows():
    sample = SAMPLE.filter((pl.col("sex") == "male") | (pl.col("high") == 1))
    tables = analyse(sample, by=[["sex", "high"]])
    empty = tables["selection_bias"].filter(pl.col("estimate").is_null())
    assert set(empty["domain", "participants"].rows()) == {("sex=female,high=0", 0)}
    assert said(tables, "too few participants")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", [{}, {"predictors": Z[:1], "auxiliaries": Z[1:]}])
def test_impossible_draws_end_and_are_marked(kind, model):
    narrow = {a: {b: 0.01 * (a == b) for b in Z} for a in Z}
    published = {"means": dict.fromkeys(Z, 0.0), "covariances": narrow}
    tables = analyse(published=published, **kind, **model)
    table = tables["selection_bias_coefficients" if model else "selection_bias"]
    assert not table.filter(phi=0)["degenerate"].any()
    figures = table.filter("degenerate").select("estimate", "lower", "upper", "adjusted")
    assert all(column.null_count() == len(figures) for column in figures)
    assert table.filter(phi=1)["degenerate"].all() == bool(kind or model)
    assert said(tables, "breaks down at.*phi = 1") == bool(kind or model)


@settings(max_examples=50)
@given(
    st.integers(0, 10**6),
    st.integers(12, 120),
    st.sampled_from([3, 30, 3000]),
    st.sampled_from([0, 0.4, 0.9, 1]),
    st.sampled_from(KINDS),
    st.sampled_from([{}, {"predictors": "g"}, {"by": [["g"]], "truth": True, "r_indicator": True}]),
    st.sampled_from([{}, {"design_weight": "w"}]),
)
def test_tiny_and_lopsided_waves(seed, size, rest, correlation, kind, options, survey):
    rng = np.random.default_rng(seed)
    people = normal_population(rng, size + rest, 3, correlation).with_columns(
        z3=rng.choice(["a", "b"], size + rest, p=[0.9, 0.1]),
        g=rng.choice(["a", "b"], size + rest, p=[0.7, 0.3]),
        w=rng.lognormal(size=size + rest),
    )
    try:
        tables = analyse(people.head(size), people, survey, **kind, **options)
    except InputError as error:
        assert any(words in str(error) for words in ("only the", "too few", "constant"))
        return
    for table in tables.values():
        assert all(c.is_finite().all() for c in table if c.dtype == pl.Float64)
    table = tables.get("selection_bias", tables.get("selection_bias_coefficients"))
    assert (table["lower"] <= table["upper"]).all()
    assert not table["estimate"].has_nulls() or said(tables, "no index|breaks down")


def test_a_question_that_one_group_never_answered_needs_among():
    sample = SAMPLE.with_columns(y=pl.when(sex="female").then("y"))
    with pytest.raises(InputError, match="nobody answered at some value of 'sex'"):
        analyse(sample, auxiliaries=[*Z, "sex"])
    found = indices(sample, auxiliaries=[*Z, "sex"], among={"sex": "female"})
    assert np.isfinite(points(found)).all()


def test_an_amount_is_never_adjusted_below_zero():
    sample = SAMPLE.filter(pl.col("z1") > -0.3).with_columns(y=(pl.col("y") - 1.5).clip(0))
    free = indices(sample).filter(index="MUB")
    held = indices(sample, kind="amount").filter(index="MUB")
    below = free["adjusted"] < 0
    assert below.any() and not below.all()
    assert held["degenerate"].to_list() == below.to_list()
    assert held.filter(below)["adjusted"].is_null().all()
    assert held.filter(~below)["adjusted"].to_list() == free.filter(~below)["adjusted"].to_list()
    assert held["adjusted_lower"].min() >= 0
