"""Other kinds of variable, groups, registers, and the questions about how wrong one could be."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

import fullsample
from tests.correction.support import correct, estimate, row, weighted_mean

KINDS = {"units": "amount", "smoker": "binary", "health": "category", "wellbeing": "continuous"}
EVERY_KIND = [{"variable": variable, "kind": kind} for variable, kind in KINDS.items()]


def absentees(tables):
    return tables["completed"].filter(pl.col(".imp") > 0, ~pl.col(".participant"))


def one_cell(answers, **section):
    """The non-participants imputed for half of a population that has a single cell."""
    wave = {
        "survey": {"file": pl.DataFrame({"y": answers, "all": "x"}), "response_rate": 0.5},
        "population": {"file": pl.DataFrame({"all": ["x"]})},
        "cells": {"demographics": ["all"]},
        "correct": [{"variable": "y", "imputations": 40, "export": ["s"]} | section],
    }
    return absentees(fullsample.analyse(wave, checks=False))["y"]


@pytest.mark.parametrize("register", [False, True])
@pytest.mark.parametrize("group", [None, "together"])
def test_every_kind_finds_the_truth_in_a_large_wave(universe, register, group):
    large = universe.draw(60_000, np.random.default_rng(3))
    sections = [section | {"group": group, "imputations": 5} for section in EVERY_KIND]
    tables = correct(large, *sections, register=register)
    truth = {(name, "mean"): universe.people[name].mean() for name in KINDS if name != "health"}
    truth["health", "share_poor"] = (universe.people["health"] == "poor").mean()
    for (variable, statistic), value in truth.items():
        found = row(tables, variable=variable, statistic=statistic)
        assert abs(found["estimate"] - value) < 3.5 * found["se"]
    shares = tables["estimates"].filter(variable="health", scenario="MAR", domain="all")
    assert shares["estimate"].sum() == pytest.approx(1)


def test_a_binary_shift_is_on_the_log_odds():
    custom = [{"name": "s", "shifts": [{"delta": 0.8}]}]
    drawn = one_cell([1] * 600 + [0] * 1400, kind="binary", custom=custom)
    assert drawn.mean() == pytest.approx(expit(logit(0.3) + 0.8), abs=0.01)


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_category_shift_multiplies_one_levels_odds(level):
    custom = [{"name": "s", "shifts": [{"delta": np.log(2), "level": level}]}]
    drawn = one_cell(["a", "b", "b", "c"] * 500, kind="category", custom=custom)
    for label, chance in ({"a": 0.2, "b": 0.4, "c": 0.2} | {level: 0.4}).items():
        assert (drawn == label).mean() == pytest.approx(chance, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "values"), [("amount", [0, 1, 2, 5]), ("continuous", [-2, 0, 3]), ("binary", [0, 1])]
)
def test_the_selection_model_tilts_the_participants_distribution(kind, values):
    drawn = one_cell(values * 600, kind=kind, custom=[{"name": "s", "odds_ratio": 0.7}])
    odds = 0.7 ** -np.array(values, float)
    for value, chance in zip(values, odds / odds.sum(), strict=True):
        assert (drawn == value).mean() == pytest.approx(chance, abs=0.012)


def test_a_group_keeps_relations_that_separate_imputation_would_lose(drawn):
    twin = (pl.col("wellbeing") > pl.col("wellbeing").median()).cast(int).alias("content")
    survey = {"file": drawn.participants.with_columns(twin)}
    sections = [
        {"variable": "wellbeing", "kind": "continuous", "group": "g", "export": ["MAR"]},
        {"variable": "content", "kind": "binary", "group": "g"},
    ]
    seen = survey["file"].select(pl.corr("wellbeing", "content")).item()
    imputed = absentees(correct(drawn, *sections, survey=survey))
    assert imputed.select(pl.corr("wellbeing", "content")).item() == pytest.approx(seen, abs=0.03)


def test_a_registers_continuous_covariate_removes_bias_that_cells_cannot():
    rng = np.random.default_rng(0)
    income = rng.normal(size=20_000)
    people = pl.DataFrame({"sex": rng.choice(["f", "m"], 20_000), "income": income})
    people = people.with_columns(y=10 + 3 * income + rng.normal(size=20_000))
    took_part = rng.random(20_000) < expit(income)
    section = {"variable": "y", "kind": "continuous", "covariates": ["income"], "imputations": 10}
    wave = {
        "survey": {"file": people.filter(took_part)},
        "non_participants": {"file": people.filter(~took_part).drop("y")},
        "cells": {"demographics": ["sex"]},
        "correct": [section],
    }
    tables = fullsample.analyse(wave, checks=False)
    assert estimate(tables, "raked") > 11
    assert estimate(tables) == pytest.approx(people["y"].mean(), abs=0.04)


def test_a_table_of_non_participants_equals_their_records(drawn):
    cells = [*drawn.universe.demographics, *drawn.universe.outcomes]
    records, table = drawn.non_participants, drawn.non_participants.group_by(cells).len("n")
    one = correct(
        drawn, survey={"weight": None, "design_weight": None}, non_participants={"file": records}
    )
    other = correct(
        drawn,
        survey={"weight": None, "design_weight": None},
        non_participants={"file": table, "count": "n"},
    )
    assert one["estimates"].equals(other["estimates"])


@pytest.mark.parametrize(("statistic", "threshold"), [("mean", 19.0), ("above_14", 0.3)])
def test_at_the_tipping_point_the_estimate_meets_the_threshold(drawn, statistic, threshold):
    asked = {"above": [14], "tipping": [{"statistic": statistic, "threshold": threshold}]}
    tables = correct(drawn, asked)
    points = dict(tables["tipping"].select("limit", "multiple").rows())
    assert points["upper"] < points["estimate"] < points["lower"]
    custom = [{"name": limit, "shifts": [{"delta": delta}]} for limit, delta in points.items()]
    again = correct(drawn, {"above": [14], "custom": custom})
    for limit in points:
        assert row(again, limit, statistic=statistic)[limit] == pytest.approx(threshold, abs=1e-3)
    assert tables["tipping_curve"]["estimate"].is_sorted()


def test_a_threshold_out_of_reach_has_no_tipping_point(drawn):
    tables = correct(drawn, {"tipping": [{"threshold": 1.0}]})
    assert tables["tipping"]["multiple"].null_count() == 3


def test_shifts_are_calibrated_to_an_outside_figure(drawn):
    people = len(drawn.universe.people)
    custom = [
        {"name": "half", "calibrate": {"mean": 25, "share": 0.5}},
        {"name": "all", "calibrate": {"total": 25 * people, "share": 1}},
    ]
    tables = correct(drawn, {"custom": custom})
    assert estimate(tables, "half") == pytest.approx((estimate(tables) + 25) / 2, abs=1e-4)
    assert estimate(tables, "all") == pytest.approx(25, abs=1e-4)


def test_the_european_standard_weights_the_bands(drawn):
    section = {"by": [["age_group"]], "standardise": "age_group", "standard": "esp2013"}
    tables = correct(drawn, section)
    bands = tables["estimates"].filter(pl.col("age_group").is_not_null(), scenario="MAR")
    bands = bands.with_columns(esp=pl.Series([60, 60, 65, 70, 70, 70, 70, 65, 60]))
    expected = weighted_mean(bands, pl.col("estimate"), "esp")
    assert estimate(tables, statistic="standardised_mean") == pytest.approx(expected)


def test_a_linked_outcome_is_restored_to_the_populations_share(drawn):
    tables = correct(drawn, {"variable": "harm", "kind": "binary", "imputations": 70})
    truth, found = drawn.universe.people["harm"].mean(), row(tables)
    assert estimate(tables, "weighted") < 0.85 * truth
    assert [found[key] for key in ("estimate", "lower", "upper")] == pytest.approx([truth] * 3)
    assert found["se"] < 1e-9 < found["se_rubin"]


def test_heaped_answers_stay_heaped(drawn):
    heaped = drawn.participants.with_columns((pl.col("units") / 7).round() * 7)
    imputed = absentees(correct(drawn, {"export": ["MAR"]}, survey={"file": heaped}))
    assert (imputed["units"] % 7 == 0).mean() > 0.99


def test_a_binary_answer_may_follow_two_demographics_jointly():
    """Main effects are nil here, and those who say yes sit in the cells that respond least."""
    cells = pl.DataFrame({"a": list("xxyy"), "b": list("pqpq"), "count": 10_000})
    people = cells[np.repeat(range(4), [600, 2400, 2400, 600])].with_row_index()
    chance = pl.when((pl.col("a") == "x") == (pl.col("b") == "p")).then(7).otherwise(3)
    wave = {
        "survey": {
            "file": people.with_columns(y=pl.col("index") % 10 < chance),
            "response_rate": 0.5,
        },
        "population": {"file": cells, "count": "count"},
        "cells": {"demographics": ["a", "b"]},
        "correct": [{"variable": "y", "kind": "binary"}],
    }
    assert estimate(fullsample.analyse(wave, checks=False)) == pytest.approx(0.5, abs=0.01)
