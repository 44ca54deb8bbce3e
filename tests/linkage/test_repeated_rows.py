"""Copies of a row, and a register of people's histories that is also the population."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fullsample
from fullsample.simulation.demo.wave import make_demo, write_demo


def test_copies_of_rows_change_nothing(link, linked, country):
    identifiers, register = (pl.concat([each, each.head(30)]) for each in country[:2])
    again = link(identifiers, register)
    for name in (name for name in linked if name.startswith("link")):
        assert_frame_equal(again[name], linked[name])


def test_one_id_in_two_spellings_is_one_person(link, village):
    register = village[1].cast({"person_id": pl.String})
    padded = register.with_columns(pl.col("person_id").str.zfill(6), postcode=pl.lit("XX1 1XX"))
    links = link(village[0], pl.concat([register, padded]))["links"]
    assert (links["status"] == "accepted").all()


def test_identifiers_for_under_half_of_the_respondents_are_refused(link, village):
    survey = {"survey": {"file": pl.DataFrame({"id": range(1, 41)}), "id": "id"}}
    with pytest.raises(fullsample.FullsampleError, match="only 19 of the 40"):
        link(village[0].head(19), village[1], sections=survey)


def test_a_person_with_a_history_counts_once_in_the_population(tmp_path):
    wave = write_demo(make_demo(people=30_000, invited=4_000, seed=4), tmp_path / "wave")
    wave.write_text(wave.read_text().replace('scenarios = "paper"', "imputations = 4"))
    once = fullsample.analyse(wave, checks=False)
    file = wave.with_name("register.parquet")
    register = pl.read_parquet(file)
    earlier = register.head(9_000).with_columns(surname=pl.lit("Born"), postcode=pl.lit("XX1 1XX"))
    pl.concat([register, earlier, register.tail(50)]).write_parquet(file)
    again = fullsample.analyse(wave, checks=False)
    assert_frame_equal(again["population"], once["population"])
    assert (again["links"]["person_id"] == once["links"]["person_id"]).mean() > 0.98

    pl.concat([register, earlier.with_columns(pl.col("deprivation").reverse())]).write_parquet(file)
    with pytest.raises(fullsample.FullsampleError, match="current row with keep"):
        fullsample.analyse(wave, checks=False)
