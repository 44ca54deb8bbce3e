"""Each kind of disclosure that an output checker looks for, and what is given back in return."""

import numpy as np
import polars as pl
import pytest

import fullsample
from fullsample.core.errors import InputError, SettingsError
from fullsample.core.view import withheld
from fullsample.disclosure.policy import Policy, load_policy
from tests.release.waves import UNITS, analysed, cleared, people, wave

EXACT = Policy(extra_digits=5)


def by_area(cases, **more):
    """`cases` gives each area's size, and how many there said yes."""
    answers = [(area, int(n < yes)) for area, (size, yes) in cases.items() for n in range(size)]
    survey = pl.DataFrame(answers, ["area", "yes"], orient="row").with_columns(**more)
    return {
        "name": "areas",
        "survey": {"file": survey, "response_rate": 0.6},
        "population": {"file": survey.group_by("area").agg(count=pl.len() * 40), "count": "count"},
        "cells": {"demographics": ["area"]},
        "correct": [{"variable": "yes", "by": [["area"]], "imputations": 2}],
    }


def shown(view, scenario="weighted", **equal):
    rows = view.rows("estimates", scenario=scenario, **equal)
    return {row["domain"]: row["estimate"] for row in rows if not withheld(row)}


def test_two_weightings_are_two_equations():
    """The smallest areas are withheld, and the national figures would solve for both."""
    given = by_area({"a": (400, 60), "b": (300, 41), "c": (120, 21), "d": (60, 2)})
    counts = pl.DataFrame({"area": list("abcd"), "count": [90_000, 70_000, 11_000, 40_000]})
    given["population"]["file"] = counts
    view = cleared(analysed(given), EXACT)
    weightings = sum("all" in shown(view, scenario) for scenario in ("weighted", "raked", "MAR"))
    assert "all" in shown(view)
    assert weightings < 4 - (len(shown(view)) - 1)


def test_a_rate_near_one_gets_a_bound_and_its_base():
    view = cleared(analysed(by_area({"a": (900, 450), "b": (800, 797)})), Policy())
    [row] = view.rows("estimates", scenario="weighted", domain="area=b")
    assert (row["estimate"], row["bound"], row["participants"]) == (None, "over 97%", 800)


def test_withheld_groups_are_pooled():
    cases = {"a": (900, 300), "b": (70, 6), "c": (80, 7), "d": (50, 8)}
    [row] = cleared(analysed(by_area(cases)), Policy()).rows("remainders")
    assert (row["groups"], row["participants"]) == (3, 200)
    assert row["estimate"] == pytest.approx(21 / 200, abs=0.0051)


def test_the_policy_ranks_what_is_cleared_first():
    """Sex and area differ by three people, so only one of the two tables can leave."""
    survey = people(800, areas=("north", "south"), skew=1)
    survey = survey.with_columns(sex=pl.col("area").replace({"north": "f", "south": "m"}))
    survey[survey["area"].eq("north").arg_true()[:3].to_list(), "sex"] = "m"
    stored = analysed(wave(survey, UNITS | {"by": [["sex"], ["area"]]}))
    for first in ("sex", "area"):
        view = cleared(stored, Policy(extra_digits=5, priority=[first]))
        assert {name.split("=")[0] for name in shown(view, statistic="mean")} == {"all", first}
    with pytest.raises(SettingsError, match="Did you mean"):
        cleared(stored, Policy(priority=["aera"]))


def test_opensafely_works_shares_out_from_rounded_counts():
    view = cleared(analysed(by_area({"a": (402, 63), "b": (298, 41)})), load_policy("opensafely"))
    assert shown(view) == pytest.approx(
        {"all": 105 / 700, "area=a": 65 / 400, "area=b": 40 / 300}, abs=5e-5
    )


def test_limits_say_nothing_of_the_digits_that_rounding_hides():
    stored = analysed(by_area({"a": (400, 123), "b": (300, 101)}))
    rows = zip(stored.rows("estimates"), cleared(stored, Policy()).rows("estimates"), strict=True)
    for exact, left in rows:
        assert left["estimate"] == round(exact["estimate"], 2)
        for end in ("lower", "upper"):
            distance = exact[end] - exact["estimate"]
            distance = np.sign(distance) * np.hypot(distance, 1.96 * 0.01 / 12**0.5)
            assert left[end] - left["estimate"] == pytest.approx(distance, abs=0.0005)


