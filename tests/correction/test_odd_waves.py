"""Tiny and lopsided waves get an answer; undefined ones get a clear refusal."""

import numpy as np
import polars as pl
import pytest

from fullsample import InputError, SettingsError, analyse
from tests.correction.support import UNITS, correct, estimate, row

ALL = {"calls": "calls", "scenarios": "paper", "above": [14], "quantiles": [0.5]}
EQUAL = {"design_weight": None, "equal_probability": True}
col = pl.col


def sound(tables):
    rows = tables["estimates"].filter(domain="all", statistic="mean")
    if said(tables, "no raked figures"):
        assert rows.filter(scenario="raked").select("estimate", "se").row(0) == (None, None)
        rows = rows.remove(scenario="raked")
    assert rows.select("estimate", "se", "lower", "upper").null_count().sum_horizontal()[0] == 0
    assert (rows["lower"] <= rows["upper"]).all()
    return tables


def with_cells(drawn, demographics, outcomes):
    columns = demographics + outcomes
    people = drawn.universe.people
    cells = {"demographics": demographics, "outcomes": outcomes}
    return {"cells": cells, "population": {"file": people.select(columns)}}


def said(tables, words):
    return tables["notes"]["note"].str.contains(words, literal=True).any()


@pytest.mark.parametrize("outcomes", [[], ["harm"], ["harm", "death", "smoker", "health"]])
def test_one_demographic_and_any_number_of_outcomes(drawn, outcomes):
    survey = {"file": drawn.participants.drop_nulls(["smoker", "health"])}
    tables = correct(
        drawn, {"calls": "calls"}, survey=survey, **with_cells(drawn, ["sex"], outcomes)
    )
    assert estimate(sound(tables)) == pytest.approx(estimate(tables, "raked"), abs=0.5)


@pytest.mark.parametrize("rate", [0.05, 0.99])
def test_extreme_response_rates(drawn, rate):
    tables = sound(correct(drawn, ALL, survey={"response_rate": rate, "consent_rate": 1} | EQUAL))
    n = len(drawn.participants)
    assert tables["repair"]["non_participants"].sum() == pytest.approx(round(n / rate) - n)
    nearest = estimate(tables, "raked" if rate < 0.5 else "weighted")
    assert estimate(tables) == pytest.approx(nearest, abs=0.5)


@pytest.mark.parametrize("invited", [25, 60, 200])
def test_tiny_waves(universe, invited):
    for seed in range(4):
        assert said(
            sound(correct(universe.draw(invited, np.random.default_rng(seed)), ALL)), "cells"
        )


def test_raking_a_handful_of_people_gives_no_figure(universe):
    assert estimate(correct(universe.draw(25, np.random.default_rng(0))), "raked") is None


def test_a_group_with_no_participants(drawn):
    survey = {"file": drawn.participants.filter(col("age_group") != "20-24")}
    tables = sound(correct(drawn, ALL | {"by": [["age_group"]]}, survey=survey))
    assert estimate(tables, "weighted", domain="age_group=20-24") is None
    guessed = row(tables, domain="age_group=20-24")
    assert guessed["estimate"] > 0
    assert (guessed["lower"], guessed["participants"]) == (None, 0)
    assert said(tables, "model alone, in: age_group=20-24")
    assert said(tables, "age_group=20-24 was merged with sex=male,age_group=25-29")


def test_no_harmed_participant(drawn):
    tables = sound(correct(drawn, ALL, survey={"file": drawn.participants.filter(harm=0)}))
    assert estimate(tables, "MNAR5M") == estimate(tables)
    assert said(tables, "had no donor") and said(tables, "unshifted")


def test_nobody_harmed_at_all(drawn):
    population = {"file": drawn.universe.cells.filter(harm=0), "count": "count"}
    survey = {"file": drawn.participants.filter(harm=0)}
    tables = sound(correct(drawn, ALL, survey=survey, population=population))
    assert estimate(tables, "MNAR5M") == estimate(tables)


