"""A question that was put only to some people."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fullsample
from fullsample.core.errors import InputError, SettingsError
from fullsample.disclosure.policy import Policy
from tests.release.waves import analysed, cleared

AGES = ["16-24", "25-44", "45-64", "65+"]


def universe(size=200_000):
    """The harmed smoke more often and more heavily, and take part less."""
    rng = np.random.default_rng(3)
    sex, age = rng.choice(["female", "male"], size), rng.choice(AGES, size)
    harm = rng.random(size) < 0.2
    smokes = rng.random(size) < np.where(harm, 0.6, 0.2)
    invited = (sex == "female") & np.isin(age, AGES[1:3])
    columns = {
        "sex": sex,
        "age": age,
        "harm": harm * 1,
        "smokes": smokes * 1,
        "cigarettes": np.where(smokes, rng.poisson(np.where(harm, 22, 9)) + 1, np.nan),
        "screened": np.where(invited, rng.random(size) < np.where(harm, 0.4, 0.8), np.nan),
        "responds": rng.random(size) < np.where(harm, 0.25, 0.6) * np.where(sex == "male", 0.7, 1),
    }
    return pl.DataFrame(columns).fill_nan(None)


PEOPLE = universe()
INVITED = PEOPLE.head(24_000)
SURVEY = INVITED.filter("responds")
WOMEN = {"variable": "screened", "kind": "binary", "among": {"sex": "female", "age": "25-64"}}
SMOKES = {"variable": "smokes", "kind": "binary"}
CIGARETTES = {"variable": "cigarettes", "kind": "amount", "among": {"smokes": "yes"}}


def wave(*sections, survey=SURVEY):
    design = {"response_rate": len(SURVEY) / len(INVITED), "equal_probability": True}
    return {
        "name": "asked",
        "survey": {"file": survey, **design},
        "population": {"file": PEOPLE.group_by("sex", "age", "harm").len("n"), "count": "n"},
        "cells": {"demographics": ["sex", "age"], "outcomes": ["harm"]},
        "correct": [{"totals": True, "imputations": 20} | each for each in sections],
    }


def figure(tables, variable, statistic="mean", scenario="MAR", domain="all"):
    where = {"statistic": statistic, "scenario": scenario, "domain": domain}
    return tables["estimates"].filter(variable=variable, **where).row(0, named=True)


def assert_on_target(tables, variable, scenario="MAR"):
    for statistic, truth in (("mean", PEOPLE[variable].mean()), ("total", PEOPLE[variable].sum())):
        found = figure(tables, variable, statistic, scenario)
        assert found["estimate"] == approx(truth, abs=3 * found["se"])
        assert found["se"] < 0.025 * truth


def test_only_the_cells_that_were_asked_are_imputed_and_totalled():
    tables = fullsample.analyse(wave(WOMEN | {"by": [["age"]]}), checks=False)
    for scenario in ("MAR", "raked"):
        assert_on_target(tables, "screened", scenario)
    assert set(tables["estimates"]["domain"]) == {"all", "age=25-44", "age=45-64"}
    assert figure(tables, "screened")["participants"] == SURVEY["screened"].count()
    absent = INVITED.filter(~pl.col("responds"))["screened"].count()
    assert tables["repair"]["non_participants"].sum() == approx(absent, rel=0.05)


@pytest.mark.parametrize(
    "sections",
    [[CIGARETTES], [CIGARETTES, SMOKES], [CIGARETTES | {"group": "g"}, SMOKES | {"group": "g"}]],
    ids=["alone", "beside its filter", "in one group"],
)
def test_a_question_among_smokers_is_corrected_for_who_smokes_too(sections):
    tables = fullsample.analyse(wave(*sections), checks=False)
    for scenario in ("MAR", "raked"):
        assert_on_target(tables, "cigarettes", scenario)
    assert figure(tables, "cigarettes", scenario="weighted")["estimate"] == approx(
        SURVEY["cigarettes"].mean()
    )
    assert figure(tables, "cigarettes")["participants"] == SURVEY["smokes"].sum()
    assert set(tables["estimates"]["variable"]) == {each["variable"] for each in sections}
    assert not any("no answer" in note or "asked" in note for note in tables["notes"]["note"])


def test_smokers_who_skip_the_question_do_not_shrink_its_total():
    skipped = pl.when(pl.int_range(pl.len()) % 3 > 0).then("cigarettes")
    whole, gappy = (
        fullsample.analyse(wave(CIGARETTES, survey=each), checks=False)
        for each in (SURVEY, SURVEY.with_columns(skipped))
    )
    for scenario in ("weighted", "raked", "MAR"):
        totals = [figure(t, "cigarettes", "total", scenario)["estimate"] for t in (whole, gappy)]
        assert totals[1] == approx(totals[0], rel=0.03)


def test_a_shift_in_who_smokes_reaches_the_total_smoked():
    more = {"custom": [{"name": "more", "shifts": [{"delta": 1}]}]}
    tables = fullsample.analyse(
        wave(SMOKES | more, CIGARETTES | {"custom": [{"name": "more"}]}), checks=False
    )
    smokers, smoked = (
        figure(tables, name, "total", "more")["estimate"]
        / figure(tables, name, "total")["estimate"]
        for name in ("smokes", "cigarettes")
    )
    assert smokers > 1.2 and smoked == approx(smokers, rel=0.06)


def test_every_other_figure_is_among_those_asked_too():
    more = {
        "by": [["sex"]],
        "above": [20],
        "quantiles": [0.5],
        "standardise": "age",
        "compare": [{"where": {"harm": "1"}, "reference": {"harm": "0"}}],
        "association": [{"terms": ["harm"]}],
        "tipping": [{"threshold": 18}],
        "custom": [{"name": "sales", "calibrate": {"total": 1.2e6, "share": 1}}],
        "export": ["MAR"],
    }
    view = analysed(wave(CIGARETTES | more))
    tables, smoked = view.tables, PEOPLE["cigarettes"].drop_nulls()
    assert figure(tables, "cigarettes", "above_20")["estimate"] == approx(
        (smoked > 20).mean(), abs=0.03
    )
    assert figure(tables, "cigarettes", "quantile_0.5")["estimate"] == approx(
        smoked.median(), abs=1
    )
    assert figure(tables, "cigarettes", "standardised_mean")["estimate"] == approx(
        smoked.mean(), abs=0.5
    )
    assert figure(tables, "cigarettes", "total", "sales")["estimate"] == approx(1.2e6, rel=0.01)
    gap = tables["contrasts"].filter(statistic="mean", scenario="MAR", contrast="difference")
    slope = tables["associations"].filter(scenario="MAR", term="harm=1")
    assert [gap["estimate"].item(), slope["estimate"].item()] == approx([13, 13], abs=0.6)
    assert tables["tipping"].filter(limit="estimate")["multiple"].item() > 0
    completed = tables["completed"].filter(pl.col(".imp") > 0)
    assert (completed["cigarettes"].is_not_null() == (completed[".asked.cigarettes"] == 1)).all()
    assert tables["distributions"].filter(bin="0")["imputed"].item() == 0
    assert cleared(view, Policy()).rows("estimates", scenario="MAR")[0]["estimate"]


@pytest.mark.parametrize(
    ("sections", "group"),
    [
        ([WOMEN | {"among": {}}], "sex=male"),
        ([WOMEN | {"among": {"sex": "female"}}], "age=16-24"),
        ([CIGARETTES | {"among": {}}, SMOKES], "smokes=0"),
    ],
)
def test_nobody_is_imputed_in_a_group_in_which_nobody_answered(sections, group):
    with pytest.raises(InputError, match=f"nobody answered in {group}.*`among`"):
        fullsample.analyse(wave(*sections), checks=False)


def test_a_group_is_imputed_for_the_same_cells():
    with pytest.raises(SettingsError, match="`among` the same cells"):
        fullsample.analyse(wave(WOMEN | {"group": "g"}, SMOKES | {"group": "g"}), checks=False)


def test_validation_scores_the_cells_asked_and_says_what_it_leaves_out():
    given = wave(WOMEN, CIGARETTES, survey=SURVEY.head(3000)) | {"validation": {"waves": 10}}
    tables = fullsample.analyse(given, checks=False)
    scores = tables["validation"].filter(scenario="MAR", statistic="mean")
    assert scores["variable"].to_list() == ["screened"]
    assert scores["truth"].item() == approx(PEOPLE["screened"].mean(), abs=0.05)
    assert "not scored" in "".join(tables["notes"].filter(subject="cigarettes")["note"])


def followed_up(people):
    """Smokers are asked whether they tried to stop, and those who did, how often. Those who were
    screened are asked how often."""
    rng = np.random.default_rng(8)
    tried = pl.when(smokes=1).then(pl.Series(rng.random(len(people)) < 0.5).cast(pl.Int64))
    times = pl.Series(rng.poisson(5, len(people)) + 1)
    return people.with_columns(tried=tried).with_columns(
        tries=pl.when(tried=1).then(times), screenings=pl.when(screened=1).then(times)
    )


FOLLOWED = followed_up(PEOPLE)
FOLLOWED_SURVEY = FOLLOWED.head(len(INVITED)).filter("responds")
TRIED = {"variable": "tried", "kind": "binary", "among": {"smokes": 1}}
TRIES = {"variable": "tries", "kind": "amount", "among": {"tried": 1}}
SCREENINGS = {"variable": "screenings", "kind": "amount", "among": {"screened": 1}}


def with_skips(survey, share, *columns):
    answered = pl.Series(np.random.default_rng(9).random(len(survey)) >= share)
    return survey.with_columns(pl.when(answered).then(c).alias(c) for c in columns)


@pytest.mark.parametrize("skipped", [0, 0.3])
@pytest.mark.parametrize(("first", "second"), [(TRIED, TRIES), (WOMEN, SCREENINGS)])
def test_whoever_was_not_asked_a_filter_was_not_asked_what_follows(first, second, skipped):
    name = second["variable"]
    survey = with_skips(FOLLOWED_SURVEY, skipped, first["variable"], name)
    tables = fullsample.analyse(wave(first, second, survey=survey), checks=False)
    for scenario in ("MAR", "raked"):
        found = figure(tables, name, "total", scenario)
        assert found["estimate"] == approx(FOLLOWED[name].sum(), abs=3 * found["se"])
        assert found["se"] < 0.04 * found["estimate"]


def test_skipped_filters_are_filled_alike_in_any_order_of_the_rows():
    survey = with_skips(FOLLOWED_SURVEY, 0.3, "tried", "tries")
    one, other = (
        figure(fullsample.analyse(wave(TRIED, TRIES, survey=rows), checks=False), "tries", "total")
        for rows in (survey, survey.reverse())
    )
    assert one == other


@pytest.mark.parametrize(
    ("section", "survey", "words"),
    [
        (TRIES, FOLLOWED_SURVEY, "blank for many"),
        (
            {"variable": "cigarettes", "kind": "amount", "among": {"abstains": 1}},
            SURVEY.with_columns(abstains=pl.when(smokes=0).then(1), cigarettes="harm"),
            "blank for many",
        ),
        (
            CIGARETTES,
            SURVEY.with_columns(pl.when(pl.col("age") != "65+").then("smokes").alias("smokes")),
            "'smokes': nobody answered in age=65",
        ),
    ],
)
def test_a_filter_whose_blanks_are_not_skips_is_refused(section, survey, words):
    with pytest.raises(InputError, match=words):
        fullsample.analyse(wave(section, survey=survey), checks=False)


@pytest.mark.parametrize("assumption", [{"shifts": [{"delta": 1}]}, {"odds_ratio": 0.4}])
def test_a_shift_in_who_smokes_leaves_fewer_who_do_not(assumption):
    survey = SURVEY.with_columns(walks=pl.when(smokes=0).then(10 + pl.int_range(pl.len()) % 3))
    walks = {"variable": "walks", "kind": "amount", "among": {"smokes": 0}}
    sections = SMOKES | {"custom": [{"name": "more"} | assumption]}
    tables = fullsample.analyse(
        wave(sections, walks | {"custom": [{"name": "more"}]}, survey=survey), checks=False
    )
    smokers = figure(tables, "smokes", scenario="more")["estimate"]
    assert smokers > 1.2 * figure(tables, "smokes")["estimate"]
    found = figure(tables, "walks", "total", "more")["estimate"]
    assert found == approx(11 * (1 - smokers) * len(PEOPLE), rel=0.02)


def test_an_outcome_with_which_nobody_answered_is_refused():
    survey = SURVEY.with_columns(smokes=pl.when(harm=0).then("smokes"))
    with pytest.raises(InputError, match="nobody answered in harm=1"):
        fullsample.analyse(wave(SMOKES, survey=survey), checks=False)


def test_a_covariate_beyond_which_nobody_answered_is_refused():
    invited = INVITED.with_columns(years=20 + pl.int_range(pl.len()) % 60)
    survey = invited.filter("responds")
    cut = survey.with_columns(smokes=pl.when(pl.col("years") < 65).then("smokes"))
    section = SMOKES | {"covariates": ["years"]}
    register = {"non_participants": {"file": invited.filter(~pl.col("responds"))}}
    with pytest.raises(InputError, match="the highest values of years"):
        fullsample.analyse(wave(section, survey=cut) | register, checks=False)
    told = wave(section | {"among": {"years": "20-64"}}, survey=cut) | register
    found = figure(fullsample.analyse(told, checks=False), "smokes", "total")
    assert found["estimate"] == approx(0.75 * PEOPLE["smokes"].sum(), abs=3 * found["se"])
