"""A name typed into one row of any input is in no released table, summary or error."""

from datetime import date

import numpy as np
import polars as pl
import pytest

import fullsample
from fullsample.core.errors import FullsampleError
from fullsample.disclosure.policy import Policy
from fullsample.methods.correction.report.summary import summary
from fullsample.store import Store
from fullsample.trends.changes import trend_tables
from fullsample.trends.report import summary as trend_summary
from fullsample.trends.series import find_series
from tests.release.waves import UNITS, analysed, cleared, people, store_version, wave

NAME = "Quillfeather, Ada"


def with_a_name(rows, column):
    return rows.with_columns(rows[column].cast(pl.String).clone().scatter(5, NAME))


SURVEY = people(600, skew=1)
STRAY = with_a_name(SURVEY, "smokes")


def test_a_regressions_term_does_not_name_it():
    smokes = {"variable": "smokes", "kind": "category", "group": "habits"}
    units = UNITS | {"group": "habits", "by": [["smokes"]], "association": [{"terms": ["smokes"]}]}
    stored = analysed(wave(STRAY, smokes, units))
    assert NAME in stored.tables["associations"].write_csv()
    for name, table in cleared(stored, Policy()).tables.items():
        assert NAME not in table.write_csv(), name


def test_the_summary_that_a_run_prints_does_not_name_it():
    survey = with_a_name(STRAY.with_columns(sex=pl.lit("f")), "sex")
    said = summary(
        analysed(wave(survey, {"variable": "smokes", "kind": "category", "by": [["sex"]]}))
    )
    assert "Daily" in said and "sex=f" in said
    assert NAME not in said


def test_it_makes_no_break_in_a_trend_and_is_not_in_its_summary(tmp_path):
    store, smokes = Store(tmp_path / "results"), {"variable": "smokes", "kind": "category"}
    for period, survey in enumerate([with_a_name(STRAY, "area"), people(600, seed=1, skew=1)]):
        store_version(store, wave(survey, smokes, name=f"wave{period}", period=period))
    points = find_series(store, None)
    tables = trend_tables(points, [point.view.tables for point in points])
    assert tables["trend"]["break"].is_null().all()
    said = trend_summary(points, tables)
    assert "Daily" in said and NAME not in said


def graph(**more):
    section = {"file": STRAY, "variables": ["sex", "smokes"], "outcome": {"smokes": "Daily"}}
    return {"name": "graph", "event_graph": [section | more]}


def in_a_lone_stratum():
    survey = {"file": with_a_name(SURVEY, "area"), "strata": "area"}
    skipped = pl.when(pl.col("calls") > 2).then("harm")
    survey["file"] = survey["file"].with_columns(answer=skipped)
    return {"survey": survey, "item_nonresponse": [{"variable": "answer", "candidates": ["sex"]}]}


def among_people_with_events():
    ids = pl.DataFrame({"id": np.arange(60) + 1, "born": date(1960, 1, 1), "sex": "f"})
    stays = ids.select("id", day=date(2005, 1, 1), code=pl.lit("F10"))
    estimates = pl.DataFrame({"sex": "f", "count": [5000]})
    return {
        "population": {"file": estimates, "count": "count"},
        "cells": {"demographics": ["sex"], "outcomes": ["harm"]},
        "records": {
            "with_events": {"file": with_a_name(ids, "sex"), "id": "id", "birth_date": "born"},
            "admissions": {"file": stays, "id": "id", "date": "day", "codes": ["code"]},
            "baseline": date(2003, 7, 1),
            "years": 8,
            "outcomes": {"harm": {"admissions": "any"}},
        },
    }


SHIFT = {"name": "more", "shifts": [{"delta": 1, "level": "x"}]}
COMPARE = {"where": {"area": "x"}, "reference": {"area": "north"}}
CHANCES = {"Never": 0.5, "Once": 0.25, "Daily": 0.25}
FAULTY = {
    "yes": wave(STRAY, {"variable": "smokes", "yes": ["x"]}),
    "among": wave(STRAY, UNITS | {"among": {"smokes": "x"}}),
    "shift": wave(STRAY, {"variable": "smokes", "kind": "category", "custom": [SHIFT]}),
    "compare": wave(with_a_name(SURVEY, "area"), UNITS | {"compare": [COMPARE]}),
    "stratum": in_a_lone_stratum(),
    "outcome": graph(outcome={"smokes": "x"}),
    "severity": graph(severity=["Never", "Once", "Daily"]),
    "prior": graph(prior=[{"variable": "smokes", "probabilities": CHANCES}]),
    "with_events": among_people_with_events(),
}


@pytest.mark.parametrize("fault", FAULTY)
def test_an_error_that_lists_labels_does_not_name_it(fault):
    with pytest.raises(FullsampleError, match=r"\[a rare label\]") as raised:
        fullsample.analyse(FAULTY[fault], checks=False)
    assert "Quillfeather" not in str(raised.value)
