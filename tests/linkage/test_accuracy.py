"""Links against known truth."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.registers import febrl, score


def test_finds_the_true_links_and_knows_its_own_errors(linked, country):
    found = score(linked["links"], country[2])
    assert found["f1"] >= 0.988
    assert abs(found["false"] - found["expected_false"]) <= 3 * np.sqrt(found["expected_false"])
    assert linked["link_quality"]["expected_false"][0] == pytest.approx(found["expected_false"])
    assert linked["link_fit"]["in_register"][0] == pytest.approx(0.92, abs=0.015)


@pytest.mark.parametrize("address", [False, True])
def test_febrl(address):
    assert febrl(address)["f1"] >= 0.999


@pytest.mark.parametrize(
    "only",
    [
        ("forename", "surname", "birth_date"),
        ("sex", "birth_date", "postcode"),
        ("surname", "birth_date"),
        ("forename", "surname"),
        ("postcode", "forename"),
        ("number",),
    ],
    ids="+".join,
)
def test_any_subset_of_fields_beats_a_plain_join_and_knows_its_errors(link, country, only):
    identifiers, register, truth = country
    found = score(link(identifiers, register, only)["links"], truth)
    columns = [{"birth_date": "dob", "number": "national_number"}.get(key, key) for key in only]
    joined = identifiers.join(register.cast({"dob": pl.String}), on=columns)
    joined = joined.filter(pl.col("respondent_id").is_unique()).with_columns(probability=1.0)
    assert found["f1"] >= score(joined, truth)["f1"]
    assert found["false"] <= 1.5 * found["expected_false"] + 8


def test_free_text_stands_in_for_a_postcode(link, country):
    identifiers, register = (each.rename({"postcode": "address"}) for each in country[:2])
    tables = link(identifiers, register, ("forename", "surname", "birth_date", "address"))
    assert score(tables["links"], country[2])["f1"] >= 0.98
    assert tables["link_model"].filter(field="surname")["u_neighbours"][0] > 0.02


def test_links_are_one_to_one(link, village):
    identifiers, register = village
    double = identifiers.head(1).with_columns(respondent_id=pl.lit(999, pl.Int64), dob=None)
    links = link(pl.concat([identifiers, double]), register)["links"]
    assert links.filter("linked")["person_id"].is_unique().all()
    assert links.filter(respondent_id="1")["person_id"][0] == "1"
    loser = links.filter(respondent_id="999").row(0, named=True)
    assert (loser["linked"], loser["conflict"], loser["status"]) == (False, True, "review")


def test_a_register_of_events_says_who_had_none(link, country):
    identifiers, register, truth = country
    patients = register.filter(pl.col("person_id") % 5 == 0)
    truth = truth.with_columns(pl.when(pl.col("person_id") % 5 == 0).then("person_id"))
    blank = pl.DataFrame({"respondent_id": [9999], "sex": ["female"]})
    everyone = pl.concat([identifiers, blank], how="diagonal")
    tables = link(everyone, patients, register_covers="events_only")
    links = tables["links"]
    assert score(links, truth)["f1"] >= 0.97
    assert links["no_events"].mean() == pytest.approx(truth["person_id"].is_null().mean(), abs=0.01)
    assert not links.filter(respondent_id="9999")["no_events"][0]
    totals = tables["link_candidates"].group_by("respondent_id").agg(pl.sum("probability"))
    assert "9999" not in totals["respondent_id"]
    assert totals["probability"].max() <= 1 + 1e-9


def test_row_order_and_file_format_change_nothing(link, linked, country, tmp_path):
    identifiers, register = (each.sample(fraction=1, shuffle=True, seed=1) for each in country[:2])
    day_first = pl.col("dob").cast(pl.String).str.replace(r"(\d{4})-(..)-(..)", "$3/$2/$1")
    identifiers.with_columns(day_first).write_csv(tmp_path / "i.csv", separator=";")
    register.with_columns(day_first, pl.col("surname").str.to_uppercase()).write_csv(
        tmp_path / "r.csv"
    )
    again = link(tmp_path / "i.csv", tmp_path / "r.csv")
    for name, table in linked.items():
        assert_frame_equal(again[name], table, check_exact=True)


def test_a_trusted_identifier_is_certain_and_the_model_serves_the_rest(link, country):
    identifiers, register, truth = country
    chi = pl.when(pl.col("respondent_id") % 2 == 0).then(truth["person_id"]).cast(pl.String)
    identifiers = identifiers.with_columns(chi=chi.str.zfill(10))
    links = link(identifiers, register, exact=["chi", "person_id"])["links"]
    exact = links.filter(basis="exact")
    assert len(exact) == identifiers["chi"].count()
    assert score(exact, truth)["false"] == 0
    assert (exact["probability"] == 1).all()
    assert score(links, truth)["f1"] >= 0.99
    alone = link(identifiers, register, (), exact=["chi", "person_id"])["links"]
    assert_frame_equal(alone.filter("linked"), exact)


def test_only_consenters_are_linked_and_the_flow_counts_them_once(link, village):
    survey = pl.DataFrame({"id": range(1, 41), "agreed": ["no"] * 10 + ["yes"] * 30})
    section = {"file": survey, "id": "id", "consent": "agreed", "response_rate": 0.5}
    tables = link(*village, sections={"survey": section})
    for name in ("links", "link_candidates", "link_review"):
        assert set(tables[name]["respondent_id"]) == {str(i) for i in range(11, 41)}
    assert tables["link_flow"].rows() == [
        ("sampled", 80, None),
        ("responded", 40, 40),
        ("consented", 30, 10),
        ("linked", 30, 0),
    ]


def test_link_rates_show_a_group_that_links_badly(link, village):
    identifiers, register = village
    survey = pl.DataFrame({"id": range(1, 41), "area": ["north"] * 20 + ["south"] * 20})
    sections = {
        "survey": {"file": survey.reverse(), "id": "id"},
        "cells": {"demographics": ["area"]},
    }
    tables = link(identifiers.head(25), register, sections=sections)
    assert tables["link_rates"]["level", "rate"].rows() == [("north", 1.0), ("south", 0.25)]
    assert "differ" in tables["notes"].filter(subject="area")["note"][0]
