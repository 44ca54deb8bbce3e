"""Groups by columns that only the survey has."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pytest import approx

import fullsample
from fullsample.core.errors import SettingsError
from fullsample.stats import linearised
from tests.correction.support import estimate, row

col = pl.col


def country(seed=0, size=60_000):
    """Renters drink more and are harmed more, and the harmed seldom take part."""
    rng = np.random.default_rng(seed)
    age, rents = rng.integers(20, 80, size), rng.random(size) < 0.3
    harm = rng.random(size) < np.where(rents, 0.3, 0.08)
    drinks = rng.random(size) < np.where(rents, 0.5, 0.9)
    people = pl.DataFrame(
        {
            "sex": rng.choice(["f", "m"], size),
            "age": age,
            "decade": [f"{a // 10}0-{a // 10}9" for a in age],
            "harm": harm * 1,
            "tenure": np.where(rents, "rents", "owns"),
            "units": drinks * rng.gamma(2, 4 + 6 * rents + 10 * harm),
            "score": rng.normal(50 - 5 * rents - 8 * harm, 5),
            "smokes": (rng.random(size) < 0.1 + 0.2 * rents + 0.4 * harm) * 1,
            "health": np.array(["good", "fair", "poor"])[
                rng.binomial(2, 0.2 + 0.2 * rents + 0.4 * harm)
            ],
        }
    )
    return people, people.filter(rng.random(size) < np.where(harm, 0.2, 0.6))


PEOPLE, TOOK_PART = country()


def analysed(survey=TOOK_PART, people=PEOPLE, derive=None, **section):
    cells = ["sex", "decade", "harm"]
    wave = {
        "survey": {"file": survey, "response_rate": len(survey) / len(people)},
        "population": {"file": people.group_by(cells).len("count"), "count": "count"},
        "cells": {"demographics": cells[:2], "outcomes": ["harm"]},
        "derive": derive or {},
        "correct": [{"variable": "units", "kind": "amount", "by": [["tenure"]]} | section],
    }
    return fullsample.analyse(wave, checks=False)


@pytest.mark.parametrize(
    ("variable", "kind", "statistic", "value"),
    [
        ("units", "amount", "mean", col("units")),
        ("units", "amount", "above_30", col("units") > 30),
        ("units", "amount", "total", col("units") * pl.len()),
        ("score", "continuous", "standardised_mean", col("score")),
        ("smokes", "binary", "mean", col("smokes")),
        ("health", "category", "share_poor", col("health") == "poor"),
    ],
)
def test_the_bias_is_removed_in_each_group(variable, kind, statistic, value):
    section = {"variable": variable, "kind": kind, "totals": True, "standardise": "decade"}
    tables = analysed(**section, above=[30] * (kind == "amount"), by=[["sex", "tenure"]])
    truth = PEOPLE.filter(sex="m", tenure="rents").select(value.mean()).item()
    where = {"statistic": statistic, "domain": "sex=m,tenure=rents"}
    usual, ours = row(tables, "weighted", **where), row(tables, **where)
    assert abs(usual["estimate"] - truth) > 4 * usual["se"]
    assert ours["estimate"] == approx(truth, abs=3 * ours["se"])


def test_a_group_that_skips_keeps_its_own_level():
    """Half of the renters who were not harmed skip, which weights alone do not undo."""
    skips = (col("tenure") == "rents") & (col("harm") == 0) & (col("age") % 2 == 0)
    tables = analysed(
        TOOK_PART.with_columns(pl.when(~skips).then("score")), variable="score", kind="continuous"
    )
    truth = PEOPLE.filter(tenure="rents")["score"].mean()
    assert abs(estimate(tables, "raked", domain="tenure=rents") - truth) > 1
    assert estimate(tables, domain="tenure=rents") == approx(truth, abs=0.6)


def test_a_group_takes_what_the_model_corrects_beyond_the_weights():
    """Taking part depends on a register's covariate, which raking to the cells knows nothing of."""
    took_part = np.random.default_rng(3).random(len(PEOPLE)) < np.where(
        PEOPLE["age"] > 50, 0.7, 0.3
    )
    people = PEOPLE.with_columns(score=col("score") + col("age") / 4)
    section = {"variable": "score", "kind": "continuous", "covariates": ["age"], "by": [["tenure"]]}
    wave = {
        "survey": {"file": people.filter(took_part)},
        "non_participants": {"file": people.filter(~took_part).select("sex", "age")},
        "cells": {"demographics": ["sex"]},
        "correct": [section],
    }
    tables, truth = (
        fullsample.analyse(wave, checks=False),
        people.filter(tenure="rents")["score"].mean(),
    )
    assert estimate(tables, "raked", domain="tenure=rents") > truth + 1
    assert estimate(tables, domain="tenure=rents") == approx(truth, abs=0.2)


