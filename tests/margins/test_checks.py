"""The checks of a table of cells hold for each margin, and name it."""

from dataclasses import replace

import polars as pl
import pytest

from fullsample.checks.drift import LastMeasured, comparable
from fullsample.checks.run import check, verdicts
from fullsample.core.errors import CheckError, SettingsError
from tests.margins.waves import PATIENTS, counts, margin, patients, people, study, survey, usual


def failures(margins, rows=None, **checks):
    found = study(margins, rows, checks=False)
    if checks:
        settings = type(found.wave.checks)(**checks)
        found = replace(found, wave=found.wave.model_copy(update={"checks": settings}))
    return dict(verdicts(found).filter(pl.col("status") != "passed")["check", "detail"].rows())


def test_sound_tables_pass():
    assert failures([*usual(), margin(counts("region"))]) == {}


def test_a_scale_that_runs_the_other_way_among_the_patients():
    turned = patients("deprivation").with_columns(deprivation=6 - pl.col("deprivation"))
    found = failures([*usual()[:3], margin(turned, **PATIENTS)])
    assert found["category_order"].startswith("margin 4: Column 'deprivation'")


def test_patients_whom_the_response_rate_cannot_explain():
    few = patients("sex").with_columns(pl.col("count") // 5)
    found = failures([*usual()[:2], margin(few, **PATIENTS)])
    assert "margin 3" in found["outcomes_fit_response_rate"]
    many = patients("sex").with_columns(pl.col("count") * 6)
    assert (
        "harm=1 is far rarer"
        in failures([*usual()[:2], margin(many, **PATIENTS)])["outcomes_alike"]
    )


def test_a_group_that_nobody_in_the_survey_is_in():
    rows = survey().filter(pl.col("region") != "East")
    assert (
        "no participant has 'East'"
        in failures([*usual(), margin(counts("region"))], rows)["labels_agree"]
    )


def test_a_lost_row_and_a_repeated_one():
    table = patients("sex", "age_group", "deprivation")
    last = table.row(-1, named=True)
    inside = pl.all_horizontal(pl.col(c) == last[c] for c in table.columns[:3])
    rows = survey().filter(~(inside & (pl.col("harm") == 1)))
    lost = failures([*usual()[:2], margin(table.head(-1), **PATIENTS)], rows)
    assert lost["complete_grid"].startswith("margin 3 has no row for 1 cell")
    twice = margin(pl.concat([counts("region"), counts("region").head(1)]), tolerance=0.3)
    assert "margin 5 has more than one row" in failures([*usual(), twice])["no_duplicate_cell"]


def test_control_totals_go_to_a_table_that_has_them():
    ill = people().filter(harm=1, deprivation=2).height
    controls = [{"total": 60_000}, {"total": ill, "where": {"harm": 1, "deprivation": 2}}]
    assert failures(usual(), control_totals=controls) == {}
    wrong = failures(usual(), control_totals=[{"total": 9000, "where": {"deprivation": 2}}])
    assert "margin 2 holds" in wrong["control_totals"]
    with pytest.raises(SettingsError, match="no table counts the people with sex"):
        failures(usual(), control_totals=[{"total": 9, "where": {"sex": "male", "deprivation": 2}}])


def test_promised_rows_and_own_expectations():
    own = {"input": "margin.2", "expect": "expect_column_values_to_be_between"}
    own["arguments"] = {"column": "count", "max_value": 100}
    found = failures([*usual(), margin(counts("region"), rows=4)], expectations=[own])
    assert set(found) == {"promised_rows", "expectation_1"}
    assert "margin.5 has 3 rows" in found["promised_rows"]


def test_drift_is_found_in_a_margin_but_not_in_a_new_order():
    before = study(usual()[:3])
    measured = check(before)["deliveries"]

    def again(margins):
        now = study(margins)
        return check(now, LastMeasured(comparable(measured, before.wave, now.wave)))

    again([usual()[0], usual()[2], usual()[1]])
    fewer = patients("sex", "age_group").with_columns(pl.col("count") * 7 // 10)
    with pytest.raises(
        CheckError, match=r"in margin\.3, the total of counts or weights fell by 30%"
    ):
        again([*usual()[:2], margin(fewer, **PATIENTS)])
