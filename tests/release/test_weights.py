"""What leaves about the weights, and of volunteers and a benchmark survey."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fullsample
from fullsample.core.view import MARKER
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.methods.correction.sums import Sums
from fullsample.report.render import render
from fullsample.wave import load_wave
from tests.margins import waves as margins
from tests.release.waves import analysed, cleared, people, wave
from tests.support import volunteer_studies


def panel(**more):
    rng = np.random.default_rng(0)
    everybody = volunteer_studies.population(rng, answers_right=True, taking_part_right=True)
    return volunteer_studies.wave(everybody, rng, **more)


@pytest.fixture(scope="module")
def volunteers():
    return analysed(panel(bounds=[0.1, 8]))


def test_the_audit_weights_volunteers_as_each_estimator_does(volunteers):
    real, sums = RealPeople(volunteers), Sums(volunteers)
    found = {
        name: real.weights("y", sums.mean("y", name).weighting)
        for name in ("raked", "MAR", "doubly_robust")
    }
    [raked] = volunteers.rows("estimates", variable="y", scenario="raked", domain="all")
    assert np.average(real.numbers("y"), weights=found["raked"]) == approx(
        raked["estimate"], abs=0.02
    )
    # The benchmark holds men at twice the rate, so only its weights give their share.
    [men] = volunteers.rows("balance", domain="sex=m")
    assert np.average(real.rows["sex"] == "m", weights=found["raked"]) == approx(
        men["population"], abs=1e-3
    )
    assert not np.allclose(found["MAR"], found["doubly_robust"])
    assert sums.mean("y", "MAR").weighting.cross_check
    assert not sums.mean("y", "doubly_robust").weighting.cross_check


def test_the_report_on_volunteers_invites_nobody(volunteers):
    released = cleared(volunteers, Policy())
    assert not {"population", "repair"} & released.tables.keys()
    assert not {"least", "greatest", "at_bounds"} & set(released.tables["weights"].columns)
    for page in (render(volunteers, {}), render(released, {})):
        for said in ("Can the weights be trusted?", "0.1 to 8", "Benchmark", "no response rate"):
            assert said in page
        for untrue in ("of those invited", "inferred", "synthetic record", "whole population by"):
            assert untrue not in page


def test_a_margin_with_a_thin_level_stays_inside():
    rows = people(3000)
    thin = (pl.col("area") == "isle") & (pl.int_range(pl.len()).over("area") >= 4)
    view = analysed(wave(rows.filter(~thin), population=wave(rows)["population"]["file"]))
    balance = cleared(view, Policy()).tables["balance"]
    assert balance.filter(margin="area")["before"].is_null().all()
    assert balance.filter(margin="sex")["before"].is_not_null().all()


def test_a_benchmarks_few_people_are_not_given_away():
    rows = people(4000, skew=0.8)
    theirs = people(2000, seed=1, skew=0.8).select("sex", "area", "harm", "weight")
    theirs = theirs.filter((pl.col("area") != "isle") | (pl.int_range(pl.len()).over("area") < 5))
    theirs = theirs.with_columns(pl.col("weight") * 100)
    keys = wave(rows, {"variable": "units", "by": [["area"]], "totals": True})
    tables = cleared(
        analysed(keys | {"population": {"file": theirs, "weight": "weight"}}), Policy()
    ).tables
    assert tables["balance"].filter(margin="area")["population"].is_null().all()
    usual = tables["estimates"].filter(scenario="weighted")
    assert usual.filter(statistic="total", domain="area=isle")[MARKER].item() == "[c]"
    assert usual.filter(statistic="mean", domain="area=isle")[MARKER].item() is None
    assert usual.filter(statistic="total", domain="all")[MARKER].item() is None


def test_validation_refuses_what_it_cannot_simulate():
    with pytest.raises(fullsample.SettingsError, match="volunteers cannot be validated"):
        load_wave(panel() | {"validation": {}})
    keys = wave(people(500)) | {"population": {"file": people(500), "weight": "weight"}}
    with pytest.raises(fullsample.SettingsError, match="benchmark survey cannot be validated"):
        load_wave(keys | {"validation": {}})


def test_a_margin_in_bands_of_its_own_leaves_whole():
    wide = pl.when(pl.col("age") < 30).then(pl.lit("20-29")).otherwise(pl.lit("30-79"))
    ages = margins.counts("age_group", among=margins.people().with_columns(age_group=wide))
    view = analysed(margins.wave([*margins.usual(), margins.margin(ages)]))
    released = cleared(view, Policy())
    assert len(released.tables["balance"]) == len(view.tables["balance"])
    assert "are taken from the participants" in render(released, {})


def test_volunteers_may_be_very_unlike_the_population():
    """Mostly old where it is mostly young, and hardly ever ill."""
    rng, ages = np.random.default_rng(0), ["20-29", "30-39", "40-49", "50-59", "60-69"]

    def some(size, shares, ill):
        return pl.DataFrame(
            {"age": rng.choice(ages, size, p=shares), "harm": rng.binomial(1, ill, size)}
        )

    shares = [0.45, 0.27, 0.15, 0.09, 0.04]
    keys = {
        "survey": {"file": some(5000, shares[::-1], 0.015).with_columns(y=rng.normal(size=5000))},
        "population": {"file": some(100_000, shares, 0.15)},
        "cells": {"demographics": ["age"], "outcomes": ["harm"]},
        "correct": [{"variable": "y", "kind": "continuous"}],
    }
    keys["survey"]["volunteers"] = True
    status = dict(fullsample.analyse(keys)["checks"].select("check", "status").rows())
    assert (status["category_order"], status["outcomes_alike"]) == ("passed", "warning")
