from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest

from fullsample.core.errors import SettingsError, VerificationError
from fullsample.core.rules import Rule
from fullsample.core.view import MARKER, withheld
from fullsample.disclosure.policy import Policy, load_policy
from fullsample.disclosure.primary import Status, verdicts
from tests.release.waves import UNITS, analysed, cleared, people, wave

RULE = Rule(
    "T", (), ("x",), denominator="n", numerator="k", dominance="top", parameters="p", floors=("f",)
)
EXACT = Policy(extra_digits=5)
"""With these digits rounding protects nothing, so the audit alone must."""


def statuses(table, rule, policy):
    return [each.status for each in verdicts(table, rule, policy)]


@pytest.mark.parametrize(
    ("row", "status"),
    [
        ({"n": 50}, Status.SHOWN),
        ({"n": 49}, Status.CAUTION),
        ({"n": 29}, Status.UNRELIABLE),
        ({"n": 9}, Status.CONFIDENTIAL),
        ({"n": None}, Status.CONFIDENTIAL),
        ({"other": 1}, Status.CONFIDENTIAL),
        ({"n": 99, "k": 10}, Status.SHOWN),
        ({"n": 99, "k": 0}, Status.CONFIDENTIAL),
        ({"n": 99, "k": 90}, Status.CONFIDENTIAL),
        ({"n": 99, "f": 9}, Status.CONFIDENTIAL),
        ({"n": 99, "top": 0.89}, Status.SHOWN),
        ({"n": 99, "top": 0.9}, Status.CONFIDENTIAL),
        ({"n": 99, "p": 90}, Status.CONFIDENTIAL),
    ],
)
def test_primary_rules(row, status):
    assert statuses(pl.DataFrame([row]), RULE, Policy()) == [status]


def hidden(view, **equal):
    """The groups whose usual or corrected figure is withheld."""
    rows = (row for row in view.rows("estimates", **equal) if row["scenario"] != "raked")
    return {row["domain"] for row in rows if withheld(row)}


def test_real_participants_count_and_not_their_weights():
    survey = people(500).with_columns(weight=pl.col("weight") * 10_000)
    isle = {"sex=f,area=isle", "sex=m,area=isle", "area=isle"}
    assert len(survey.filter(area="isle")) < 30
    assert hidden(cleared(analysed(wave(survey)), Policy()), statistic="mean") >= isle


def test_one_pattern_serves_every_imputed_scenario_and_large_groups_still_leave():
    view = cleared(analysed(wave(people(600), UNITS | {"calls": "calls"})), Policy())
    table = view.tables["estimates"]
    assert table["scenario"].n_unique() == 5
    imputed = table.filter(~pl.col("scenario").is_in(["weighted", "raked"]))
    assert imputed.group_by("statistic", "domain").n_unique()[MARKER].max() == 1
    for statistic in ("mean", "above_14"):
        usual = hidden(view, statistic=statistic, scenario="weighted")
        assert usual <= hidden(view, statistic=statistic, scenario="MAR")
    assert hidden(view) and not hidden(view) & {"all", "sex=f", "sex=m"}
    assert "sex=f,area=north" not in hidden(view, scenario="weighted") | hidden(
        view, statistic="mean"
    )
    gone = table.filter(pl.col(MARKER).is_in(["[c]", "[x]"]))
    assert gone.select("estimate", "se", "df").count().row(0) == (0, 0, 0)
    assert set(gone.filter(area="isle", sex="f")["participants"]) <= {None, 10, 15}
    assert (table["participants"] % 5 == 0).all()


def test_nothing_is_withheld_from_a_wave_with_no_small_group():
    view = cleared(analysed(wave(people(4000, skew=1))), Policy())
    assert {name for name, table in view.tables.items() if table[MARKER].count()} == set()


def test_only_what_a_rule_names_leaves():
    stored = analysed(wave(people(400), UNITS | {"export": ["MAR"]}))
    extra = {
        "mine": pl.DataFrame({"x": [1]}),
        "estimates": stored.tables["estimates"].with_columns(who=pl.lit("Ann")),
    }
    view = cleared(replace(stored, tables=stored.tables | extra), Policy())
    assert "completed" in stored.tables
    assert not {"mine", "completed", "release_basis"} & set(view.tables)
    assert not {"who", "events", "dominance"} & set(view.tables["estimates"].columns)
    assert {"sex", "area"} <= set(view.tables["estimates"].columns)


