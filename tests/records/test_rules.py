"""Every edge of the windows, ages and codes."""

import re
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from fullsample import FullsampleError
from fullsample.methods.records import codes
from fullsample.readers.registers import registers

ADMITTED = {"harm": {"admissions": "alcohol_hospital_phs"}}


@pytest.fixture(scope="module")
def harmed(cells):
    """Which of these admissions, each of a person of its own, count as harm."""

    def harmed(admissions, outcomes=ADMITTED, **settings):
        people = [(str(i + 1), "1960-01-01", f"p{i}") for i in range(len(admissions))]
        rows = [(str(i + 1), *each) for i, each in enumerate(admissions)]
        return [row[2] == "1" for row in cells(rows, (), people, outcomes=outcomes, **settings)]

    return harmed


@pytest.mark.parametrize(
    ("settings", "days"),
    [
        ({}, "2003-07-01 2003-07-02 2011-07-01 2011-07-02"),
        ({"end_of_data": date(2009, 12, 31)}, "2003-07-01 2003-07-02 2009-12-31 2010-01-01"),
        ({"years": 0, "years_before": 5}, "1998-07-01 1998-07-02 2003-07-01 2003-07-02"),
        ({"years": 1, "years_before": 1}, "2002-07-01 2002-07-02 2004-07-01 2004-07-02"),
        (
            {"baseline": date(2004, 2, 29), "years": 1},
            "2004-02-29 2004-03-01 2005-02-28 2005-03-01",
        ),
    ],
)
def test_window_edges(harmed, settings, days):
    assert harmed([(day, "F10") for day in days.split()], **settings) == [False, True, True, False]


def test_mixed_date_formats_lose_no_row(harmed):
    admissions = [("07/02/2003", "F10"), ("2011-07-01", "F10"), ("02/07/2003", "F10")]
    assert harmed(admissions, layout={"date_format": "%m/%d/%Y"}) == [True, True, False]


def test_a_timestamp_counts_by_its_day(cells):
    times = [datetime(2011, 7, 2, 0, 0), datetime(2011, 7, 1, 23, 59)]
    file = pl.DataFrame({"id": [1, 2], "day": times, "code": "F10"})
    people = [("1", "1960-01-01", "a"), ("2", "1960-01-01", "b")]
    events = {"file": file, "id": "id", "date": "day", "codes": "code"}
    found = cells((), (), people, outcomes=ADMITTED, layout=events)
    assert [row[2] for row in found] == ["0", "1"]


def test_age_is_in_completed_years(cells):
    born = [
        "1983-12-31",
        "1983-07-02",
        "1983-07-01",
        "1978-07-02",
        "1978-07-01",
        "1938-07-02",
        "1938-07-01",
    ]
    found = cells(people=[(str(i + 1), day, "m") for i, day in enumerate(born)])
    assert [(row[1], row[-1]) for row in found] == [("20-24", 2), ("25-29", 1), ("60-64", 1)]


@pytest.mark.parametrize(
    "baseline",
    [
        "2003-01-01",
        "2003-02-28",
        "2003-03-01",
        "2004-02-28",
        "2004-02-29",
        "2004-03-01",
        "2004-12-31",
    ],
)
def test_age_at_any_baseline_around_leap_days(baseline):
    day = date.fromisoformat(baseline)
    with registers(threads=1) as db:
        db.bind("baseline", day)
        db.rows("records/age")
        found = db._connection.sql(
            "SELECT born, age_at_baseline(born) FROM "
            "(SELECT DATE '1898-01-01' + range::INTEGER AS born FROM range(3000))"
        ).pl()
    for born, age in found.rows():
        assert age == day.year - born.year - ((born.month, born.day) > (day.month, day.day))


def test_the_waves_own_age_bands(cells):
    section = {"demographics": ["age_group"], "bands": {"age_group": ["16-44", "45+"]}}
    people = [("1", "1960-01-01", "m"), ("2", "1910-01-01", "m"), ("3", "2000-01-01", "m")]
    assert cells(people=people, ages=None, sections={"cells": section}) == [
        ("16-44", 1),
        ("45+", 1),
    ]