def test_a_shift_lands_on_the_groups_absent_drinkers():
    tables = analysed(custom=[{"name": "more", "shifts": [{"delta": 10, "sd": 2}]}])
    absent = PEOPLE.join(TOOK_PART, "score", how="anti").filter(col("units") > 0)
    for group in ("rents", "owns"):
        share = len(absent.filter(tenure=group)) / len(PEOPLE.filter(tenure=group))
        before, after = (row(tables, name, domain=f"tenure={group}") for name in ("MAR", "more"))
        assert after["estimate"] - before["estimate"] == approx(10 * share, rel=0.08)
        assert after["se"] > 0.6 > before["se"]


def test_small_groups_of_a_long_tail_are_covered(monkeypatch):
    y = np.random.default_rng(2).lognormal(0, 1.5, 30_000)
    survey = TOOK_PART[:30_000].with_columns(units=y, tenure=np.arange(30_000) % 1000)

    def covered():
        rows = analysed(survey)["estimates"].filter(col("domain") != "all", scenario="MAR")
        return rows.select(pl.lit(np.exp(1.125)).is_between("lower", "upper").mean()).item()

    assert covered() > 0.93
    monkeypatch.setattr(linearised, "PRIOR_DF", 1e-9)
    assert covered() < 0.92


def test_a_coarser_banding_is_made_of_whole_cells():
    derive = {"half": "CASE WHEN age < 50 THEN 'young' ELSE 'old' END", "odd": "age % 2 = 1"}
    tables = analysed(derive=derive, by=[["decade"], ["half"], ["odd"]], totals=True)
    totals = tables["estimates"].filter(scenario="MAR", statistic="total")
    young = totals.filter(col("decade") < "50")["estimate"].sum()
    assert totals.filter(half="young")["estimate"].item() == approx(young, rel=1e-12)
    assert totals.filter(half="young")["fmi"].item() > 0
    assert totals.drop_nulls("odd")["estimate"].sum() == approx(totals["estimate"][0], rel=0.005)


def test_a_quantile_takes_the_raked_weights():
    tables = analysed(quantiles=[0.9], imputations=2)
    ours = row(tables, statistic="quantile_0.9", domain="tenure=rents")
    assert ours["lower"] < PEOPLE.filter(tenure="rents")["units"].quantile(0.9) < ours["upper"]


def test_a_variable_is_not_broken_down_by_itself():
    tables = analysed(variable="health", kind="category", by=[["health"], ["smokes"]])
    assert set(tables["estimates"]["domain"]) == {"all", "smokes=0", "smokes=1"}


def test_a_column_that_nobody_has_a_value_of_is_refused():
    with pytest.raises((SettingsError, fullsample.InputError), match="tenure"):
        analysed(TOOK_PART.with_columns(tenure=pl.lit(None, pl.String)))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(300, 1500), st.integers(2, 40))
def test_on_any_small_wave_the_groups_are_coherent(seed, size, groups):
    """Shares add up to one and lie within their limits; neither the rows' order nor the breakdown
    changes anything else."""
    people, survey = country(seed, size)
    rng = np.random.default_rng(seed)
    group = pl.Series(rng.integers(0, groups, len(survey))).set(
        pl.Series(rng.random(len(survey)) < 0.1), None
    )
    survey = survey.with_columns(pl.when(col("age") % 7 > 0).then("health"), tenure=group)
    section = {"variable": "health", "kind": "category"}
    rows = analysed(survey, people, **section)["estimates"]
    shuffled = survey.sample(fraction=1, shuffle=True, seed=1)
    assert_frame_equal(rows, analysed(shuffled, people, **section)["estimates"], check_exact=True)
    alone = analysed(survey, people, **section, by=[])["estimates"]
    assert_frame_equal(alone, rows.filter(domain="all").drop("tenure"), check_exact=True)
    known = rows.drop_nulls("estimate")
    assert known.group_by("scenario", "domain").agg(pl.sum("estimate"))[
        "estimate"
    ].to_numpy() == approx(1, abs=1e-9)
    assert (
        known.drop_nulls("lower").select(col("estimate").is_between("lower", "upper").all()).item()
    )


