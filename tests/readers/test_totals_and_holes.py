"""No total or code is counted as people or as an age, and no lost row as nobody."""

import itertools

import numpy as np
import polars as pl
import pytest

import fullsample
from fullsample.core.errors import CheckError
from fullsample.methods.correction.standard import european_standard
from fullsample.readers.study import read_study
from fullsample.wave import load_wave

SEXES, BANDS = ["female", "male"], ["20-44", "45+"]


def grid(**labels):
    frame = pl.DataFrame(list(itertools.product(*labels.values())), list(labels), orient="row")
    return frame.with_columns(count=np.random.default_rng(0).integers(800, 1200, len(frame)))


def with_total(table, column, label, **beside):
    rest = [each for each in table.columns if each not in (column, "count")]
    total = table.group_by(rest, maintain_order=True).agg(pl.sum("count"))
    marks = {name: pl.lit(value) for name, value in {column: label, **beside}.items()}
    return pl.concat([table, total.with_columns(**marks)], how="diagonal_relaxed")


def answers(ages=range(20, 70)):
    frame = grid(sex=SEXES, age=ages, copy=range(3))
    return frame.select("sex", "age", units=pl.col("count") / 100)


def wave(table, survey=None, bands=BANDS, in_survey=(), section=(), **keys):
    cells = {"demographics": ["sex", "age"], "bands": {"age": bands}}
    return {
        "survey": {"file": answers() if survey is None else survey, "response_rate": 0.5}
        | dict(in_survey),
        "population": {"file": table, "count": "count", **keys},
        "cells": cells if "age" in table.columns else {"demographics": ["sex"]},
        "correct": [{"variable": "units", "kind": "amount", "imputations": 3, **dict(section)}],
    }


def people(*arguments, **keys):
    return read_study(load_wave(wave(*arguments, **keys))).population["count"].sum()


AREAS = grid(area=["a", "b", "c", "d"], sex=SEXES, age=BANDS)
YEARS = grid(sex=SEXES, age=range(20, 86))


@pytest.mark.parametrize(
    ("label", "beside"),
    [
        ("Insgesamt", {}),
        ("Yhteensä", {}),
        ("Total - all areas", {}),
        (None, {}),
        (None, {"notes": "Total"}),
        ("00", {"name": "Totaal"}),
        ("Ruritania", {"code": "TOTAL"}),
    ],
)
def test_a_marked_total_is_set_aside(label, beside):
    table = with_total(AREAS, "area", label, **beside)
    assert people(table, sum_over=["area"]) == AREAS["count"].sum()


def test_a_total_that_only_its_sum_shows_must_be_declared(refusal):
    table = with_total(AREAS, "area", "z")
    assert 'totals = { "area" = "z" }' in refusal(people, table, sum_over=["area"])
    assert people(table, sum_over=["area"], totals={"area": "z"}) == AREAS["count"].sum()
    loose = table.with_columns(pl.col("count") * pl.when(area="z").then(1.03).otherwise(1))
    assert '"z"' in refusal(people, loose, sum_over=["area"])
    region = with_total(AREAS.filter(pl.col("area") < "c"), "area", "north")
    nested = pl.concat([region, AREAS.filter(pl.col("area") >= "c")])
    assert '"north"' in refusal(people, nested, sum_over=["area"])


@pytest.mark.parametrize("code", [99, 110, 200, 999])
@pytest.mark.parametrize("keep", [{}, {"age": "20+"}])
def test_a_code_for_all_ages_is_no_age(refusal, code, keep):
    table = with_total(YEARS, "age", code)
    assert "totals" in refusal(people, table, keep=keep)
    assert people(table, keep=keep, totals={"age": code}) == YEARS["count"].sum()


@pytest.mark.parametrize("code", [99, 998])
def test_a_code_for_an_unknown_age_is_no_age(refusal, code):
    table = pl.concat([YEARS, grid(sex=SEXES, age=[code])])
    assert "column 'age'" in refusal(people, table)
    assert people(table, drop={"age": code}) == YEARS["count"].sum()
    coded = answers([*range(20, 70), code])
    assert "look like a code" in refusal(people, YEARS, coded)
    assert people(YEARS, coded, in_survey={"drop": {"age": code}}) == YEARS["count"].sum()
    by_sex, among = grid(sex=SEXES), {"among": {"age": "45+"}}
    assert "look like a code" in refusal(people, by_sex, coded, section=among)


def test_real_ages_of_99_and_more_pass():
    table = grid(sex=SEXES, age=range(20, 111))
    assert people(table, answers(range(20, 103))) == table["count"].sum()


def test_a_range_keeps_or_names_every_label_that_could_be_in_it(refusal):
    table = grid(sex=SEXES, age=["20-44", "45-64", "the rest", "Not stated"])
    assert "'the rest'" in refusal(people, table, keep={"age": "20+"})
    inside = table.filter(pl.col("age").str.contains("-"))["count"].sum()
    assert people(table, keep={"age": "20-64"}) == inside
    survey = answers([*map(str, range(20, 70)), "SECRET"])
    said = refusal(people, YEARS, survey, in_survey={"keep": {"age": "20-64"}})
    assert "keep cannot tell" in said and "SECRET" not in said


