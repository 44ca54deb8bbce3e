"""The made-up annual survey is the one that R's reference values were computed on."""

import json

import polars as pl
import pyreadstat
import pytest

from fullsample.simulation.annual import write_year


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    folder = tmp_path_factory.mktemp("annual")
    write_year(folder, replicates=2)
    survey, _ = pyreadstat.read_sav(folder / "survey.sav", output_format="polars")
    return survey, json.loads((folder / "truth.json").read_text())


def test_the_default_year_is_always_the_same(year):
    survey, truth = year
    assert survey.height == 4907
    assert survey["psu"].n_unique() == 450
    assert truth["estimates"]["smokes"]["mean"]["all"] == pytest.approx(0.189873974794959)


def test_the_published_weight_understates_smoking(year):
    survey, truth = year
    answered = survey.filter(pl.col("smokes") > 0)
    usual = ((answered["smokes"] == 1) * answered["weight"]).sum() / answered["weight"].sum()
    assert usual < truth["estimates"]["smokes"]["mean"]["all"] - 0.005
