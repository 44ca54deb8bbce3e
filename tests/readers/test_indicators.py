"""One reading of an answer, whichever method asks for it."""

import numpy as np
import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import fullsample
from fullsample import InputError, SettingsError
from fullsample.disclosure.policy import Policy
from fullsample.readers.no_answer import suspect_labels, suspect_numbers
from tests.release.waves import analysed, cleared

SIZE = 1200
RNG = np.random.default_rng(16)
PEOPLE = pl.DataFrame(
    {
        "sex": RNG.choice(["f", "m"], SIZE),
        "age": RNG.integers(20, 70, SIZE),
        "harm": RNG.binomial(1, 0.1, SIZE),
        "noise": RNG.random(SIZE),
    }
).with_columns(y=(20 + pl.col("age") / 5 + 4 * pl.col("noise")).round(1))
EVERYBODY = pl.concat([PEOPLE.select("sex", "age", "harm")] * 5 + [PEOPLE.tail(500)[:, :3]])
METHODS = {
    "correct": {"imputations": 2},
    "item_nonresponse": {"response_model": [], "outcome_model": []},
    "selection_bias": {"auxiliaries": ["age", "sex"], "draws": 200},
}
every_method = pytest.mark.parametrize("method", METHODS)


def wave(method, answers=None, survey=None, people=PEOPLE, **section):
    rows = people if answers is None else people.with_columns(y=pl.Series(answers))
    return {
        "survey": {"file": rows, "response_rate": 0.6, **(survey or {})},
        "population": {"file": EVERYBODY},
        "cells": {"demographics": ["sex"], "outcomes": ["harm"]},
        method: [{"variable": "y", **METHODS[method], **section}],
    }


def plain_mean(given, method=None):
    """The participants' own mean, as the wave's method reports it."""
    tables = fullsample.analyse(given, checks=False)
    method = method or next(name for name in METHODS if name in given)
    if method == "correct":
        return tables["estimates"].filter(scenario="weighted")["estimate"][0]
    if method == "item_nonresponse":
        return tables[method].filter(estimator="complete_case")["estimate"][0]
    return tables[method]["sample_estimate"][0]


YES = PEOPLE["noise"].to_numpy() < PEOPLE["age"].to_numpy() / 150
SKIPPED = np.arange(SIZE) % 8 == 0


@every_method
@pytest.mark.parametrize("codes", [(1, 2), (1, 5), (10, 20), ("daily", "never")])
def test_codes_with_no_kind_are_asked_about(method, codes):
    answers = np.where(YES, *codes)
    with pytest.raises(InputError, match='kind = "binary"'):
        plain_mean(wave(method, answers))
    assert plain_mean(wave(method, answers, yes=[str(codes[0])])) == approx(YES.mean())


@every_method
@pytest.mark.parametrize(("answers", "kind"), [(YES * 1, "binary"), (None, "amount")])
def test_a_plain_kind_is_taken_from_the_answers_and_noted(method, answers, kind):
    tables = fullsample.analyse(wave(method, answers), checks=False)
    assert tables["notes"]["note"].str.contains(f"read as {kind}").any()
    stated = fullsample.analyse(wave(method, answers, kind=kind), checks=False)
    assert all(table.equals(tables[name]) for name, table in stated.items() if name != "notes")


@every_method
@pytest.mark.parametrize("code", [-9, -1, -999, 99, 997, 99.9, 8888])
def test_a_code_is_never_averaged(method, code):
    answers = np.where(SKIPPED, code, PEOPLE["y"])
    with pytest.raises(InputError, match="look like a code for no answer"):
        plain_mean(wave(method, answers, kind="continuous"))
    declared = wave(method, answers, {"missing": {"y": [code]}}, kind="continuous")
    assert plain_mean(declared) == approx(answers[~SKIPPED].mean())
    meant = wave(method, answers, {"recode": {"y": {code: code}}}, kind="continuous")
    assert plain_mean(meant) == approx(answers.mean())


def test_a_code_in_a_covariate_is_refused_too():
    people = PEOPLE.with_columns(age=pl.when(pl.Series(SKIPPED)).then(-8).otherwise("age"))
    with pytest.raises(InputError, match=r"'age'.*look like a code"):
        plain_mean(wave("item_nonresponse", people=people, outcome_model=["age"]))