def test_codes_as_extracts_spell_them(harmed):
    right = [
        "F10",
        "f10.2",
        "F10X",
        "F102-D",
        "G31.2†",
        " K70.3 ",
        "X4599",
        "G31 2",
        "I10, F10.1",
        "I10 K703",
    ]
    wrong = ["F1", "F110", "K746", "T512", "G31X", "", None, "XF10", "A45", "R78.1"]
    found = harmed([("2005-01-01", code) for code in right + wrong])
    assert found == [True] * len(right) + [False] * len(wrong)


@pytest.mark.parametrize("name", codes.built_in())
def test_each_list_finds_its_own_codes_and_names_a_source(name):
    listed = codes.built_in()[name]
    pattern = re.compile(codes.pattern(code.prefix for code in listed))
    assert all(pattern.search(code.prefix.lower()) and code.source for code in listed)


def test_any_position_counts_unless_main_only(harmed):
    admissions = [
        ("2005-01-01", "F10", None),
        ("2005-01-01", "I10", "F10"),
        ("2005-01-01", None, "F10"),
    ]
    assert harmed(admissions) == [True, True, True]
    main = {"harm": {"admissions": "F10", "main_only": True}}
    assert harmed(admissions, main) == [True, False, False]


def test_the_users_own_codes_ranges_and_lists(harmed):
    admissions = [("2005-01-01", code) for code in ("C341", "F13", "F17", "J44", "I21")]
    own = pl.DataFrame({"list": ["Heart", "other"], "code": ["i21.X", "F17"]})
    outcomes = {"harm": {"admissions": ["C34.1", "F11-F16", "heart"]}}
    assert harmed(admissions, outcomes, code_lists={"file": own}) == [
        True,
        True,
        False,
        False,
        True,
    ]


def test_the_revision_goes_by_date(harmed):
    admissions = [
        ("2004-01-01", "E860"),
        ("2006-01-01", "E860"),
        ("2004-01-01", "-571.0"),
        ("2006-01-01", "K70"),
        ("2004-01-01", "K70"),
    ]
    outcomes = {"harm": {"admissions": "alcohol_related_death_2006"}}
    found = harmed(admissions, outcomes, layout={"icd10_from": date(2005, 1, 1)})
    assert found == [True, False, True, True, False]


def test_a_person_counts_once(cells):
    stays = [
        ("1", "2004-01-01", "F10", "K70"),
        ("1", "2004-01-01", "F10"),
        ("001", "2006-01-01", "K70"),
    ]
    assert cells(stays, [("1", "2007-01-01", "K70")]) == [("m", "40-44", "1", "1", 1)]


def test_death_from_another_cause_and_prior_harm(cells):
    found = cells([("1", "2002-01-01", "F10")], [("1", "2007-01-01", "I21")])
    assert found == [("m", "40-44", "0", "1", 1)]


def test_admissions_in_bands(cells):
    people = [(str(n), "1960-01-01", f"p{n}") for n in range(1, 8)]
    stays = [(str(n), f"2005-01-{day + 13}", "I10") for n in range(1, 8) for day in range(n - 1)]
    outcomes = {"stays": {"admissions": "any", "bands": [1, 2, 5]}}
    found = cells(stays * 2, (), people, outcomes=outcomes)
    assert [row[2] for row in found] == ["0", "1", "2-4", "2-4", "2-4", "5+", "5+"]


def test_odd_records_are_used_by_rule_and_reported(derive):
    people = [(i, "1960-01-01", "m") for i in "12"] + [("3", "1960-01-01", None)]
    deaths = [("1", "2011-07-02", "I21"), ("1", "2011-06-30", "I21"), ("2", "2003-07-01", "I21")]
    tables = derive([("1", "2011-07-01", "F10")], deaths, people)
    assert tables["population"].filter(pl.col("count") > 0).rows() == [("m", "40-44", "1", "1", 1)]
    assert len(tables["population"]) == 9 * 2 * 2
    notes = " ".join(tables["notes"].filter(count=1)["note"])
    for words in ("more than one date", "after their death", "died or left", "lack a demographic"):
        assert words in notes


