"""Trees, priors and tables, with the traps that other packages fall into."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

import fullsample
from fullsample import InputError, SettingsError
from fullsample.wave import load_wave
from tests.event_graphs.helpers import (
    REMINDERS,
    TAKES_PART,
    analyse,
    binary,
    counted,
    partition,
    sets,
    wave,
)
from tests.support.event_trees import simulate

YES_NO = ("yes", "no")


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert_frame_equal(first[name], second[name], check_exact=True)


def test_row_order_and_counting_do_not_matter():
    people = simulate(55, seed=3, per_path=5)
    counts = people.group_by(people.columns).len("count")
    tables = analyse(people, outcome=TAKES_PART, sweep=True)
    for other in (people.sample(fraction=1, shuffle=True, seed=1), counts, people.to_pandas()):
        assert_same(tables, analyse(other, outcome=TAKES_PART, sweep=True))


def test_another_graph_changes_nothing():
    alone = wave(REMINDERS, variables=["reminder", "participated"])
    both = {"event_graph": alone["event_graph"] + wave(REMINDERS, name="h")["event_graph"]}
    first, second = (fullsample.analyse(each, checks=False) for each in (alone, both))
    for name in first.keys() - {"notes", "event_cells"}:
        assert_frame_equal(first[name], second[name].filter(name="g"))


def test_reads_the_survey_without_its_weights():
    people = simulate(15, seed=1)
    survey = {"file": people.with_columns(w=pl.int_range(pl.len()) % 3 + 1), "weight": "w"}
    section = {"name": "g", "variables": people.columns}
    tables = fullsample.analyse({"survey": survey, "event_graph": [section]}, checks=False)
    assert_frame_equal(tables["event_graphs"], analyse(people)["event_graphs"])
    assert tables["notes"].filter(level="warning")["note"].str.contains("weights vary").any()
    with pytest.raises(SettingsError, match="survey weight"):
        fullsample.analyse({"survey": survey, "event_graph": [{**section, "count": "w"}]})


def test_settings_survive_being_stored():
    sections = [{"variables": ["x", "y"], "outcome": {"y": 1}, "sweep": [1, 2]}]
    sections.append({"name": "h", "variables": ["x"], "studies": [{"name": 1, "file": "a.csv"}]})
    given = load_wave({"survey": {"file": "survey.csv"}, "event_graph": sections})
    assert load_wave(given.model_dump(mode="json", by_alias=True)) == given


def test_the_four_kinds_of_absence_stay_apart():
    rows = [("m", "yes", "p", 9), ("m", None, "q", 4), ("f", "yes", "p", 5), ("f", "no", "q", 5)]
    frame = counted("sex smokes end", *rows, ("child", "(skip)", "p", 7))
    tables = analyse(frame, structural_zeros=[{"sex": "f", "smokes": "missing"}])
    branches = tables["event_branches"].join(tables["event_situations"], on="situation")

    def floret(path):
        return branches.filter(path=path).select("label", "kind", "people", "stub").rows()

    assert floret("sex=m") == [
        ("missing", "missing", 4, False),
        ("no", "answer", 0, True),
        ("yes", "answer", 9, False),
    ]
    assert [label for label, *_ in floret("sex=f")] == ["no", "yes"]
    assert [label for label, *_ in floret("sex=child")] == ["p", "q"]
    assert branches.filter(path="sex=f")["prior"].to_list() == [0.5, 0.5]


def test_an_unobserved_edge_does_not_isolate_its_situation():
    frame = binary("x y", YES_NO, ("a", 9, 1), ("b", 10, 0), ("c", 9, 1))
    assert partition(analyse(frame), variable="y") == sets(["a", "b", "c"])
    assert partition(analyse(frame, zeros="observed"), variable="y") == sets(["a", "c"], ["b"])


def test_a_tree_with_no_pair_to_compare():
    frame = pl.DataFrame({"x": ["a", "a", "b"], "y": ["y", "n", "y"]})
    assert analyse(frame, zeros="observed")["event_graphs"]["stages"].item() == 3


def test_one_person_and_one_variable():
    graph = analyse(pl.DataFrame({"x": ["a"]}), outcome={"x": "a"})["event_graphs"]
    assert graph.select("situations", "positions", "log_score", "share").row(0) == (1, 1, 0, 1)


def test_each_fit_starts_afresh():
    frame = binary("x y", YES_NO, ("a", 8, 2), ("b", 3, 7))
    swept = analyse(frame, equivalent_sample_size=2, sweep=[20])["event_sensitivity"]
    assert swept["log_score"][1] == pytest.approx(-27.410, abs=5e-4)


def test_variables_with_equal_labels_never_merge():
    frame = binary("x y", YES_NO, ("yes", 25, 25), ("no", 25, 25))
    assert partition(analyse(frame)) == sets([""], ["yes", "no"])


def test_the_callers_frame_is_left_alone():
    frame = pd.DataFrame({"x": ["a", None], "y": ["p", "q"]}, index=[1, 0])
    before = frame.copy()
    assert analyse(frame)["event_graphs"]["people"].item() == 2
    assert frame.equals(before)


def test_probabilities_are_not_rounded():
    frame = counted("x", ("common", 5000), ("rare", 1))
    tables = analyse(frame, equivalent_sample_size=np.int64(2))
    rare = tables["event_probabilities"].select("probability", "lower", "upper").row(1)
    assert rare == pytest.approx((2 / 5003, *stats.beta(2, 5001).interval(0.95)))


def test_labels_match_however_they_are_typed():
    frame = binary("people name", (1, 0), ("a", 30, 10), ("b", 10, 30))
    tables = analyse(frame, outcome={"name": True})
    assert tables["event_positions"]["share"].to_list() == [0.5, 0.75, 0.25]
    assert analyse(REMINDERS, outcome={"participated": " YES"})["event_graphs"]["share"][0] == 0.5


def test_true_means_yes_beside_missing_answers():
    frame = counted("x", ("yes", 1), ("no", 2), (None, 1))
    assert analyse(frame, outcome={"x": True})["event_graphs"]["share"].item() == 1 / 3


def prior(variable="mode", **probabilities):
    return {"prior": [{"variable": variable, "probabilities": probabilities}]}


@pytest.mark.parametrize(
    ("section", "error", "words"),
    [
        ({"equivalent_sample_size": 0}, SettingsError, "equivalent_sample_size"),
        ({"equivalent_sample_size": -1}, SettingsError, "equivalent_sample_size"),
        ({"equivalent_sample_size": float("inf")}, SettingsError, "equivalent_sample_size"),
        ({"sweep": [4, 0]}, SettingsError, "sweep"),
        (prior(mail=0.5, web=0.6), SettingsError, "sum to 1.1"),
        (prior(mail=0, web=1), SettingsError, "probabilities.mail"),
        (prior(mail=1), InputError, "no probability for web"),
        (prior(mail=0.5, phone=0.5), InputError, "nobody has that label"),
        ({"outcome": {"participate": "yes"}}, SettingsError, "Did you mean 'participated'"),
        ({"outcome": {"participated": "partly"}}, InputError, "Choose from: no, yes"),
        ({"variables": ["mode", "mode"]}, SettingsError, "each column once"),
        ({"structural_zeros": [{"mode": "web"}]}, InputError, "somebody has mode=web"),
        ({"compare": "mode"}, SettingsError, "needs an outcome"),
        ({"outcome": TAKES_PART, "severity": ["yes"]}, InputError, "severity lacks no"),
        ({"file": None}, SettingsError, "has no data"),
    ],
)
def test_bad_settings_are_refused(section, error, words):
    with pytest.raises(error, match=words):
        analyse(REMINDERS, **section)


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (counted("x", ("a", 2.0), ("b", 1.5)), "never survey weights"),
        (counted("x", ("a", 2), ("b", -1)), "negative"),
        (counted("x", ("a", 2), ("b", None)), "empty"),
        (counted("x", ("a", 0)), "no people"),
        (counted("x", ("(skip)", 3)), "no variable applies"),
        (counted("x", ("missing", 2), (None, 1)), "both empty values and the label"),
        (counted("x y", ("a", "p", 1), ("a", "(skip)", 1)), r"after the path x=\[a rare label\]"),
        (pl.DataFrame({"id": [f"p{i}" for i in range(51)]}), "limit of 50 labels"),
        (pl.DataFrame(np.random.default_rng(0).integers(9, size=(20_000, 6))), "past the limit"),
    ],
)
def test_bad_data_are_refused(frame, words):
    with pytest.raises(InputError, match=f"Event graph 'g'.*{words}"):
        analyse(frame)


def test_names_must_differ():
    with pytest.raises(SettingsError, match="name of its own"):
        fullsample.analyse({"event_graph": wave(REMINDERS)["event_graph"] * 2})


def test_an_unknown_outcome_is_not_a_no():
    rows = [("old", "yes", 100), ("old", "no", 100), ("old", None, 200), ("young", "no", 50)]
    tables = analyse(counted("age smokes", *rows, ("baby", None, 9)), outcome={"smokes": "yes"})
    found = tables["event_situations"].select("path", "people", "known", "share").rows()
    assert found == [
        ("all", 459, 250, 0.4),
        ("age=baby", 9, 0, None),
        ("age=old", 400, 200, 0.5),
        ("age=young", 50, 50, 0),
    ]


def test_a_graph_of_who_skipped_parts_people_by_skipping_alone():
    answers = {"a": (20, 150), "b": (500, 150), "c": (500, 400)}
    rows = [
        (age, said, people)
        for age, (yes, skipped) in answers.items()
        for said, people in [("yes", yes), ("no", 1000 - yes - skipped), (None, skipped)]
    ]
    stages = analyse(counted("age died", *rows), outcome={"died": "missing"})["event_stages"]
    found = stages.filter(variable="died").select("who", "share").rows()
    assert found == [("age is c", 0.4), ("age is a or b", 0.15)]


@pytest.mark.parametrize(
    "labels", [("yes", "no", "Refused"), ("poor", "good", "Don't know"), ("1", "0", "-9")]
)
def test_a_label_for_no_answer_does_not_count_as_not_having_the_outcome(labels):
    frame = counted("age health", *(("old", label, 100) for label in labels))
    outcome = {"health": labels[0]}
    with pytest.raises(InputError, match="may mean no answer"):
        analyse(frame, outcome=outcome)
    declared = analyse(frame, outcome=outcome, missing={"health": [labels[2]]})
    assert declared["event_situations"]["share"][0] == 0.5
    kept = analyse(frame, outcome=outcome, recode={"health": {x: x for x in labels}})
    assert kept["event_situations"]["share"][0] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("variable", "labels"),
    [
        ("result", ("agreed", "refused", "no reply")),
        ("result", ("agreed", "refused", "not contacted")),
        ("participated", ("yes", "no", "refused")),
        ("smokes", ("Refused", "yes", "no")),
    ],
)
def test_a_refusal_is_a_known_outcome_of_an_invitation(variable, labels):
    frame = counted(f"age {variable}", *(("old", label, 100) for label in labels))
    shares = analyse(frame, outcome={variable: labels[0]})["event_situations"]["share"]
    assert shares[0] == pytest.approx(1 / 3)