@every_method
@pytest.mark.parametrize(
    "labels",
    [
        ("Yes", "No", "Refused"),
        ("daily", "never", "Don't know"),
        ("Yes", "No", "Inget svar"),
        (1, 2, 9),
    ],
)
def test_no_answer_is_never_counted_as_no(method, labels):
    answers, yes = np.where(SKIPPED, labels[2], np.where(YES, *labels[:2])), [str(labels[0])]
    with pytest.raises(InputError, match="may mean no answer"):
        plain_mean(wave(method, answers, yes=yes))
    declared = wave(method, answers, {"missing": {"y": [labels[2]]}}, yes=yes)
    assert plain_mean(declared) == approx(YES[~SKIPPED].mean())


def test_a_value_label_that_means_no_answer_is_not_a_category(tmp_path):
    people = PEOPLE.with_columns(y=np.where(SKIPPED, 3, np.where(YES, 1, 2)))
    labels = {"y": {1: "Good", 2: "Poor", 3: "Prefer not to say"}}
    pyreadstat.write_sav(people, str(path := tmp_path / "survey.sav"), variable_value_labels=labels)
    with pytest.raises(InputError, match="no answer"):
        plain_mean(wave("correct", people=path, kind="category"))


REAL = {
    "a change score": lambda rng, n: rng.integers(-3, 4, n),
    "a wide change score": lambda rng, n: rng.normal(0, 6, n).round(),
    "z-scores": lambda rng, n: rng.normal(0, 1, n).round(2),
    "children": lambda rng, n: rng.poisson(1.8, n),
    "days a week": lambda rng, n: rng.choice(8, n, p=[0.4, 0.2, 0.1, 0.1, 0.05, 0.04, 0.01, 0.1]),
    "a score out of ten": lambda rng, n: rng.binomial(10, 0.75, n),
    "weekly units from daily ones": lambda rng, n: 7 * rng.geometric(0.25, n),
    "weight in kilograms": lambda rng, n: rng.normal(78, 15, n).round(),
    "age": lambda rng, n: rng.integers(16, 100, n),
    "oxygen saturation": lambda rng, n: 100 - rng.poisson(2.5, n),
}


@pytest.mark.parametrize("name", REAL)
@given(st.integers(0, 10_000), st.sampled_from([1000, 5000, 50_000]))
def test_real_answers_are_not_taken_for_codes(name, seed, size):
    assert suspect_numbers(REAL[name](np.random.default_rng(seed), size) * 1.0) == []


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5] * 20 + [8] * 5 + [9] * 6, [8, 9]),
        ([1, 2, 3, 4, 5] * 20 + [-1] * 9, [-1]),
        ([*range(11)] * 20 + [-9, -8], [-9, -8]),
        ([*range(200), 999], [999]),
        ([*range(300), *[99] * 60], [99]),
        ([3, 7, 99, 99, 99], [99]),
        ([*np.linspace(-3, 3, 500), *[-9] * 20], [-9]),
    ],
)
def test_codes_are_found_beyond_and_among_the_answers(values, codes):
    assert suspect_numbers(np.array(values, float)) == codes


def test_ordinary_labels_are_not_taken_for_no_answer():
    for labels in (
        [*map(str, range(1, 19))],
        ["-2", "-1", "0", "1", "2"],
        ["None", "Some", "Never"],
    ):
        assert suspect_labels(labels) == []


def test_what_one_section_says_holds_in_the_others():
    answers = np.where(YES, "daily", "never")
    given = wave("item_nonresponse", answers) | wave("correct", answers, yes=["daily"])
    assert plain_mean(given, "item_nonresponse") == approx(YES.mean())


def test_a_list_of_variables_may_hold_several_kinds():
    given = wave("selection_bias", people=PEOPLE.with_columns(flag=YES), variable=["y", "flag"])
    found = fullsample.analyse(given, checks=False)["selection_bias"]
    assert dict(found.unique("variable", keep="first")["variable", "index"].rows()) == {
        "y": "SMUB",
        "flag": "MUBP",
    }


def test_two_kinds_for_one_variable_are_refused():
    given = wave("correct", YES, kind="binary") | wave("selection_bias", YES, kind="continuous")
    with pytest.raises(SettingsError, match="'y' more than one `kind`"):
        plain_mean(given)