def test_everybody_drinks(drawn):
    tables = correct(drawn, ALL, survey={"file": drawn.participants.with_columns(col("units") + 1)})
    assert estimate(sound(tables), "MNAR3UB") == estimate(tables, "MNAR3M")


@pytest.mark.parametrize("value", [0.0, 5.0])
def test_everybody_gives_one_answer(drawn, value):
    survey = {"file": drawn.participants.with_columns(units=value)}
    found = row(sound(correct(drawn, ALL, survey=survey)))
    assert (found["estimate"], found["se"]) == pytest.approx((value, 0), abs=1e-6)


def test_many_participants_skip_the_question(drawn):
    skipped = pl.when(col("id") % 3 > 0).then("units").alias("units")
    tables = sound(correct(drawn, ALL, survey={"file": drawn.participants.with_columns(skipped)}))
    assert estimate(tables) == pytest.approx(estimate(tables, "raked"), abs=0.5)


def test_no_name_or_label_is_special(drawn):
    names = {"sex": "estimate", "age_group": "people", "harm": "c0", "units": "cell"}
    words = col("c0").cast(str).replace({"0": "well", "1": "admitted"})
    tables = correct(
        drawn,
        ALL | {"variable": "cell", "within": ["estimate"], "by": [["estimate"]]},
        survey={"file": drawn.participants.rename(names).with_columns(words)},
        population={
            "file": drawn.universe.cells.rename(names, strict=False).with_columns(words),
            "count": "count",
        },
        cells={"demographics": ["estimate", "people", "deprivation"], "outcomes": ["c0", "death"]},
    )
    usual = estimate(correct(drawn, ALL), "MNAR5M", domain="sex=male")
    assert estimate(tables, "MNAR5M", domain="estimate=male") == pytest.approx(usual, abs=1.5)
    assert "c0=well" not in tables["composition"]["measure"]
    assert set(tables["estimates"]["by_estimate"]) == {None, "male", "female"}


def test_a_stratum_of_one_cluster_needs_a_rule(clustered):
    alone = pl.when(psu=1).then(999).otherwise("stratum").alias("stratum")
    survey = {"file": clustered.participants.with_columns(alone)}
    with pytest.raises(InputError, match=r"stratum 999.*lonely_psu"):
        correct(clustered, survey=survey)
    rules = [
        sound(correct(clustered, survey=survey | {"lonely_psu": rule}))
        for rule in ("certainty", "adjust", "average")
    ]
    assert len({estimate(tables, "weighted") for tables in rules}) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda c: pl.concat([c, c.head(1)]), "more than one row"),
        (
            lambda c: c.with_columns(col("count") * pl.when(death=1).then(-1).otherwise(1)),
            "negative",
        ),
        (lambda c: c.filter(death=0), "participants but no population"),
    ],
)
def test_a_population_that_cannot_be_used(drawn, change, words):
    with pytest.raises(InputError, match=words):
        correct(drawn, population={"file": change(drawn.universe.cells), "count": "count"})


def test_a_stratum_with_no_answers(drawn):
    with pytest.raises(InputError, match=r"sex=male.*within"):
        correct(drawn, survey={"file": drawn.participants.filter(sex="female")})