def test_limits_of_a_large_survey_allow_for_the_rounding():
    """17.47% is shown as 17%, which is further from it than its own limits are."""
    stored = analysed(by_area({"a": (20_000, 3494), "b": (20_000, 3494)}))
    [exact], [left] = (
        view.rows("estimates", scenario="weighted", domain="all")
        for view in (stored, cleared(stored, Policy()))
    )
    assert left["estimate"] == 0.17 < exact["lower"]
    assert left["lower"] < exact["estimate"] < left["upper"] == pytest.approx(0.1768)


def test_a_standard_error_that_one_answer_makes_stays_inside():
    units = np.random.default_rng(6).gamma(1.2, 8, 3600).round()
    units[0] = 640
    given = by_area({"a": (300, 0), "b": (300, 0), "c": (3000, 0)}, yes=pl.Series(units))
    given["correct"][0]["kind"] = "amount"
    [row] = cleared(analysed(given), Policy()).rows("estimates", scenario="MAR", domain="area=a")
    assert row["estimate"] and (row["se"], row["lower"], row["upper"]) == (None, None, None)


def test_nested_questions_are_audited_together():
    given = by_area({"a": (300, 82), "b": (300, 91), "c": (300, 61)})
    recent = by_area({"a": (300, 47), "b": (300, 56), "c": (300, 60)})["survey"]["file"]["yes"]
    given["survey"]["file"] = given["survey"]["file"].with_columns(recent=recent)
    given["correct"].append(given["correct"][0] | {"variable": "recent"})
    view = cleared(analysed(given), EXACT)
    both = shown(view, variable="yes").keys() & shown(view, variable="recent").keys()
    assert both in ({"all", "area=a"}, {"all", "area=b"})


def test_an_event_graph_is_audited_with_the_estimates():
    given = by_area({"a": (400, 60), "b": (300, 150), "c": (120, 60), "d": (100, 3)})
    given["event_graph"] = [{"variables": ["area", "yes"], "outcome": {"yes": "1"}}]
    view = cleared(analysed(given), EXACT)
    paths = {row["path"] for row in view.rows("event_situations") if not withheld(row)}
    assert len({name for name in paths | set(shown(view)) if name.startswith("area=")}) <= 2


def test_the_populations_own_share_is_given_where_the_participants_is_withheld():
    survey = people(300)
    cells = survey.group_by("sex", "area", "harm").agg(count=pl.len() * 500)
    view = cleared(analysed(wave(survey, population=cells)), Policy())
    [row] = view.rows("composition", domain="area=isle", measure="harm=1")
    assert withheld(row) and row["participants_share"] is None
    assert row["population"] == pytest.approx(survey.filter(area="isle")["harm"].mean(), rel=0.01)


def with_a_stray_name(column, **section):
    register = people(20_000, areas=("north", "south")).select("sex", "area", "harm")
    register[9000, column] = "Quillfeather"
    given = wave(people(800, areas=("north", "south")), UNITS | section)
    graph = {"variables": ["area", "harm"], "outcome": {"harm": "1"}}
    return given | {"population": {"file": register}, "event_graph": [graph]}


@pytest.mark.parametrize("column", ["sex", "area"])
def test_a_label_that_one_person_holds_is_in_no_released_table(column):
    given = with_a_stray_name(column)
    for name, value in given["population"]["file"].row(9000, named=True).items():
        given["survey"]["file"][5, name] = value
    stored = analysed(given)
    assert "Quillfeather" in stored.tables["estimates"].write_csv()
    for name, table in cleared(stored, Policy()).tables.items():
        assert "Quillfeather" not in table.write_csv(), name


def test_nor_is_it_in_an_error():
    with pytest.raises(InputError, match=r"too few answers.*sex=\[a rare label\]"):
        fullsample.analyse(with_a_stray_name("sex", within=["sex"]), checks=False)