def test_a_dominated_mean_is_withheld_and_does_not_follow_from_the_rest():
    survey = people(3000, skew=0.6)
    first = survey.with_row_index().filter(area="isle")["index"][0]
    survey[first, "units"] = 1e5
    view = cleared(analysed(wave(survey, UNITS | {"by": [["area"]]})), Policy())
    assert hidden(view, statistic="mean") > {"area=isle"}
    assert hidden(view, statistic="above_14") == set()


def test_a_mean_leaves_although_everybody_is_above_zero():
    survey = people(2000, skew=1).with_columns(pl.col("units") + 1)
    view = cleared(analysed(wave(survey, UNITS | {"above": [0]})), Policy())
    assert hidden(view, statistic="mean") == set()
    assert "all" in hidden(view, statistic="above_0")


def test_two_limits_with_few_people_between_them_do_not_both_leave():
    survey = people(1000)
    limit = float(survey["units"].filter(survey["units"] > 14).sort()[2])
    view = cleared(analysed(wave(survey, {"variable": "units", "above": [14, limit]})), EXACT)
    shares = [row for row in view.rows("estimates", scenario="MAR") if row["statistic"] != "mean"]
    assert [withheld(row) for row in shares] == [False, True]


def test_a_rare_level_is_not_named_and_takes_another_with_it():
    survey = people(900)
    survey[[0, 1, 2], "smokes"] = "Pipe"
    stored = analysed(wave(survey, {"variable": "smokes", "kind": "category"}))
    view = cleared(stored, EXACT)
    assert {row["statistic"] for row in view.rows("estimates") if withheld(row)} == {"share_Once"}
    assert {row["bin"] for row in view.rows("distributions") if withheld(row)} == {"Once"}
    assert not any("Pipe" in table.write_csv() for table in view.tables.values())
    assert hidden(cleared(stored, Policy())) == set(), "A whole per cent is nine people."


def test_nested_groups_that_differ_by_a_few_people_do_not_both_leave():
    """The tables never cross sex with area, so only the records show that these nearly coincide."""
    survey = people(800, areas=("north", "south"), skew=1)
    survey = survey.with_columns(sex=pl.col("area").replace({"north": "f", "south": "m"}))
    survey[survey["area"].eq("north").arg_true()[:3].to_list(), "sex"] = "m"
    view = cleared(analysed(wave(survey, UNITS | {"by": [["sex"], ["area"]]})), Policy())
    gone = hidden(view, statistic="mean")
    assert len(gone & {"sex=f", "area=north"}) == len(gone & {"sex=m", "area=south"}) == 1


def test_inferred_non_participants_leave_only_with_the_participants_behind_them():
    stored = analysed(wave(people(600)))
    view = cleared(stored, Policy())
    pairs = list(zip(stored.rows("composition"), view.rows("composition"), strict=True))
    few = [after for before, after in pairs if before["events"] < 10]
    assert few and {(r["non_participants_share"], r["total_share"]) for r in few} == {(None, None)}


def test_a_scenario_whose_shift_rests_on_few_people_stays_inside():
    survey = people(500).with_columns(harm=(pl.int_range(pl.len()) < 6).cast(int))
    view = cleared(analysed(wave(survey, UNITS | {"scenarios": ["MNAR3M"]})), Policy())
    assert set(view.tables["estimates"]["scenario"]) == {"weighted", "raked", "MAR"}
    assert any("MNAR3M is withheld" in row["note"] for row in view.rows("notes"))


def test_derived_tables_follow_the_groups_behind_them():
    asked = {
        "compare": [
            {"where": {"area": a}, "reference": {"area": "north"}} for a in ("south", "isle")
        ],
        "tipping": [{"threshold": 20, "where": {"area": area}} for area in ("north", "isle")],
        "association": [{"terms": ["sex"]}, {"terms": ["area"]}],
        "quantiles": [0.5, 0.995],
    }
    given = wave(people(900, skew=0.25), UNITS | asked)
    given["survey"]["design_weight"] = "weight"
    view = cleared(analysed(given), Policy())
    for table, shown in [("contrasts", "south"), ("tipping", "north"), ("tipping_curve", "north")]:
        assert {row["domain"] for row in view.rows(table) if not withheld(row)} == {f"area={shown}"}
    assert {row["model"] for row in view.rows("associations") if not withheld(row)} == {"sex"}
    assert "all" in hidden(view, statistic="quantile_0.995") - hidden(
        view, statistic="quantile_0.5"
    )