@pytest.mark.parametrize(
    ("section", "survey", "words"),
    [
        ({}, {"response_rate": 60}, "write 0.6"),
        ({}, {"response_rate": None}, "add response_rate"),
        ({}, {"response_rate": 1, "consent_rate": 1}, "nobody to rebuild"),
        ({}, {"response_rate": 1e-7}, "exceeds"),
        ({"imputations": 1}, {}, "greater than or equal to 2"),
        ({"imputation": 5}, {}, "Did you mean 'imputations'"),
        ({"within": ["sexx"]}, {}, "Did you mean 'sex'"),
        ({"by": [["smoker"]], "method": "paper"}, {}, "not in .cells."),
        ({"scenarios": ["MNAR1M"]}, {}, "need `calls`"),
        ({"scenarios": ["MNAR3M"], "kind": "continuous"}, {}, 'kind = "amount"'),
        ({"custom": [{"name": "MAR"}]}, {}, "a new name"),
        (
            {"custom": [{"name": "x", "shifts": [{"where": {"sex": "mal"}, "delta": 1}]}]},
            {},
            "'male'",
        ),
        ({"standardise": "deprivation", "standard": "esp2013"}, {}, "not an age band"),
        ({"tipping": [{"threshold": 1, "statistic": "above_3"}]}, {}, "no statistic"),
    ],
)
def test_settings_that_cannot_be_used(drawn, section, survey, words):
    with pytest.raises(SettingsError, match=words):
        correct(drawn, section, survey=survey)


def test_a_continuous_answer_may_lie_far_from_zero(drawn):
    far = {"file": drawn.participants.with_columns(col("units").round() + 100_000)}
    near = {"file": drawn.participants.with_columns(col("units").round())}
    a, b = (row(correct(drawn, {"kind": "continuous"}, survey=survey)) for survey in (far, near))
    assert (a["estimate"] - 100_000, a["se"]) == pytest.approx((b["estimate"], b["se"]), abs=1e-3)


def test_a_number_that_another_section_reads_as_a_category(drawn):
    both = correct(drawn, {"calls": "calls"}, {"variable": "calls", "kind": "category"})
    assert estimate(both, "MNAR1M") == estimate(correct(drawn, {"calls": "calls"}), "MNAR1M")


def test_a_yes_or_no_demographic_needs_no_list_of_labels(drawn):
    words = col("sex").replace({"male": "Yes", "female": "No"})
    tables = correct(
        drawn,
        {"variable": "sex", "kind": "binary"},
        survey={"file": drawn.participants.with_columns(words)},
        population={"file": drawn.universe.cells.with_columns(words), "count": "count"},
    )
    assert estimate(tables, domain="sex=Yes") == 1


def test_a_wrong_label_does_not_list_peoples_answers(drawn):
    with pytest.raises(SettingsError, match=r"^Nobody has units = 'x'. Check the column.$"):
        correct(drawn, {"kind": "binary", "yes": ["x"]})


def test_a_resample_that_misses_a_whole_stratum(drawn):
    """Men are one cluster, and few of them drink."""
    men = col("sex") == "male"
    rows = drawn.participants.with_columns(
        psu=pl.when(men).then(0).otherwise("id"), units=10.0 * (col("id") % 20 == 0)
    )
    tables = correct(drawn, {"kind": "amount"}, survey={"file": rows, "psu": "psu"})
    assert estimate(tables, domain="sex=male") < 1


def test_a_total_needs_the_size_of_the_population(drawn):
    wave = drawn.wave(True, correct=[UNITS | {"totals": True}])
    del wave["population"], wave["survey"]["design_weight"], wave["non_participants"]["weight"]
    with pytest.raises(SettingsError, match="population's size"):
        analyse(wave, checks=False)


def test_a_group_cannot_take_the_name_of_another_analysis(drawn):
    with pytest.raises(SettingsError, match="Rename the group"):
        correct(drawn, {}, {"variable": "smoker", "kind": "binary", "group": "units"})


def test_one_outlying_covariate_does_not_carry_the_mean_away(drawn):
    wave = drawn.wave(True, correct=[UNITS | {"covariates": ["income"]}])
    survey, absent = wave["survey"], wave["non_participants"]
    survey["file"] = survey["file"].with_columns(income=col("units").fill_null(0).sqrt() // 3)
    means = []
    for top in (1, 100):
        income = pl.when(pl.int_range(pl.len()) == 0).then(top).otherwise(1)
        absent["file"] = absent["file"].with_columns(income=income)
        means.append(estimate(analyse(wave, checks=False)))
    assert means[1] == pytest.approx(means[0], abs=0.5)
