"""Against R's survey, mice and mitools, and statsmodels.

`reference.json` is what `reference.R` printed for the wave here. A change to the draws changes the
export that R reads, and `python -m tests.correction.test_references` then writes it again.
"""

import json
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm

import fullsample
from fullsample.methods.correction import models, rakers, raking
from tests.correction.support import clustered_wave, correct, estimate, row, weighted_mean

PINNED = Path(__file__).with_name("reference.json")
SHIFT = {"name": "more", "shifts": [{"where": {"harm": 1}, "delta": 20}]}
GROUP = [
    {
        "group": "life",
        "by": [["sex"], ["smoker"]],
        "above": [14],
        "quantiles": [0.5],
        "totals": True,
        "standardise": "deprivation",
        "standard": dict.fromkeys("12345", 1),
        "compare": [{"where": {"sex": "male"}, "reference": {"sex": "female"}}],
        "custom": [SHIFT],
        "export": ["more", "raked"],
    },
    {
        "variable": "smoker",
        "kind": "binary",
        "group": "life",
        "association": [{"terms": ["units", "sex"]}],
    },
]


@pytest.fixture(scope="module")
def tables(clustered):
    return correct(clustered, *GROUP)


def run_r(tables, clustered, folder):
    tables["completed"].write_csv(folder / "completed.csv")
    clustered.participants.write_csv(folder / "survey.csv")
    clustered.universe.cells.write_csv(folder / "cells.csv")
    script = Path(__file__).with_name("reference.R")
    done = subprocess.run(["Rscript", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def r():
    return json.loads(PINNED.read_text())


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_still_gives_the_pinned_numbers(tables, clustered, r, tmp_path):
    assert run_r(tables, clustered, tmp_path) == {
        key: pytest.approx(values, rel=1e-9) for key, values in r.items()
    }


@pytest.mark.parametrize(
    ("key", "where"),
    [
        ("mean", {}),
        ("men", {"domain": "sex=male"}),
        ("smokers", {"domain": "smoker=1"}),
        ("above", {"statistic": "above_14"}),
    ],
)
def test_mitools_pools_the_export_to_our_estimates(tables, r, key, where):
    ours = row(tables, "more", variable="units", **where)
    assert [ours["estimate"], ours["se_rubin"]] == pytest.approx(r[key], rel=1e-9)


def test_mitools_gives_our_association(tables, r):
    ours = row(tables, "more", "associations", term="units")
    assert [ours["estimate"], ours["se_rubin"]] == pytest.approx(r["association"], rel=1e-5)


def test_mice_imports_the_export(r):
    assert r["imputations"] == [12]


@pytest.mark.parametrize(
    ("key", "scenario", "where"),
    [
        ("weighted", "weighted", {"domain": "sex=male"}),
        ("standardised", "weighted", {"statistic": "standardised_mean"}),
    ],
)
def test_weighted_figures_equal_surveys(tables, r, key, scenario, where):
    ours = row(tables, scenario, variable="units", **where)
    assert [ours["estimate"], ours["se"]] == pytest.approx(r[key], rel=1e-6)


def test_with_the_priors_shut_raked_figures_equal_surveys(clustered, r, monkeypatch):
    """And with no ratio bias mended, only the exact margins are left.
    R's variance does not allow for leverage."""
    monkeypatch.setattr(rakers, "PRIORS", models.Priors(pair=1e-6, cell=1e-6))
    monkeypatch.setattr(raking, "ratio_bias_factor", lambda *_: 1.0)
    ours = row(correct(clustered), "raked", domain="sex=male")
    assert ours["estimate"] == pytest.approx(r["raked"][0], rel=1e-6)
    assert 1 < ours["se"] / r["raked"][1] < 1.1


def test_the_median_and_its_woodruff_interval_equal_surveys(tables, r):
    ours = row(tables, "weighted", statistic="quantile_0.5")
    assert [ours["estimate"], ours["lower"], ours["upper"]] == pytest.approx(r["median"], abs=0.02)


@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_contrasts_equal_surveys(tables, r, contrast):
    ours = row(tables, "weighted", "contrasts", statistic="mean", contrast=contrast)
    assert [ours["estimate"], ours["se"]] == pytest.approx(r[contrast], rel=1e-8)


def test_totals_and_quantiles_are_those_of_the_completed_data(tables, clustered):
    data = tables["completed"].filter(pl.col(".imp") > 0).sort("units")
    people = len(clustered.universe.people)
    among_smokers = people * weighted_mean(data, pl.col("units") * pl.col("smoker"))
    total = estimate(tables, "more", statistic="total", domain="smoker=1")
    assert total == pytest.approx(among_smokers)
    half = (data[".weight"].cum_sum() / data[".weight"].sum()).search_sorted(0.5)
    assert estimate(tables, "more", statistic="quantile_0.5") == data["units"][half]


def test_the_raked_weights_meet_the_populations_margins(tables, clustered):
    weights = tables["raked_weights"].with_columns(pl.col("id").cast(int))
    raked = clustered.participants.drop("weight").join(weights, on="id")
    for columns in (["sex", "age_group"], ["sex", "harm"]):
        ours = raked.group_by(columns).agg(pl.sum("weight")).sort(columns)
        theirs = clustered.universe.cells.group_by(columns).agg(pl.sum("count")).sort(columns)
        np.testing.assert_allclose(ours["weight"], theirs["count"], rtol=1e-6)


def test_a_weighted_regression_equals_statsmodels(drawn):
    section = {"variable": "wellbeing", "kind": "continuous"}
    tables = correct(drawn, section | {"association": [{"terms": ["sex", "harm", "sex:harm"]}]})
    rows = drawn.participants.drop_nulls("wellbeing")
    male, harm = (rows["sex"] == "male").to_numpy(), rows["harm"].to_numpy()
    x = np.column_stack([np.ones(len(rows)), male, harm, male * harm])
    fit = sm.WLS(rows["wellbeing"].to_numpy(), x, rows["weight"].to_numpy()).fit(cov_type="HC0")
    ours = tables["associations"].filter(scenario="weighted")
    assert ours["term"].to_list() == ["intercept", "sex=male", "harm=1", "sex=male:harm=1"]
    np.testing.assert_allclose(ours["estimate"], fit.params, rtol=1e-8)
    np.testing.assert_allclose(ours["se"], fit.bse, rtol=1e-3)


def test_design_based_means_equal_rs_on_nhanes(shared):
    people = pl.read_csv(shared / "nhanes/nhanes_2003_2006.csv")
    expected = json.loads((shared / "item_nonresponse/expected.json").read_text())
    design = {"weight": "weight", "strata": "stratum", "psu": "psu", "response_rate": 0.75}
    wave = {
        "survey": {"file": people, **design},
        "population": {"file": people},
        "cells": {"demographics": ["sex"]},
        "correct": [{"variable": "binge", "kind": "binary", "imputations": 2}],
    }
    ours = row(fullsample.analyse(wave, checks=False), "weighted")
    theirs = expected["plain"]["mean_binge"]
    assert [ours["estimate"], ours["se"]] == pytest.approx([theirs["estimate"], theirs["se"]])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        wave = clustered_wave()
        found = run_r(correct(wave, *GROUP), wave, Path(scratch))
    PINNED.write_text(json.dumps(found, indent=1) + "\n")
