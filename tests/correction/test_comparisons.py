"""Contrasts with their p-values, tests of a whole grouping, and the indices of inequality."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fullsample
from fullsample.core.errors import SettingsError
from fullsample.stats.inequality import equality_test, inequality_indices
from tests.correction.support import correct, estimate, row

col = pl.col


def analysed(people, survey=None, **section):
    wave = {
        "survey": {"file": people.with_columns(all=pl.lit("x")), "response_rate": 0.5}
        | (survey or {}),
        "population": {"file": pl.DataFrame({"all": "x", "count": 10**7}), "count": "count"},
        "cells": {"demographics": ["all"]},
        "correct": [{"variable": "y", "kind": "continuous"} | section],
    }
    return fullsample.analyse(wave, checks=False)


def groups(sizes, seed=0, labels=None):
    group = np.repeat(np.arange(len(sizes)), sizes)
    y = np.random.default_rng(seed).normal(10 + 0.2 * group, 1 + group / 4)
    return pl.DataFrame({"g": np.array(labels)[group] if labels else group, "y": y})


def test_a_difference_has_welchs_p_value():
    people = groups([300, 200])
    tables = analysed(people, compare=[{"over": "g", "reference": {"g": 0}}])
    [ours] = tables["contrasts"].filter(scenario="weighted", contrast="difference").to_dicts()
    theirs = stats.ttest_ind(*(people.filter(g=k)["y"] for k in (1, 0)), equal_var=False)
    assert (ours["domain"], ours["reference"]) == ("g=1", "g=0")
    assert [ours["p_value"], ours["df"]] == approx([theirs.pvalue, theirs.df], rel=0.02)
    assert row(tables, "weighted", "group_tests")["p_value"] == approx(theirs.pvalue, rel=0.02)


def test_the_test_of_a_grouping_is_near_welchs_analysis_of_variance():
    people = groups([300, 200, 60, 400], 3)
    ours = row(analysed(people, compare=[{"over": "g"}]), "weighted", "group_tests")
    theirs = stats.f_oneway(*(people.filter(g=k)["y"] for k in range(4)), equal_var=False)
    assert (ours["f"], ours["df_between"]) == approx((theirs.statistic, 3), rel=0.02)


def test_groups_with_few_degrees_of_freedom_do_not_inflate_the_test():
    samples = np.random.default_rng(0).normal(size=(2000, 10, 6))
    errors, df = samples.var(axis=2, ddof=1) / 6, np.full(10, 5.0)

    def rejected(df):
        each = zip(samples.mean(axis=2), errors, strict=True)
        return np.mean([equality_test(m, np.diag(v), df, 50).p_value < 0.05 for m, v in each])

    assert 0.02 < rejected(df) < 0.06
    assert rejected(df * 1000) > 0.1


def test_a_small_group_with_no_event_is_no_evidence():
    people = pl.DataFrame({"g": [0] * 3000 + [1] * 25, "y": [1] * 150 + [0] * 2875})
    tables = analysed(people, kind="binary", compare=[{"over": "g", "reference": {"g": 0}}])
    assert (tables["group_tests"]["p_value"] > 0.2).all()
    assert (tables["contrasts"].filter(contrast="difference")["p_value"] > 0.2).all()


def test_a_group_against_everyone_allows_for_being_part_of_it():
    tables = analysed(
        groups([300, 100]), compare=[{"over": "g"}, {"where": {"g": 1}, "reference": {"g": 0}}]
    )
    gaps = tables["contrasts"].filter(scenario="weighted", contrast="difference", domain="g=1")
    assert gaps["reference"].to_list() == ["all", "g=0"]
    assert gaps["estimate"][0] == approx(0.75 * gaps["estimate"][1])
    assert gaps["se"][0] == approx(0.75 * gaps["se"][1], rel=0.03)


def test_p_values_agree_with_the_limits(clustered):
    compare = [{"over": "age_group"}, {"over": "health", "where": {"sex": "male"}}]
    more = {"above": [14], "calls": "calls", "association": [{"terms": ["age_group"]}]}
    tables = correct(clustered, {"compare": compare, "standardise": "deprivation"} | more)
    for rows in (tables["contrasts"], tables["associations"].with_columns(contrast=pl.lit(""))):
        excluded = ~(col("contrast") == "ratio").cast(float).is_between("lower", "upper")
        assert rows.select((excluded == (col("p_value") < 0.05)).all(), some=excluded.any()).row(
            0
        ) == (True, True)
    assert set(tables["contrasts"]["reference"]) == {"all", "sex=male"}


def test_the_indices_are_a_weighted_line_through_the_midpoint_ranks():
    figures, people = np.array([8.0, 11, 12, 20]), np.array([4.0, 1, 3, 2])
    slope, start = np.polyfit([0.2, 0.45, 0.65, 0.9], figures, 1, w=np.sqrt(people))
    found, gradient = inequality_indices(figures, people)
    assert found == approx([slope, 1 + slope / start, slope / np.average(figures, weights=people)])
    nudged = [inequality_indices(figures + 1e-6 * step, people).estimate for step in np.eye(4)]
    assert approx((np.array(nudged) - found) / 1e-6, rel=1e-4) == gradient.T


def test_a_doubt_that_all_groups_share_leaves_the_slope_alone(drawn):
    section = {"variable": "wellbeing", "kind": "continuous", "by": []}
    section["custom"] = [{"name": "doubt", "shifts": [{"delta": 0, "sd": 3}]}]
    section["inequality"] = {"over": "deprivation", "most_disadvantaged": 1}
    tables = correct(drawn, section)
    before, after = (row(tables, name, "inequality", index="SII") for name in ("MAR", "doubt"))
    assert row(tables, "doubt")["se"] > 6 * row(tables)["se"]
    assert after["se"] < 2.5 * before["se"]


@pytest.mark.parametrize(
    ("labels", "keys"),
    [
        (["Q10", "Q9", "Q2"], {"most_disadvantaged": "Q2"}),
        (["£500", "£1,000", "£20,000"], {"most_disadvantaged": "£20,000"}),
        (["high", "middle", "low"], {"order": ["low", "middle", "high"]}),
    ],
)
def test_the_order_comes_from_numbers_or_a_list(labels, keys):
    sizes = [100, 300, 200]
    plain = analysed(groups(sizes), inequality={"over": "g", "most_disadvantaged": 2})
    named = analysed(groups(sizes, labels=labels), inequality={"over": "g"} | keys)
    assert estimate(plain, table="inequality", index="SII") > 0
    assert named["inequality"]["estimate"].to_list() == approx(
        plain["inequality"]["estimate"].to_list()
    )


@pytest.mark.parametrize(
    ("labels", "worst"),
    [
        (["high", "middle", "low"], "high"),
        (["1", "2", "3"], "2"),
        (["under 5", "5-9", "10+"], "under 5"),
    ],
)
def test_an_order_that_is_not_plain_is_asked_for(labels, worst):
    with pytest.raises(SettingsError, match="order ="):
        analysed(
            groups([99] * 3, labels=labels), inequality={"over": "g", "most_disadvantaged": worst}
        )