def test_a_domain_may_use_a_labelled_binary_variable():
    smokes = {"variable": "smokes", "kind": "binary", "yes": ["daily", "once"], "group": "g"}
    units = {"variable": "units", "group": "g", "by": [["smokes"]]}
    view = cleared(analysed(wave(people(900), smokes, units)), Policy())
    assert view.rows("estimates", domain="smokes=1") and hidden(view) == set()


def test_a_version_without_its_participants_is_refused():
    stored = analysed(wave(people(300)))
    tables = {name: table for name, table in stored.tables.items() if name != "release_basis"}
    with pytest.raises(VerificationError, match="Run the wave again"):
        cleared(replace(stored, tables=tables), Policy())


def test_a_policy_file_amends_a_preset(tmp_path):
    (path := tmp_path / "policy.toml").write_text('preset = "opensafely"\nround_to = 10')
    assert (load_policy(path).threshold, load_policy(path).round_to) == (8, 10)
    assert load_policy("ACRO").withhold_below == 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("treshold = 5", "'threshold'"),
        ("threshold = 1", "3"),
        ("round_to = 50", "as 0"),
        ("preset = [1]", "acro"),
    ],
)
def test_a_bad_policy_is_refused(tmp_path, text, said):
    (path := tmp_path / "policy.toml").write_text(text)
    with pytest.raises(SettingsError, match=said):
        load_policy(path)


def test_a_regression_cannot_give_back_a_withheld_mean():
    survey = people(3000, skew=0.35)
    asked = {"variable": "units", "by": [["area"]], "association": [{"terms": ["area"]}]}
    assert not any(
        map(withheld, cleared(analysed(wave(survey, asked)), Policy()).rows("associations"))
    )
    survey[survey["area"].eq("isle").arg_max(), "units"] = 2e4
    view = cleared(analysed(wave(survey, asked)), Policy())
    assert "area=isle" in hidden(view, statistic="mean")
    assert all(map(withheld, view.rows("associations")))


def few_men_in_the_south():
    survey = people(1200, areas=("north", "south"), skew=1)
    few = (pl.col("sex") == "m") & (pl.col("area") == "south")
    return pl.concat([survey.filter(~few), survey.filter(few).head(3)])


def test_a_crude_and_a_standardised_figure_cannot_be_solved_for_a_small_band():
    asked = {"variable": "units", "by": [["sex"]], "standardise": "area"}
    view = cleared(analysed(wave(few_men_in_the_south(), asked)), Policy())
    assert hidden(view, statistic="mean") == set()
    assert "sex=m" in hidden(view, statistic="standardised_mean")


def test_a_small_band_does_not_stop_a_figure_standardised_over_many():
    survey = people(1500, areas=tuple("abcdefgh"), skew=0.5)
    assert len(survey.filter(area="h")) < 10
    view = cleared(analysed(wave(survey, {"variable": "units", "standardise": "area"})), Policy())
    assert hidden(view) == set()


def test_a_standardised_contrast_is_held_to_the_same_test():
    compare = [{"where": {"sex": "m"}, "reference": {"sex": "f"}}]
    asked = {"variable": "units", "standardise": "area", "compare": compare}
    view = cleared(analysed(wave(few_men_in_the_south(), asked)), Policy())
    assert {row["statistic"] for row in view.rows("contrasts") if not withheld(row)} == {"mean"}


def test_a_released_quantile_is_shared_by_many_and_no_figure_is_an_answer():
    survey = people(1500, skew=0.6)
    asked = {"variable": "units", "by": [["area"]], "quantiles": [0.5], "imputations": 20}
    stored = analysed(wave(survey, asked))
    view = cleared(stored, Policy())
    rows = view.rows("estimates", statistic="quantile_0.5")
    assert not any(map(withheld, rows))
    for row, exact in zip(rows, stored.rows("estimates", statistic="quantile_0.5"), strict=True):
        units = (survey.filter(area=row["area"]) if row["area"] else survey)["units"]
        assert ((units - row["estimate"]).abs() <= row["rounded_to"] / 2).sum() >= 10
        assert row["lower"] <= exact["lower"] <= exact["upper"] <= row["upper"]
        assert abs(row["estimate"] - exact["estimate"]) <= row["rounded_to"] / 2
        assert all((units - row[key]).abs().min() > 1e-5 for key in ("estimate", "lower", "upper"))


def test_a_quantile_whose_limit_is_among_the_largest_answers_is_withheld():
    view = cleared(
        analysed(wave(people(220), {"variable": "units", "quantiles": [0.95]})), Policy()
    )
    assert hidden(view, statistic="quantile_0.95") == {"all"}


