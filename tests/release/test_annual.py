"""The annual example, from its delivered files to its released tables."""

import shutil
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

import fullsample
from fullsample.methods.correction.sums import OWN_SHARE
from fullsample.simulation.annual import (
    count_tables,
    draw_survey,
    make_population,
    with_labels,
    write_year,
)
from tests.release.test_workbook import tables_of

EXAMPLE = Path(__file__).parents[2] / "data" / "annual"


@pytest.mark.slow
def test_it_is_released_with_its_own_labels_and_order(tmp_path):
    write_year(tmp_path, replicates=0)
    version = fullsample.run(shutil.copy(EXAMPLE / "wave.toml", tmp_path))
    out = fullsample.release(version, tmp_path / "out", store=tmp_path / "results").path
    book = openpyxl.load_workbook(out / "tables.xlsx")
    assert sum(name[0].isdigit() for name in book.sheetnames) == 30
    rows = tables_of(book["13_general_health"])[
        "Table 13.4: Health in general, by ethnic group and sex"
    ]
    assert list(rows[0])[3:] == ["White", "Asian", "Black", "Mixed", "Another", "Total"]
    assert [row["Measure"] for row in rows[:6:2]] == ["Very good (%)", "Good (%)", "Fair (%)"]
    assert list(dict.fromkeys(row["Sex"] for row in rows)) == ["Male", "Female", "All"]
    summary = next(iter(tables_of(book["Summary"]).values()))
    assert (summary[0]["Usual"], summary[0]["Corrected"]) == (17, 19)
    assert not any(isinstance(row["Corrected"], str) for row in summary)
    indices = pl.read_csv(out / "inequality.csv", infer_schema=False)
    national = indices.filter(pl.col("scenario") != "raked", domain="all")
    assert len(national) == 24 and national["marker"].is_null().all()


def test_a_groups_corrected_share_rests_on_its_own_harmed_people_no_more_than_the_audit_takes():
    """One harmed participant's answer is changed. What that adds to their group's corrected share,
    beyond what it adds to the usual one, is set against what raking would add."""
    population = make_population(people=200_000)
    survey = with_labels(draw_survey(population, 9000, np.random.default_rng(1)))
    survey, counts = survey.drop_nulls("cancer"), count_tables(population)["population"]

    def figures(rows):
        given = {
            "name": "annual",
            "survey": {"file": rows, "weight": "weight", "response_rate": 0.55},
            "population": {"file": counts, "count": "count"},
            "cells": {"demographics": ["sex", "age_group", "deprivation"], "outcomes": ["harm"]},
            "correct": [{"variable": "cancer", "within": ["sex"], "by": [["sex", "age_group"]]}],
        }
        return fullsample.analyse(given, checks=False)["estimates"]

    before, added = figures(survey), []
    for row in survey.with_row_index().filter(harm=1, cancer="No").head(12).iter_rows(named=True):
        changed = survey.with_columns(survey["cancer"].clone().scatter(row["index"], "Yes"))
        moved = before.with_columns(change=figures(changed)["estimate"] - before["estimate"])
        own = dict(
            moved.filter(sex=row["sex"], age_group=row["age_group"])["scenario", "change"].rows()
        )
        added.append([own["MAR"] - own["weighted"], own["raked"] - own["weighted"]])
    by_model, by_raking = np.sum(added, axis=0)
    assert 0 < by_model < OWN_SHARE * by_raking
