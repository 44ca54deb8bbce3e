"""The annual report's figures against R's survey package and against known truth."""

import json
import shutil
import subprocess
import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fullsample
from fullsample.simulation import annual
from tests.support import annual_truth

col = pl.col


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    annual.write_year(folder := tmp_path_factory.mktemp("annual"))
    return folder


def assert_same(ours, theirs, keys, columns):
    joined = theirs.join(ours.filter(scenario="weighted"), keys, how="left", suffix="_ours")
    for their_name, name in columns.items():
        rows = joined.drop_nulls(their_name)
        assert_frame_equal(
            rows.select(x=f"{name}_ours"),
            rows.select(x=their_name),
            check_dtypes=False,
            rel_tol=1e-6,
        )


@pytest.mark.parametrize("se", ["se", "se_replicate"])
def test_the_weighted_figures_equal_rs(shared, year, se):
    wave = tomllib.loads((shared / "annual/wave.toml").read_text())
    for source in (wave["survey"], wave["population"]):
        source["file"] = year / source["file"]
    if se == "se_replicate":
        del wave["survey"]["strata"], wave["survey"]["psu"]
        wave["survey"]["replicates"] = {"columns": "repwt*", "method": "bootstrap"}
    tables = fullsample.analyse(wave, checks=False)
    expected = json.loads((shared / "annual/expected.json").read_text())
    bases = ["participants", "weighted_base", *["deff"] * (se == "se")]
    for name, keys, more in (("estimates", [], bases), ("inequality", ["index"], [])):
        theirs = pl.DataFrame(
            *map(expected[name].get, ("rows", "columns")), orient="row", infer_schema_length=None
        )
        columns = {"estimate": "estimate", se: "se"} | dict(zip(more, more, strict=True))
        assert_same(tables[name], theirs, ["variable", "statistic", "domain", *keys], columns)


NHANES_IN_R = """
suppressPackageStartupMessages(library(survey))
d <- read.csv(commandArgs(TRUE)[1], na.strings = "")
d$heavy <- as.numeric(d$drinks_week > ifelse(d$sex == "male", 14, 7))
d$smokes <- as.numeric(d$smoking == "current")
d$binge[is.na(d$drinks_week) | d$drinks_week == 0] <- NA
d$poor <- ifelse(d$income_ratio < 1.3, "poor", "not poor")
d$ages <- cut(d$age, c(0, 39, 64, Inf), c("20-39", "40-64", "65+"))
design <- svydesign(~psu, strata = ~stratum, weights = ~weight, nest = TRUE, data = d)
rows <- NULL
groupings <- list("ethnicity", "education", "ages", c("sex", "poor"))
for (y in c("heavy", "smokes", "binge")) for (by in groupings) {
  found <- svyby(reformulate(y), reformulate(by), design[!is.na(d[[y]]), ], svymean)
  domain <- do.call(paste, c(lapply(by, function(b) paste0(b, "=", found[[b]])), sep = ","))
  rows <- rbind(rows, data.frame(variable = y, domain, estimate = coef(found), se = SE(found)))
}
write.csv(rows, row.names = FALSE)
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_derived_and_routed_figures_on_nhanes_equal_rs(shared, tmp_path):
    file, script = shared / "nhanes/nhanes_2003_2006.csv", tmp_path / "nhanes.R"
    script.write_text(NHANES_IN_R)
    theirs = subprocess.run(["Rscript", script, file], capture_output=True, check=True).stdout
    people = pl.read_csv(file).group_by("sex").agg(count=pl.sum("weight").round())
    design = {"weight": "weight", "strata": "stratum", "psu": "psu", "response_rate": 0.75}
    wave = {
        "survey": {"file": file, **design},
        "population": {"file": people, "count": "count"},
        "cells": {"demographics": ["sex"]},
        "derive": {
            "heavy": "drinks_week > CASE WHEN sex = 'male' THEN 14 ELSE 7 END",
            "smokes": "smoking = 'current'",
            "drinks": "drinks_week > 0",
            "poor": "CASE income_ratio < 1.3 WHEN true THEN 'poor' WHEN false THEN 'not poor' END",
            "ages": "CASE WHEN age < 40 THEN '20-39' WHEN age < 65 THEN '40-64' ELSE '65+' END",
        },
        "defaults": {
            "kind": "binary",
            "by": [["ethnicity"], ["education"], ["ages"], ["sex", "poor"]],
        },
        "correct": [
            {"variable": ["heavy", "smokes"]},
            {"variable": "binge", "among": {"drinks": 1}},
        ],
    }
    ours, theirs = fullsample.analyse(wave, checks=False)["estimates"], pl.read_csv(theirs)
    assert len(theirs) > 45
    assert_same(ours, theirs, ["variable", "domain"], {"estimate": "estimate", "se": "se"})


@pytest.mark.slow
def test_routed_sub_sample_and_derived_figures_hold_the_truth():
    """Forty waves: a bias has a Monte Carlo error of 0.16, so only gross faults show."""
    scores = annual_truth.scores(40, seed=0, people=300_000)
    whole = scores.filter(col("variable") != "obese", domain="all", index="")
    assert whole.filter(scenario="weighted")["bias"].abs().min() > 0.7
    ours = scores.filter(scenario="MAR")
    by_kind = ours.group_by("variable", col("index") == "").agg(pl.mean("bias", "coverage"))
    assert by_kind["bias"].abs().max() < 0.5
    assert 0.93 < ours["coverage"].mean() < 0.975
