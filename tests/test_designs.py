"""Every method and command under replicates, fpc and a sub-sample's weight.

Balanced replicates give any total just the covariance that their clusters do, so whatever is
linearised must come out the same under both.
"""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fullsample
from fullsample import pipeline
from fullsample.checks.sources import Sources
from fullsample.core.sums import Sum, Weighting
from fullsample.disclosure.participants import RealPeople
from fullsample.drafting.dummy_folder import write_dummies
from fullsample.wave import load_wave
from tests.release.waves import analysed
from tests.stats.test_replicates import R
from tests.support.designs import population, survey, wave

Y = {"variable": "y", "kind": "amount", "within": ["sex"], "imputations": 30}
ITEM = {"variable": "y", "kind": "continuous", "response_model": ["age"], "outcome_model": ["sex"]}
BIAS = {"variable": "whole", "kind": "continuous", "auxiliaries": ["sex", "age", "harm"]}


def selection_bias(design, rows=None, **keys):
    given = wave(design, rows, selection_bias=[BIAS | keys])
    given["survey"] |= {"equal_probability": True}
    given["population"] = {"file": population(), "count": "count"}
    return fullsample.analyse(given, checks=False)["selection_bias"]


def test_selection_bias_takes_its_design_effect_from_replicates():
    widths = [
        (table["upper"] - table["lower"]).drop_nulls().to_numpy()
        for table in map(selection_bias, ("BRR", "clusters", "fpc_people"))
    ]
    assert widths[0] == approx(widths[1], 1e-6)
    assert widths[0].mean() > 1.2 * widths[2].mean()


def test_selection_bias_in_a_sub_sample_undoes_its_non_response():
    by_hand = survey().drop_nulls("nurse").with_columns(own=pl.col("nurse") / pl.col("weight"))
    given = wave("clusters", by_hand, selection_bias=[BIAS])
    given["survey"] |= {"design_weight": "own"}
    given["population"] = {"file": population(), "count": "count"}
    expected = fullsample.analyse(given, checks=False)["selection_bias"]["estimate"]
    found = selection_bias("clusters", weight="nurse")["estimate"]
    assert found.to_list() == approx(expected.to_list(), 1e-6)


def test_the_checks_take_their_design_effect_from_replicates():
    found = []
    for design in ("BRR", "clusters"):
        study = pipeline.prepare(load_wave(wave(design, correct=[Y])))
        sources = Sources.of(study)
        found.append(sources.design_effect(survey()["whole"].to_numpy(), sources.references[0]))
        assert "(replicates)" not in study.tables["deliveries"]["column"]
    assert found[0] == approx(found[1]) and found[0] > 2


def test_a_release_audits_a_sub_sample_under_its_own_weights():
    people = RealPeople(analysed(wave("BRR", item_nonresponse=[ITEM | {"weight": "nurse"}])))
    rows = people.rows[people.members(Sum("y"))]
    assert len(rows) == len(survey().drop_nulls(["y", "nurse"]))
    expected = (rows["nurse"] / rows["nurse"].mean()).to_numpy()
    assert people.coefficients(Sum("y")) == approx(expected)
    assert np.ptp(people.coefficients(Sum("y", weighting=Weighting("none")))) == 0


@pytest.mark.parametrize(
    "design",
    [
        'replicates = { columns = "rep*", method = "bootstrap" }',
        'replicates = { columns = "r??", method = "JKn", rscales = [0.5, 0.5, 0.5, 0.5, 1, 1] }',
        'replicates = { columns = ["a", "b", "c", "d"], method = "Fay", rho = 0.5 }',
        'strata = "s"\nfpc = "people"',
    ],
)
def test_dummy_files_have_the_design(tmp_path, design):
    (tmp_path / "wave.toml").write_text(
        f'[survey]\nfile = "s.csv"\nweight = "w"\n{design}\n[[item_nonresponse]]\nvariable = "y"\n'
        'kind = "continuous"\nweight = "nurse"\nresponse_model = ["x"]\noutcome_model = ["x"]\n'
    )
    tables = fullsample.analyse(write_dummies(tmp_path / "wave.toml", tmp_path / "d"), checks=False)
    assert (tables["item_nonresponse"]["se"] > 0).all()
    assert 1000 < tables["item_nonresponse"]["asked"][0] < 1400


def corrected(design, *sections, rows=None):
    return fullsample.analyse(wave(design, rows, correct=list(sections)), checks=False)


def test_imputed_figures_have_much_the_same_errors_under_replicates():
    """Associations rest on the imputations' resamples, and shifts on the design itself."""
    more = {"imputations": 200, "calls": "calls"}
    section = Y | more | {"association": [{"terms": ["sex"]}], "scenarios": ["MNAR1M"]}
    by_replicates, by_clusters = (corrected(design, section) for design in ("JKn", "clusters"))
    for name in ("estimates", "associations", "shifts"):
        ours, theirs = (each[name]["se"].drop_nulls() for each in (by_replicates, by_clusters))
        assert ours.to_list() == approx(theirs.to_list(), 0.15), name


@pytest.mark.parametrize("design", ["bootstrap", "SDR", "fpc_counts"])
def test_the_weighted_scenario_is_rs(design):
    more = {"association": [{"terms": ["sex"]}], "by": [["sex"]]}
    for own, domain, key in ({}, "sex=f", "women"), ({"weight": "nurse"}, "all", "nurse"):
        table = corrected(design, Y | more | own)["estimates"]
        found = table.filter(scenario="weighted", statistic="mean", domain=domain)
        assert found["estimate", "se"].row(0) == approx(R[design][key][:2], 1e-8)


def test_a_sub_samples_own_non_response_stays_corrected():
    """Those with high answers seldom have the visit, and only its weight knows of that."""
    rng, rows = np.random.default_rng(4), survey()
    chance = np.where(rows["whole"] > 23, 0.25, 0.9)
    nurse = np.where(rng.random(len(rows)) < chance, rows["weight"] / chance, 0)
    section = Y | {"variable": "whole", "quantiles": [0.5]}
    whole, part = (
        corrected("Fay", section | own, rows=rows.with_columns(nurse=nurse))["estimates"]
        for own in ({}, {"weight": "nurse"})
    )
    naive = np.average(rows["whole"].filter(nurse > 0), weights=rows["weight"].filter(nurse > 0))
    assert whole.filter(scenario="MAR", statistic="mean")["estimate"][0] - naive > 2
    assert part["estimate"].to_list() == approx(whole["estimate"].to_list(), abs=0.7)