def test_an_event_is_declared_and_never_guessed_from_its_frequency():
    def share(labels, **cells):
        words = pl.col("harm").replace_strict({0: labels[0], 1: labels[1]})
        given = wave("correct", people=PEOPLE.with_columns(words), variable="harm", kind="binary")
        given["population"]["file"] = EVERYBODY.with_columns(words)
        given["cells"] |= cells
        return plain_mean(given)

    rare = PEOPLE["harm"].mean()
    assert share(("admitted", "never admitted")) == approx(1 - rare)
    assert share(("A", "B"), no_event={"harm": "b"}) == approx(1 - rare)
    with pytest.raises(SettingsError, match="no_event"):
        share(("A", "B"))


@every_method
def test_a_weight_of_zero_counts_for_nothing_whatever_its_row_holds(method):
    junk = {"y": -9, "sex": None, "harm": None}
    people = PEOPLE.with_columns(
        *(
            pl.when(pl.Series(SKIPPED)).then(value).otherwise(c).alias(c)
            for c, value in junk.items()
        ),
        w=np.where(SKIPPED, 0, 1 + PEOPLE["noise"]),
    )
    given = wave(method, survey={"weight": "w", "design_weight": "w"}, people=people, kind="amount")
    assert plain_mean(given) == approx(np.average(people["y"], weights=people["w"]))
    assert len(analysed(given).tables["release_basis"]) == (~SKIPPED).sum()


def with_consent(refused):
    """The correction uses a linked outcome, and the skipped question does not."""
    people = PEOPLE.with_columns(ok=~refused, harm=pl.when(pl.Series(~refused)).then("harm"))
    keys = {"survey": {"consent": "ok"}, "people": people, "kind": "amount"}
    return wave("correct", **keys) | wave("item_nonresponse", **keys)


def test_consent_to_linkage_removes_nobody_from_an_analysis_that_uses_none():
    refused = PEOPLE["age"].to_numpy() > 55
    given, everybody = with_consent(refused), PEOPLE["y"].mean()
    assert plain_mean(given, "item_nonresponse") == approx(everybody)
    assert plain_mean(given, "correct") == approx(PEOPLE["y"].filter(~refused).mean())
    graph = {"variables": ["sex", "ok"], "outcome": {"ok": "1"}}
    tables = fullsample.analyse(given | {"event_graph": [graph]}, checks=False)
    assert tables["event_graphs"]["share"].item() == approx(1 - refused.mean())

    given["item_nonresponse"][0]["outcome_model"] = ["harm"]
    assert plain_mean(given, "item_nonresponse") == approx(PEOPLE["y"].filter(~refused).mean())
    given["cells"]["outcomes"], given["item_nonresponse"] = [], []
    assert plain_mean(given, "correct") == approx(everybody)


def test_a_release_does_not_give_away_the_few_who_refused_linkage():
    view = cleared(analysed(with_consent(np.arange(SIZE) < 2)), Policy(extra_digits=5))
    consenters = view.rows("estimates", scenario="weighted")[0]["estimate"]
    everybody = view.rows("item_nonresponse", estimator="complete_case")[0]["estimate"]
    assert (consenters is None) != (everybody is None)


@pytest.mark.parametrize("method", ["item_nonresponse", "selection_bias"])
def test_among_confines_a_question_to_those_who_were_asked(method):
    asked = PEOPLE.filter(pl.col("age").is_between(25, 64), sex="f")
    among = {"sex": "F", "age": "25-64"}
    assert plain_mean(wave(method, among=among, kind="amount")) == approx(asked["y"].mean())


def test_among_may_name_a_side_of_another_indicator():
    people = PEOPLE.with_columns(smokes=np.where(YES, "daily", "never"))
    given = wave("item_nonresponse", people=people, among={"smokes": 1}, kind="amount")
    given["item_nonresponse"].append(
        METHODS["item_nonresponse"] | {"variable": "smokes", "yes": ["daily"]}
    )
    assert plain_mean(given) == approx(PEOPLE["y"].filter(YES).mean())


def test_among_refuses_a_range_that_cuts_a_band():
    people = PEOPLE.with_columns(band=np.where(PEOPLE["age"] < 45, "20-44", "45-69"))
    with pytest.raises(SettingsError, match="cuts through a band of 'band'"):
        plain_mean(wave("item_nonresponse", people=people, among={"band": "20-50"}))