def test_shares_of_a_variable_and_groups_made_of_it_do_not_complete_each_other():
    """Four people smoke a pipe. A group's size and the other shares must not count them."""
    survey = people(900).with_columns(pl.col("smokes").replace("Once", "Never"))
    survey[[0, 1, 2, 3], "smokes"] = "Pipe"
    smokes = {"variable": "smokes", "kind": "category", "group": "g"}
    units = {"variable": "units", "group": "g", "by": [["smokes"]], "totals": True}
    view = cleared(analysed(wave(survey, smokes, units)), EXACT)
    shown = [row for row in view.rows("estimates") if not withheld(row)]
    told = {row["smokes"] or row["statistic"].partition("share_")[2] for row in shown}
    assert len(told - {""}) == 1


def test_no_note_names_a_small_or_empty_group():
    survey = people(400, areas=("north", "Isle of May, outer"), skew=0.02)
    cells = survey.group_by("sex", "area", "harm").agg(count=pl.len() * 3)
    cells = pl.concat([cells, cells.head(1).with_columns(area=pl.lit("St Kilda"))])
    stored = analysed(wave(survey, population=cells))
    before, after = (
        " ".join(v.tables["notes"]["note"]) for v in (stored, cleared(stored, Policy()))
    )
    assert "Kilda" in before and "outer" in before
    assert "was merged with [group not named]." in after
    assert not any(word in after for word in ("Kilda", "May", "outer", "="))


def test_no_note_names_a_term_that_a_model_left_out():
    stored = analysed(Path(__file__).parents[2] / "data/item_nonresponse/wave.toml")
    before, after = (
        " ".join(v.tables["notes"]["note"]) for v in (stored, cleared(stored, Policy()))
    )
    assert "partners=" in before and "partners=" not in after


@pytest.mark.parametrize(
    ("events", "gone"),
    [([80, 170, 250, 350], 0), ([97, 170, 250, 350], 2), ([97, 197, 297, 350], 4)],
)
def test_parts_of_a_total_are_withheld_until_they_pass_as_one(events, gone):
    table = pl.DataFrame({"of": "age", "n": [100, 200, 300, 400], "k": events})
    found = statuses(table, replace(RULE, parts_of=("of",)), Policy())
    assert found == [Status.CONFIDENTIAL] * gone + [Status.SHOWN] * (4 - gone)


def volunteers(survey, **section):
    given = {"auxiliaries": ["calls", "sex"], "draws": 400} | section
    everybody = people(20_000, 1, skew=0.5)
    files = {"survey": {"file": survey}, "population": {"file": everybody}}
    return analysed(files | {"name": "panel", "selection_bias": [given]})


def test_nothing_says_that_a_withheld_group_all_gave_one_answer():
    survey = people(1500).with_columns(harm=pl.col("harm") | (pl.col("area") == "isle").cast(int))
    stored = volunteers(survey, variable="harm", kind="binary", by=[["area"]])
    assert any("isle" in row["subject"] for row in stored.rows("notes"))
    view = cleared(stored, Policy())
    assert not any("isle" in row["subject"] for row in view.rows("notes"))
    rows = view.rows("selection_bias", domain="area=isle")
    assert {(row["proxy_strength"], row["degenerate"]) for row in rows} == {("[c]", None)}


def test_biased_coefficients_cannot_give_back_a_mean_of_few_people():
    """Men and the north differ by three people, whom the two regressions together would give."""
    survey = people(800, areas=("north", "south"), skew=1)
    survey = survey.with_columns(sex=pl.col("area").replace({"north": "m", "south": "f"}))
    survey[survey["area"].eq("south").arg_true()[:3].to_list(), "sex"] = "m"
    sections = [
        {"variable": "units", "auxiliaries": ["calls"], "predictors": [name], "draws": 400}
        for name in ("sex", "area")
    ]
    everybody = people(20_000, 1, areas=("north", "south"), skew=1)
    files = {"survey": {"file": survey}, "population": {"file": everybody}}
    view = cleared(analysed(files | {"name": "panel", "selection_bias": sections}), Policy())
    rows = view.rows("selection_bias_coefficients")
    assert len({row["model"] for row in rows if not withheld(row)}) == 1


def test_asking_for_standardised_figures_withholds_no_crude_one():
    plain, both = (
        cleared(analysed(wave(people(1500), UNITS | more)), Policy())
        for more in ({}, {"standardise": "area"})
    )
    assert hidden(plain, statistic="mean") == hidden(both, statistic="mean") != set()
