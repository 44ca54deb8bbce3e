"""A team's own expectations judge its inputs, and tell nothing of any person."""

import logging
from datetime import date

import polars as pl
import pytest

from fullsample import SettingsError
from fullsample.checks.own import verdicts
from fullsample.wave import load_wave

SECRET = 987654
SURVEY = pl.DataFrame(
    {
        "id": [f"{number:04}" for number in range(40)],
        "sex": ["f", "m"] * 20,
        "units": [-9, SECRET, *range(38)],
        "place": [f"AB{SECRET}", *["CD1"] * 39],
        "seen": ["13/01/2004"] * 39 + ["20/05/2011"],
    }
)


@pytest.fixture
def judge(tmp_path):
    SURVEY.write_csv(tmp_path / "survey.csv")

    def judge(expect, arguments, overrides=None, **keys):
        own = {"input": "survey", "expect": expect, "arguments": arguments, **keys}
        counts = pl.DataFrame({"sex": ["f", "m"], "count": 500})
        wave = {
            "survey": {"file": tmp_path / "survey.csv", "id": "id", "missing": {"units": -9}}
            | {"response_rate": 0.5},
            "population": {"file": counts, "count": "count"},
            "cells": {"demographics": ["sex"]},
            "correct": [{"variable": "units", "kind": "amount"}],
            "checks": {"expectations": [own], "overrides": overrides or {}},
        }
        [row] = verdicts(load_wave(wave))
        return row

    return judge


UNITS, PLACE = {"column": "units"}, {"column": "place"}
CASES = [
    ("column_values_to_be_between", UNITS | {"min_value": 0}, {"max_value": 300}),
    ("column_values_to_not_be_null", UNITS | {"mostly": 0.9}, {"mostly": 1}),
    ("column_max_to_be_between", UNITS | {"min_value": 1}, {"max_value": 300}),
    ("column_median_to_be_between", UNITS | {"min_value": 1}, {"max_value": 3}),
    ("column_values_to_be_unique", {"column": "id"}, PLACE),
    ("column_value_lengths_to_equal", {"column": "id", "value": 4}, PLACE),
    ("column_values_to_be_in_set", {"column": "sex", "value_set": ["f", "m"]}, PLACE),
    ("column_distinct_values_to_equal_set", {"column": "sex", "value_set": ["f", "m"]}, PLACE),
    ("column_values_to_match_regex", PLACE | {"regex": "^[A-Z]"}, {"regex": "^C"}),
    (
        "column_values_to_match_like_pattern",
        PLACE | {"like_pattern": "__%"},
        {"like_pattern": "CD_"},
    ),
    (
        "column_values_to_not_match_like_pattern_list",
        PLACE | {"like_pattern_list": ["C"]},
        {"like_pattern_list": ["A%"]},
    ),
    (
        "column_values_to_be_between",
        {"column": "seen", "min_value": date(2004, 1, 13)},
        {"max_value": date(2010, 1, 1)},
    ),
    (
        "column_max_to_be_between",
        {"column": "seen", "min_value": date(2011, 1, 1)},
        {"max_value": date(2011, 2, 1)},
    ),
    (
        "compound_columns_to_be_unique",
        {"column_list": ["id", "sex"]},
        {"column_list": ["sex", "place"]},
    ),
    (
        "column_pair_values_a_to_be_greater_than_b",
        {"column_A": "place", "column_B": "seen"},
        {"column_B": "sex"},
    ),
    ("column_to_exist", PLACE, {"column": "height"}),
    ("table_row_count_to_be_between", {"min_value": 40}, {"min_value": 41}),
    (
        "table_columns_to_match_ordered_list",
        {"column_list": SURVEY.columns},
        {"column_list": ["id"]},
    ),
]


@pytest.mark.parametrize(("name", "met", "stricter"), CASES)
def test_a_verdict_holds_no_value(judge, capfd, caplog, name, met, stricter):
    caplog.set_level(logging.DEBUG)
    assert judge(f"expect_{name}", met)["status"] == "passed"
    row = judge(f"expect_{name}", met | stricter)
    assert row["status"] == "failed"
    assert str(SECRET) not in f"{row} {capfd.readouterr()} {caplog.text}"
    assert " in 1 rows" not in row["detail"]


def test_rows_can_be_chosen_and_a_failure_excused(judge):
    limit = ("ExpectColumnValuesToBeBetween", UNITS | {"max_value": 300})
    assert judge(*limit, where={"sex": "f"})["status"] == "passed"
    row = judge(*limit, name="sane_units", overrides={"sane_units": "Confirmed by phone."})
    assert (row["check"], row["status"]) == ("sane_units", "overridden")


def test_a_table_of_counts_can_be_checked(judge):
    total = {"column": "count", "min_value": 1000, "max_value": 1000}
    assert judge("expect_column_sum_to_be_between", total, input="population")["status"] == "passed"


@pytest.mark.parametrize(
    ("name", "arguments", "keys", "said"),
    [
        ("values_to_be_betwen", UNITS, {}, "Did you mean 'expect_column_values_to_be_between'"),
        ("values_to_be_between", UNITS | {"minvalue": 0}, {}, "Did you mean 'min_value'"),
        ("values_to_be_between", UNITS, {}, "correct the arguments"),
        ("values_to_be_in_set", {"value_set": [1]}, {}, "column: field required"),
        ("values_to_be_null", UNITS | {"result_format": "COMPLETE"}, {}, "no argument"),
        ("values_to_be_null", UNITS | {"row_condition": "units > 1"}, {}, "with where"),
        ("values_to_be_null", UNITS, {"input": "surveys"}, "Did you mean 'survey'"),
        ("values_to_be_null", UNITS, {"name": "link_rate"}, "no other check has"),
        ("mean_to_be_between", PLACE | {"min_value": 0}, {}, "cannot be worked out"),
        ("values_to_be_between", PLACE | {"min_value": 0}, {}, "cannot be worked out"),
    ],
)
def test_a_wrong_expectation_is_explained(judge, capfd, caplog, name, arguments, keys, said):
    with pytest.raises(SettingsError, match=said) as raised:
        judge(f"expect_column_{name}", arguments, **keys)
    assert str(SECRET) not in f"{raised.value} {capfd.readouterr()} {caplog.text}"
    assert raised.value.__context__ is None or raised.value.__suppress_context__