@pytest.mark.parametrize("others", [0, 3])
def test_a_mean_does_not_say_that_nearly_everybody_gave_one_answer(others):
    answers = np.r_[np.arange(600) % 5 + 1.0, np.full(80 - others, 4.0), np.ones(others)]
    given = by_area({"a": (300, 0), "b": (300, 0), "c": (80, 0)}, yes=pl.Series(answers))
    given["correct"][0]["kind"] = "continuous"
    assert {"all", "area=c"} & set(shown(cleared(analysed(given), Policy()))) == {"all"}


def test_one_amount_under_two_names_is_not_given_for_groups_two_people_apart():
    survey = people(900).with_columns(again="units", age=pl.int_range(900).clip(0, 2))
    again = {"variable": "again", "among": {"age": "2"}}
    view = cleared(analysed(wave(survey, {"variable": "units"}, again)), EXACT)
    assert len(shown(view, variable="units")) + len(shown(view, variable="again")) == 1


def test_a_tipping_point_counts_as_the_digits_that_it_gives_back():
    """Sex and area differ by two people. Rounding hides their sum, until tipping points undo it."""
    survey = people(1600, areas=("north", "south"), skew=1)
    survey = survey.with_columns(sex=pl.col("area").replace({"north": "f", "south": "m"}))
    survey[survey["area"].eq("north").arg_true()[:2].to_list(), "sex"] = "m"
    units = {"variable": "units", "by": [["sex"], ["area"]]}
    points = [{"threshold": 12, "where": where} for where in ({"sex": "f"}, {"area": "north"})]

    given = wave(survey, units | {"tipping": points})
    given["survey"] = {"file": survey, "response_rate": 0.6, "equal_probability": True}
    view = cleared(analysed(given), Policy())
    assert {"sex=f", "area=north"} <= set(shown(view, "MAR"))
    assert any(map(withheld, view.rows("tipping")))


def test_p_values_bases_and_design_effects_give_no_further_digits():
    given = by_area({"a": (402, 123), "b": (303, 121), "c": (351, 99)}, weight=40.0)
    given["survey"]["weight"] = "weight"
    given["correct"][0] |= {
        "compare": [{"over": "area"}],
        "inequality": {"over": "area", "order": list("abc")},
    }
    stored = analysed(given)
    view = cleared(stored, Policy())
    for name in ("contrasts", "group_tests", "inequality"):
        for exact, left in zip(stored.rows(name), view.rows(name), strict=True):
            if not withheld(left):
                bands = (0.001, 0.01, 0.05, 0.1, 1)
                assert left["p_value"] == min(p for p in bands if p >= exact["p_value"])
        assert view.tables[name]["p_value"].count()
    assert "deff" not in view.tables["estimates"] and "f" not in view.tables["group_tests"]
    for row in view.rows("estimates", scenario="weighted"):
        assert row["weighted_base"] == 40 * row["participants"]


def test_an_index_or_a_test_leaves_only_if_every_group_could():
    given = by_area({"a": (400, 120), "b": (300, 120), "c": (200, 4)})
    given["correct"][0] |= {
        "by": [],
        "compare": [{"over": "area"}],
        "inequality": {"over": "area", "order": list("abc")},
    }
    view = cleared(analysed(given), Policy())
    assert all(map(withheld, view.rows("inequality") + view.rows("group_tests")))
    assert view.rows("inequality") and view.rows("group_tests")


def few_harmed_in_the_east():
    """The corrected figure weights the east's three harmed participants up, and nobody else."""
    survey = people(1500, areas=("north", "south"), skew=1).with_columns(weight=1.0)
    harmed, others = (survey["harm"].eq(each).arg_true().to_list() for each in (1, 0))
    east = pl.int_range(1500).is_in(harmed[:3] + others[:80])
    survey = survey.with_columns(tenure=pl.when(east).then(pl.lit("east")).otherwise("sex"))
    count = pl.len() * (3 + 6 * pl.col("harm").first())
    population = survey.group_by("sex", "area", "harm").agg(count=count)
    return wave(survey, {"variable": "units", "by": [["tenure"]]}, population=population)


def test_a_group_keeps_its_usual_figure_where_the_corrected_one_would_single_a_few_out():
    view = cleared(analysed(few_harmed_in_the_east()), Policy())
    assert "tenure=east" in shown(view) and "tenure=east" not in shown(view, "MAR")
    assert "all" in shown(view, "MAR")