def test_a_band_that_became_a_date_is_named(refusal):
    table = grid(sex=SEXES, age=["05-Sep", "Oct-14", "15-19"])
    said = refusal(people, table, answers(range(5, 20)), ["5-14", "15-19"])
    assert "'05-Sep'" in said and "spreadsheet" in said and "Narrow" not in said


@pytest.mark.parametrize(
    ("table", "lost", "keys"),
    [
        (AREAS, (pl.col("area") < "c") & (pl.col("sex") == "male"), {"sum_over": ["area"]}),
        (AREAS, pl.row_index() == 15, {"sum_over": ["area"]}),
        (YEARS, (pl.col("age") > 70) & (pl.col("sex") == "male"), {}),
        (YEARS, pl.col("age") == 70, {}),
    ],
)
def test_a_hole_that_a_sum_would_hide_is_refused(refusal, table, lost, keys):
    part = table.remove(lost)
    assert "sparse = true" in refusal(people, part, **keys)
    assert people(part, sparse=True, **keys) == part["count"].sum()


def test_nested_areas_and_thin_rows_are_no_holes():
    nested = AREAS.with_columns(region=pl.col("area") < "c")
    assert people(nested, sum_over=["region", "area"]) == AREAS["count"].sum()
    oldest = pl.DataFrame({"sex": "female", "age": 86, "count": 3}, YEARS.schema)
    assert people(pl.concat([YEARS, oldest])) == YEARS["count"].sum() + 3


def test_a_population_smaller_than_its_sample_stops_the_run():
    with pytest.raises(CheckError, match="smaller than its own sample"):
        fullsample.analyse(wave(pl.DataFrame({"sex": SEXES, "count": [105, 95]})))


def test_labels_that_differ_are_no_reversed_scale():
    with pytest.raises(CheckError, match="labels_agree") as caught:
        fullsample.analyse(wave(pl.DataFrame({"sex": ["females", "males"], "count": 50_000})))
    assert "category_order" not in str(caught.value)


def test_the_european_standard_reads_bands_as_the_reader_does():
    weights = {"[20,45)": 32_500, "under 20": 21_500, "75 and above": 9_000, "Y20_24": 6_000}
    assert {band: european_standard(band) for band in weights} == weights


def test_subtotals_that_stand_apart_from_their_parts_must_be_declared(refusal):
    districts = grid(area=["a", "b", "c", "d"], sex=SEXES, age=range(20, 86))
    region = pl.col("area").replace({"a": "north", "c": "north", "b": "south", "d": "south"})
    regions = districts.group_by(region, "sex", "age", maintain_order=True).agg(pl.sum("count"))
    table = pl.concat([districts, regions])
    assert "look like the total of others" in refusal(people, table, sum_over=["area"])
    parts = people(table, sum_over=["area"], drop={"area": ["north", "south"]})
    assert parts == districts["count"].sum()


def test_a_table_that_ends_before_the_surveys_ages_is_refused(refusal):
    short = YEARS.filter(pl.col("age") <= 60)
    assert "the table ends at 60" in refusal(people, short)
    assert people(short, answers(range(20, 62))) == short["count"].sum()
    assert people(short, bands=["20-44", "45-60"]) == short["count"].sum()
    top_coded = YEARS.group_by("sex", pl.col("age").clip(None, 60)).agg(pl.sum("count"))
    assert people(top_coded) == YEARS["count"].sum()


def test_a_code_for_a_count_is_not_people(refusal):
    table = YEARS.with_columns(count=pl.when(age=50).then(9_999_999).otherwise("count"))
    assert "look like a code" in refusal(people, table)
    assert people(table, recode={"count": {"9999999": 9_999_999}}) == table["count"].sum()
    ordinary = YEARS.with_columns(count=pl.when(age=50).then(9_999).otherwise("count"))
    assert people(ordinary) == ordinary["count"].sum()


@pytest.mark.parametrize("code", [99, 999, 9998])
def test_a_code_for_a_weight_is_refused(refusal, code):
    def weighted(rare, usual, **keys):
        rows = answers().with_columns(w=pl.when(pl.col("age") == 30).then(rare).otherwise(usual))
        return people(YEARS, rows, in_survey={"weight": "w", **keys})

    assert "look like a code" in refusal(weighted, code, 1.5)
    assert weighted(code, code / 3) == YEARS["count"].sum()
    assert weighted(code, 1.5, recode={"w": {str(code): code}}) == YEARS["count"].sum()


@pytest.mark.parametrize("code", [99, 120])
def test_an_age_that_stands_alone_above_the_oldest_is_a_code(refusal, code):
    table = grid(sex=SEXES, age=range(20, 101))
    assert "not like an age" in refusal(people, table, answers([*range(20, 90), code]))
    assert people(table, answers(range(20, 101))) == table["count"].sum()


def test_a_rule_above_the_footnotes_is_no_row(save):
    text = YEARS.write_csv(separator=";") + "__________\n© Statistical Office\n"
    made = wave(YEARS) | {"population": {"file": save(text), "count": "count"}}
    assert read_study(load_wave(made)).population["count"].sum() == YEARS["count"].sum()