def test_emigrants_stay_unless_they_left_before_baseline(derive):
    file = pl.DataFrame({"id": [1, 2, 3], "born": date(1960, 1, 1), "sex": "m"})
    file = file.with_columns(left=pl.Series([date(2003, 7, 1), date(2005, 1, 1), None]))
    population = {"file": file, "id": "id", "birth_date": "born"}
    tables = derive(exit_date="left", sections={"population": population})
    assert tables["population"]["count"].sum() == 2
    assert tables["notes"].filter(pl.col("note").str.contains("emigrated"))["count"][0] == 1


def test_records_that_stop_early_are_a_warning(derive):
    notes = derive([("1", "2003-08-01", "F10")] * 600)["notes"]
    assert "end_of_data" in notes.filter(subject="harm", level="warning")["note"][0]


def test_records_that_miss_the_window_are_refused(derive):
    with pytest.raises(FullsampleError, match="none is in the window of 'harm'"):
        derive([("1", "2004-01-20", "F10")] * 500, baseline=date(2006, 1, 1))


def test_a_few_undated_rows_are_counted(derive):
    tables = derive([("1", "2005-01-01", "I10")] * 200 + [("1", "1800-01-01", "F10")])
    assert tables["record_files"].filter(file="admissions")["no_date"][0] == 1


MANY = [(f"A{i}", "2005-01-01", "F10") for i in range(30)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"admissions": [("1", "28/03/2004", "F10")], "layout": {"date_format": "%m/%d/%Y"}},
            "'day'",
        ),
        ({"admissions": [("1", "someday", "F10")]}, "'day'"),
        ({"layout": {"date_format": "%y%m%d"}}, "century"),
        ({"admissions": [(None, "2005-01-01", "F10")]}, "no id"),
        ({"admissions": [("1", "2005-01-01", "291")]}, "ICD-9"),
        ({"layout": {"icd": 9}}, "no ICD-9 codes"),
        (
            {"layout": {"icd10_from": date(2005, 1, 1)}, "outcomes": {"a": {"deaths": "E860"}}},
            "one thing in ICD-9",
        ),
        ({"admissions": MANY}, "same ids"),
        ({"people": [("1", "1960-01-01", "m"), ("1", "1960-01-01", "f")]}, "duplicate id"),
        ({"baseline": date(1903, 7, 1)}, "right age"),
        ({"outcomes": {"harm": {"admissions": "alcohol_hospital"}}}, "alcohol_hospital_phs"),
        ({"years": 0}, "give years"),
        ({"years": 0, "years_before": 5}, "alive at baseline"),
        ({"outcomes": {"n": {"admissions": "any", "bands": [2, 1]}}}, "rising order"),
    ],
)
def test_refusals(derive, settings, message):
    with pytest.raises(FullsampleError, match=message):
        derive(**settings)


def test_people_in_no_cell_are_not_lost_from_a_total(derive):
    people = [(str(i), "1960-01-01", "m" if i > 5 else None) for i in range(1, 201)]
    survey = pl.DataFrame({"id": range(6, 56), "sex": "m", "units": [1.5, 6.5] * 25})
    sections = {
        "survey": {"file": survey, "id": "id", "response_rate": 0.5},
        "correct": [{"variable": "units", "kind": "amount", "totals": True}],
    }
    with pytest.raises(FullsampleError, match=r"5 of 200 people.*lost from totals"):
        derive(people=people, sections=sections, person_id="id")


def test_an_impossible_birth_date_is_in_no_open_band(cells):
    people = [("1", "1905-01-01", "m"), ("2", "1870-01-01", "m")]
    assert cells(people=people, ages=None) == [("m", "90+", "0", "0", 1)]


def test_a_code_for_age_gives_way_to_the_linked_birth_date(derive):
    people = [(str(i), "1960-01-01", "m") for i in range(1, 201)]
    survey = pl.DataFrame({"id": range(1, 51), "sex": "m", "units": np.linspace(0.5, 20, 50)})
    survey = survey.with_columns(age=pl.when(pl.col("id") > 5).then(43).otherwise(999))
    sections = {
        "survey": {"file": survey, "id": "id", "response_rate": 0.5},
        "correct": [{"variable": "units", "kind": "amount", "imputations": 3}],
    }
    tables = derive(people=people, sections=sections, person_id="id", age="age")
    assert set(tables["estimates"].filter(domain="all")["participants"]) == {50}