@pytest.mark.parametrize("standard", ["population", "esp2013"])
@pytest.mark.parametrize("among", [{"age": "40-69"}, {"middle": "yes"}])
def test_bands_that_among_rules_out_leave_the_standard(among, standard):
    derive = {"middle": "CASE WHEN age BETWEEN 40 AND 69 THEN 'yes' ELSE 'no' END"}
    section = {"standardise": "decade", "standard": standard, "derive": derive}
    by_age, by_band = (analysed(**section, among=x) for x in (among, {"decade": "40-69"}))
    for scenario in ("weighted", "raked", "MAR"):
        for domain in ("all", "tenure=rents"):
            where = {"statistic": "standardised_mean", "domain": domain}
            ours, theirs = row(by_age, scenario, **where), row(by_band, scenario, **where)
            assert ours["estimate"] == approx(theirs["estimate"], rel=0.002)
            assert ours["se"] == approx(theirs["se"], rel=0.05)


@pytest.mark.parametrize("answer", ["units < 0", "units >= 0"])
def test_one_answer_from_everybody_shows_no_gradient(answer):
    section = {"variable": "same", "kind": "binary", "derive": {"same": answer}}
    tables = analysed(**section, inequality={"over": "decade", "most_disadvantaged": "20-29"})
    indices = tables["inequality"]
    assert indices.filter(index="SII")["estimate"].abs().max() < 1e-12
    assert not any(indices[key].count() for key in ("se", "lower", "upper", "p_value"))
    if answer == "units < 0":
        assert (tables["estimates"]["estimate"] == 0).all()
        assert indices.filter(index="RII")["estimate"].count() == 0


def test_totals_of_groups_with_gaps_are_said_to_fall_short():
    gaps = TOOK_PART.with_columns(pl.when(col("age") % 5 > 0).then("tenure"))
    for survey, totals, said in (gaps, True, 1), (gaps, False, 0), (TOOK_PART, True, 0):
        notes = analysed(survey, totals=totals).get("notes", pl.DataFrame({"note": [""]}))
        assert notes["note"].str.contains("no value of 'tenure'").sum() == said


def test_comparisons_in_defaults_suit_every_section():
    cells = ["sex", "decade", "harm"]
    wave = {
        "survey": {"file": TOOK_PART, "response_rate": 0.55},
        "population": {"file": PEOPLE.group_by(cells).len("count"), "count": "count"},
        "cells": {"demographics": cells[:2], "outcomes": ["harm"]},
        "defaults": {
            "compare": [{"over": "sex"}, {"over": "smokes"}],
            "inequality": {"over": "smokes", "most_disadvantaged": 1},
        },
        "correct": [{"variable": "smokes"}, {"variable": "units", "among": {"sex": "f"}}],
    }
    tables = fullsample.analyse(wave, checks=False)
    assert set(tables["group_tests"]["variable", "over"].rows()) == {
        ("smokes", "sex"),
        ("units", "smokes"),
    }
    assert set(tables["inequality"]["variable"]) == {"units"}
    wave["defaults"] = {"compare": [{"where": {"sex": "m"}}]}
    with pytest.raises(SettingsError, match="'units', compare: Nobody has sex = 'm'"):
        fullsample.analyse(wave, checks=False)
    wave["defaults"] = {"by": ["sex", "tenure"]}
    with pytest.raises(SettingsError, match=r"defaults\.by: give a list of lists"):
        fullsample.analyse(wave, checks=False)


def test_a_question_of_the_same_group_makes_groups_though_it_states_no_kind():
    cells = ["sex", "decade", "harm"]
    wave = {
        "survey": {"file": TOOK_PART[:2000], "response_rate": 0.55},
        "population": {"file": PEOPLE.group_by(cells).len("count"), "count": "count"},
        "cells": {"demographics": cells[:2], "outcomes": ["harm"]},
        "defaults": {"group": "both", "imputations": 2, "by": [["smokes"]]},
        "correct": [{"variable": ["smokes", "units"]}],
    }
    assert estimate(fullsample.analyse(wave, checks=False), variable="units", domain="smokes=1")
    wave["defaults"]["by"] = [["units"]]
    with pytest.raises(SettingsError, match="'units' is a number here"):
        fullsample.analyse(wave, checks=False)
