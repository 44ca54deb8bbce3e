"""The correction from published margins, against R's `calibrate` and known truth.

`calibrate.json` is what `calibrate.R` printed; `python -m tests.correction.test_margins` writes it.
"""

import json
import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

import fullsample
from fullsample.methods.correction import population_error
from fullsample.simulation import annual
from tests.correction.support import correct, row
from tests.support.annual_truth import SECTIONS, from_margins

PINNED, col = Path(__file__).with_name("calibrate.json"), pl.col
PORTIONS = {"variable": "portions", "kind": "amount"}
SCREENED = {"variable": "screened", "among": {"sex": "Female", "age_group": "25-64"}}
DESIGNS = {
    "clusters": {},
    "replicates": {"replicates": {"columns": "repwt*", "method": "bootstrap"}},
    "bounded": {},
}


@cache
def year():
    people = annual.make_population(5, people=200_000)
    survey = annual.draw_survey(people, 16_000, np.random.default_rng(5), replicates=12)
    return survey, annual.count_tables(people)


def run_r(folder):
    survey, counts = year()
    for name, table in {"survey": annual.with_labels(survey), **counts}.items():
        table.write_csv(folder / f"{name}.csv")
    script = Path(__file__).with_name("calibrate.R")
    done = subprocess.run(["Rscript", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_still_gives_the_pinned_numbers(tmp_path):
    assert run_r(tmp_path) == {
        k: approx(v, rel=1e-8) for k, v in json.loads(PINNED.read_text()).items()
    }


@pytest.mark.parametrize("design", DESIGNS)
def test_raked_figures_and_errors_equal_rs(design):
    wave = from_margins(*year(), [PORTIONS, SCREENED], [["tenure"]], **DESIGNS[design])
    wave["defaults"] |= {"bounds": [0.885, 6]} if design == "bounded" else {}
    tables = fullsample.analyse(wave, checks=False)
    wanted = [("portions", "all"), ("portions", "tenure=Owned"), ("screened", "all")]
    rows = [row(tables, "raked", variable=v, domain=d) for v, d in wanted]
    ours = [each[key] for each in rows for key in ("estimate", "se")]
    assert ours == approx(json.loads(PINNED.read_text())[design], rel=1e-6)
    [weights] = tables["weights"].to_dicts()
    assert (weights["least"] == approx(0.885)) == (design == "bounded")
    assert weights["design_effect_after"] > weights["design_effect_before"] > 1
    assert tables["balance"]["after"].to_list() == approx(tables["balance"]["population"].to_list())


def test_bounds_hold_against_a_table_too(drawn):
    free = correct(drawn)["weights"].row(0, named=True)
    bounds = [1.1 * free["least"], 0.8 * free["greatest"]]
    tables = correct(drawn, {"bounds": bounds})
    least, greatest = tables["weights"]["least", "greatest"].row(0)
    assert least >= bounds[0] and greatest == approx(bounds[1])
    assert tables["balance"]["after"].to_list() == approx(tables["balance"]["population"].to_list())
    with pytest.raises(fullsample.InputError, match="Widen"):
        correct(drawn, {"bounds": [0.99, 1.01]})


def test_every_statistic_and_scenario_works_whatever_the_rows_order():
    more = {
        "above": [14],
        "quantiles": [0.5],
        "totals": True,
        "imputations": 4,
        "custom": [{"name": "more", "shifts": [{"where": {"harm": 1}, "delta": 10}]}],
        "scenarios": ["doubly_robust", "MNAR3M"],
        "compare": [{"over": "area"}],
        "association": [{"terms": ["sex"]}],
        "tipping": [{"threshold": 12}],
    }
    sections = [each | more if each["variable"] == "units" else each for each in SECTIONS]
    survey, counts = year()
    one, other = (
        fullsample.analyse(from_margins(rows, counts, sections, areas=True), checks=False)
        for rows in (survey, survey.reverse())
    )
    for name, table in one.items():
        assert_frame_equal(table, other[name], check_exact=True)
    assert one["estimates"].filter(domain="all")["lower"].null_count() == 0
    areas = one["estimates"].filter(statistic="total", scenario="MAR").drop_nulls("area")
    assert areas["estimate"].sum() == approx(row(one, statistic="total")["estimate"])


def two_margins(seed):
    """The answer is nearly a pattern of two variables, which neither's margin shows."""
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 2, (2, 800))
    people = pl.DataFrame({"a": a, "b": b, "y": 10 + 6 * (a == b) + rng.normal(size=800)})
    shift = {"name": "more", "shifts": [{"where": {"a": 1, "b": 1}, "delta": 20}]}
    section = {"variable": "y", "kind": "continuous", "totals": True, "by": [["a", "b"]]}
    return {
        "survey": {"file": people, "response_rate": 0.5},
        "margin": [{"file": pl.DataFrame({c: [0, 1], "n": 5000}), "count": "n"} for c in "ab"],
        "cells": {"demographics": ["a", "b"]},
        "correct": [section | {"custom": [shift]}],
    }


def test_doubt_about_what_no_margin_gives_is_in_the_interval(monkeypatch):
    rows = pl.concat(
        fullsample.analyse(two_margins(n), checks=False)["estimates"] for n in range(100)
    )
    rows = rows.filter(col("domain").is_in(["all", "a=1,b=1"]), col("scenario") != "weighted")
    ratio = rows.group_by("scenario", "statistic", "domain").agg(
        col("se").mean() / col("estimate").std()
    )
    assert ratio["se"].to_list() == approx([1] * 12, abs=0.2)
    monkeypatch.setattr(population_error.MarginError, "variance", lambda *_: 0.0)
    sure = two_margins(0) | {"correct": [{"variable": "y", "kind": "continuous"}]}
    assert row(fullsample.analyse(sure, checks=False))["se"] < 0.5 * rows["se"][0]


def test_a_level_of_patients_may_hold_no_participant():
    survey, counts = year()
    survey = survey.filter(
        ~((col("harm") == 1) & (col("sex") == 1) & col("age_group").is_in([3, 4]))
    )
    tables = fullsample.analyse(from_margins(survey, counts, [PORTIONS], []), checks=False)
    whole = json.loads(PINNED.read_text())["clusters"][0]
    assert row(tables)["estimate"] == approx(whole, abs=row(tables)["se"])
    assert tables["notes"]["note"].str.contains("could not meet every margin").any()


def test_margins_that_few_participants_fill_are_refused():
    survey, counts = year()
    with pytest.raises(fullsample.InputError, match="sum_over"):
        fullsample.analyse(
            from_margins(survey.sample(300, seed=1), counts, [PORTIONS], [], areas=True, psu="psu"),
            checks=False,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        PINNED.write_text(json.dumps(run_r(Path(scratch)), indent=1) + "\n")
