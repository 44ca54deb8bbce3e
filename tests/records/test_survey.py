"""Respondents get their outcomes by the population's rules, and never by default."""

from datetime import date

import polars as pl
import pytest

from fullsample import FullsampleError, pipeline
from fullsample.wave import load_wave

BORN = [
    date(1960, 1, 13),
    date(1970, 2, 14),
    date(1930, 3, 15),
    date(1980, 4, 16),
    date(1950, 5, 17),
]
PEOPLE = pl.DataFrame({"pid": range(1, 6), "born": BORN, "sex": ["M", "F", "M", "F", "F"]})
PEOPLE = PEOPLE.with_columns(name=pl.Series(["Abara", "Bell", "Chen", "Dunn", "Eze"]))
STAYS = pl.DataFrame({"pid": [1, 2], "day": [date(2003, 9, 1), date(2011, 9, 1)], "code": "F10"})
SURVEY = pl.DataFrame({"id": list("abcde"), "chi": [1, 2, 3, 99, None], "sex": list("mfmff")})
COUNTS = pl.DataFrame({"sex": ["m", "f"], "age_group": "40-44", "harm": [1, 0], "n": 50})


def prepare(survey=SURVEY, sections=(), **records):
    wave = {
        "survey": {"file": survey, "id": "id"},
        "population": {"file": PEOPLE, "id": "pid", "birth_date": "born"},
        "cells": {"demographics": ["sex", "age_group"], "outcomes": ["harm"]},
        "records": {
            "admissions": {"file": STAYS, "id": "pid", "date": "day", "codes": "code"},
            "baseline": date(2003, 7, 1),
            "years": 8,
            "ages": [20, 64],
            "outcomes": {"harm": {"admissions": "F10"}},
            **records,
        },
    }
    return pipeline.prepare(load_wave(wave | dict(sections)), checks=False)


def seen(study):
    return study.survey["id", "age_group", "harm"].sort("id").rows()


def linkage(register, covers):
    identifiers = PEOPLE.with_columns(id=SURVEY["id"])
    identifiers[4, "name"], identifiers[4, "born"] = None, None
    return {
        "identifiers": {"file": identifiers, "id": "id"},
        "register": {"file": register, "id": "pid"},
        "register_covers": covers,
        "fields": {"surname": "name", "birth_date": "born"},
    }


def test_a_trusted_id():
    study = prepare(person_id="chi")
    assert seen(study) == [("a", "40-44", "1"), ("b", "30-34", "0")]
    assert study.consent_rate == 0.5  # two of unknown age did not take part; one was too old
    assert study.candidates is None
    assert set(study.population["sex"]) == set(study.survey["sex"])


def test_the_unlinked_keep_their_own_age_and_have_no_outcome():
    survey = SURVEY.with_columns(age_group=pl.lit("50 to 54"))
    assert seen(prepare(survey, person_id="chi"))[2:] == [
        ("d", "50-54", None),
        ("e", "50-54", None),
    ]


def test_with_counts_for_a_population_an_id_with_no_records_has_no_events():
    survey, population = SURVEY.with_columns(years=43.5), {"file": COUNTS, "count": "n"}
    study = prepare(survey, {"population": population}, person_id="chi", age="years")
    assert [row[2] for row in seen(study)] == ["1", "0", "0", "0", None]


def test_windows_may_run_from_the_interview():
    survey = SURVEY.with_columns(seen=date(2003, 10, 1))
    study = prepare(survey, person_id="chi", interview_date="seen")
    assert [row[2] for row in seen(study)] == ["0", "1"]
    assert study.population.filter(harm="1")[study.population_count].sum() == 1


def test_no_match_in_a_population_register_is_unknown():
    study = prepare(sections={"linkage": linkage(PEOPLE.head(3), "population")})
    assert seen(study) == [("a", "40-44", "1"), ("b", "30-34", "0"), ("d", "20-24", None)]
    assert study.candidates["respondent"].to_list() == ["a", "b"]
    assert study.tables["link_flow"].rows()[-1] == ("analysed", 2, 1)


def test_no_match_in_a_register_of_events_is_no_event():
    sections = {"linkage": linkage(PEOPLE.head(2), "events_only")}
    study = prepare(SURVEY.with_columns(age_group=pl.lit("50-54")), sections)
    assert seen(study)[2:] == [("d", "20-24", "0"), ("e", "50-54", None)]  # e gave no identifiers
    assert study.candidates.filter(respondent="d").rows() == [("d", None, 1.0, {"harm": "0"})]


def test_in_a_register_of_events_a_link_does_not_supply_an_age():
    section = linkage(PEOPLE.head(2), "events_only") | {"exact": "pid"}
    section["identifiers"]["file"][0, "born"] = None
    assert [row[0] for row in seen(prepare(sections={"linkage": section}))] == ["b", "d"]


@pytest.mark.parametrize(
    ("survey", "settings", "message"),
    [
        (SURVEY, {}, "cannot tell who"),
        (SURVEY.with_columns(chi=1), {"person_id": "chi"}, "duplicate id"),
        (SURVEY.with_columns(pl.col("chi") + 1000), {"person_id": "chi"}, "same ids"),
        (
            SURVEY,
            {"person_id": "chi", "sections": {"population": {"file": COUNTS, "count": "n"}}},
            "ages",
        ),
    ],
)
def test_refusals(survey, settings, message):
    with pytest.raises(FullsampleError, match=message):
        prepare(survey, **settings)
