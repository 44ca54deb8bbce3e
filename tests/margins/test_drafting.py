"""init, request and dummy, for a wave of margins."""

import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from fullsample.cli.dummy import dummy
from fullsample.cli.init import init
from fullsample.core.errors import SettingsError
from fullsample.drafting.request import request_files
from fullsample.pipeline import prepare
from fullsample.wave import load_wave
from tests.margins.waves import CELLS, counts, margin, patients, people, survey, usual, wave


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    survey().drop("age").with_columns(weight=1.0).write_csv("survey.csv")
    counts("region", "sex", "age_group").write_csv("estimates.csv")
    counts("deprivation").rename({"deprivation": "Quintile"}).write_csv("simd.csv")
    patients("sex", "age_group").write_csv("a_table_7.csv")
    patients("deprivation").rename({"count": "Number"}).write_csv("patients.csv")
    return tmp_path


def drafted(folder):
    init(folder)
    file = Path("wave.toml")
    file.write_text(file.read_text().replace("# response_rate", "response_rate"))
    return file


def test_init_drafts_a_folder_of_tables(folder):
    keys = tomllib.loads((file := drafted(folder)).read_text())
    where = {each["file"]: each.get("where") for each in keys["margin"]}
    ill = {"harm": "1"}
    assert where == {
        "estimates.csv": None,
        "simd.csv": None,
        "a_table_7.csv": ill,
        "patients.csv": ill,
    }
    assert keys["cells"] == CELLS and "population" not in keys
    assert prepare(load_wave(file)).tables["margins"]["difference"].to_list() == [0] * 4


def test_init_prefers_a_table_that_has_every_cell(folder):
    counts("region", *CELLS["demographics"], "harm").write_csv("whole.csv")
    keys = tomllib.loads(drafted(folder).read_text())
    assert keys["population"]["file"] == "whole.csv" and "margin" not in keys


@pytest.mark.parametrize("there", [True, False])
def test_a_wave_reads_its_dummies(folder, there):
    file = drafted(folder)
    for each in () if there else folder.glob("*.csv"):
        each.unlink()
    dummy(file)
    tables = prepare(load_wave("dummy/wave.toml"), checks=False).margins
    assert [table.people.sum() == 40_000 for table in tables] == [True, True, False, False]
    assert (tables[1].variables == ("deprivation",)) == there


@pytest.mark.parametrize("other", ["sex", "age_group"])
def test_a_request_is_for_the_table_that_the_answers_depend_on(other):
    rows = survey()
    side = (rows["sex"] == "male") if other == "sex" else rows["age"] < 50
    rows = rows.with_columns(pl.col("units") + (side == (rows["deprivation"] < 3)).cast(int) * 6)
    files = request_files(load_wave(wave(usual(), rows)))
    assert files["cells.csv"].startswith(f"{other},deprivation,count\n")
    assert "`harm`" not in files["request.md"]
    shuffled = rows[np.random.default_rng(0).permutation(len(rows))]
    assert request_files(load_wave(wave(usual(), shuffled))) == files


def test_a_request_for_an_outcome_that_no_table_has_or_for_nothing():
    assert ",harm,count\n" in request_files(load_wave(wave(usual()[:2])))["cells.csv"]
    whole = margin(counts(*CELLS["demographics"], "harm", among=people()))
    with pytest.raises(SettingsError, match="nothing to ask for"):
        request_files(load_wave(wave([whole])))
