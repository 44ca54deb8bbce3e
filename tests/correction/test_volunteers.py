"""Volunteers, against a register, a table, margins or a benchmark survey."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import fullsample
from fullsample.wave import load_wave
from tests.correction.support import estimate, row
from tests.support import volunteer_studies as studies

col = pl.col


def people(seed=100, **right):
    right = {"answers_right": True, "taking_part_right": True} | right
    return studies.population(np.random.default_rng(seed), **right, size=60_000, volunteers=6000)


def analysed(everybody, seed=0, **more):
    return fullsample.analyse(
        studies.wave(everybody, np.random.default_rng(seed), **more), checks=False
    )


@pytest.mark.parametrize("wrong", ["answers_right", "taking_part_right"])
def test_the_doubly_robust_estimate_survives_either_model(wrong):
    everybody = people(**{wrong: False})
    tables, truth = analysed(everybody, register=True), everybody["y"].mean()
    ours = row(tables, "doubly_robust", variable="y")
    assert ours["estimate"] == approx(truth, abs=3 * ours["se"])
    assert estimate(tables, "weighted", variable="y") > truth + 10 * ours["se"]
    if wrong == "answers_right":
        assert abs(estimate(tables, variable="y") - truth) > 4 * ours["se"]


def test_the_weights_are_inverse_logistic_chances_that_meet_the_covariates_totals():
    everybody = people()
    wave = studies.wave(everybody, np.random.default_rng(0), register=True, export=["raked"])
    volunteers = wave["survey"]["file"].with_row_index("id")
    wave["survey"] |= {"file": volunteers, "id": "id"}
    wave["defaults"]["imputations"] = 2
    weights = fullsample.analyse(wave, checks=False)["raked_weights"].filter(variable="y")
    weight = weights.sort(col("id").cast(int))["weight"].to_numpy()
    x = volunteers.select(
        (col("sex") == "m").alias("m"), col("sex") == "f", *studies.COVARIATES
    ).to_numpy()
    assert weight @ x[:, 2:] == approx(everybody[studies.COVARIATES].sum().row(0))
    assert np.linalg.lstsq(x, np.log(weight - 1))[1] < 1e-6


def test_a_benchmarks_own_error_and_clusters_are_in_the_interval():
    everybody = people()
    wave = studies.wave(everybody, np.random.default_rng(0))
    clustered = fullsample.analyse(wave, checks=False)
    sample = wave["population"]["file"]
    # With the volunteers' own error taken away, what is left is that of the benchmark's mean.
    fitted = (col("sex") == "m") + pl.sum_horizontal(studies.COVARIATES)
    centred = fitted - (fitted * col("weight")).sum() / col("weight").sum()
    totals = (
        sample.with_columns(z=centred * col("weight") / col("weight").sum())
        .group_by("psu")
        .agg(pl.sum("z"))
    )
    register = analysed(everybody, register=True)
    for scenario in ("raked", "MAR", "doubly_robust"):
        ours, own = (row(each, scenario, variable="y")["se"] for each in (clustered, register))
        assert ours**2 - own**2 == approx(len(totals) * totals["z"].var(), rel=0.15)
    del wave["population"]["psu"]
    plain = fullsample.analyse(wave, checks=False)
    assert row(plain, variable="y")["se"] < 0.9 * row(clustered, variable="y")["se"]


@pytest.mark.parametrize("source", ["table", "margins", "benchmark"])
def test_without_covariates_any_source_serves_in_any_order(source):
    everybody = people().with_columns(band=((col("x4").rank() - 1) * 8 // pl.len()).cast(int))
    rng = np.random.default_rng(1)
    chance = np.where(everybody["band"] > 3, 0.06, 0.02) * np.where(everybody["sex"] == "m", 1, 2)
    volunteers, sample = (
        everybody.filter(rng.random(len(chance)) < chance),
        everybody.sample(3000, seed=1),
    )
    more = {"totals": True, "quantiles": [0.5], "imputations": 3, "by": [["sex"], ["ill"]]}
    more["custom"] = [{"name": "more", "shifts": [{"delta": 1}]}]

    def tables(step):
        sources = {
            "table": {
                "population": {"file": everybody.group_by("sex", "band").len(), "count": "len"}
            },
            "margins": {
                "margin": [
                    {"file": everybody.group_by(c).len(), "count": "len"} for c in ("sex", "band")
                ]
            },
            "benchmark": {"population": {"file": sample[::step].with_columns(w=20), "weight": "w"}},
        }
        wave = {
            "survey": {"file": volunteers[::step], "volunteers": True},
            "cells": {"demographics": ["sex", "band"]},
            "correct": [{"variable": "y", "kind": "continuous"} | more],
        }
        return fullsample.analyse(wave | sources[source], checks=False)

    found = tables(1)
    assert_frame_equal(found["estimates"], tables(-1)["estimates"], check_exact=True)
    for scenario in ("raked", "MAR", "doubly_robust"):
        ours = row(found, scenario)
        assert ours["estimate"] == approx(everybody["y"].mean(), abs=3 * ours["se"])
    assert estimate(found, "weighted") > everybody["y"].mean() + 5 * ours["se"]
    absent = 0.99 if source == "benchmark" else 1 - len(volunteers) / len(everybody)
    assert estimate(found, "more") - estimate(found) == approx(absent)


def test_volunteers_who_do_not_span_the_population_are_refused():
    wave = studies.wave(people(), np.random.default_rng(0))
    wave["survey"]["file"] = wave["survey"]["file"].filter(col("x4") > 5)
    with pytest.raises(fullsample.InputError, match="do not span"):
        fullsample.analyse(wave, checks=False)
    wave["survey"]["file"] = wave["survey"]["file"].filter(sex="m")
    with pytest.raises(fullsample.InputError, match="large group has none"):
        fullsample.analyse(wave, checks=False)


def test_volunteers_have_no_response_rate_and_a_robust_headline():
    wave = studies.wave(people(), np.random.default_rng(0))
    assert load_wave(wave).correct[0].headline == "doubly_robust"
    wave["survey"]["response_rate"] = 0.1
    with pytest.raises(fullsample.SettingsError, match="not sampled"):
        load_wave(wave)


def test_a_total_is_refused_where_the_benchmarks_weights_average_one():
    wave = studies.wave(people(), np.random.default_rng(0))
    rows, weight = wave["population"]["file"], col(wave["population"]["weight"])
    wave["population"]["file"] = rows.with_columns(weight / weight.mean())
    assert "estimates" in fullsample.analyse(wave, checks=False)
    wave["defaults"]["totals"] = True
    with pytest.raises(fullsample.InputError, match="a total needs the population's size"):
        fullsample.analyse(wave, checks=False)
