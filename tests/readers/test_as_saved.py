"""Ways of saving a wave that need no setting, and damage that must not pass for data."""

import openpyxl
import polars as pl
import pytest

from fullsample.core.database import Database
from fullsample.core.errors import SettingsError
from fullsample.core.sources import Layout
from fullsample.readers import read
from fullsample.readers.kinds import as_needed
from fullsample.readers.stream import scan
from fullsample.readers.study import read_study
from fullsample.wave import load_wave


@pytest.fixture
def study(wave):
    return lambda *files, **more: read_study(load_wave(wave(*files, **more)))


@pytest.mark.parametrize("no, yes", [("f", "t"), ("0,0", "1,0"), ("0,00", "1,00")])
def test_an_outcome_spelt_otherwise_in_one_file(frames, study, save, no, yes):
    survey, population = frames
    spelt = population.with_columns(pl.col("harm").replace_strict({0: no, 1: yes}))
    found = study(survey, save(spelt.write_csv(separator=";")))
    assert found.population.equals(study(*frames).population)


def test_labels_in_merged_cells_are_repeated(frames, study, refusal, tmp_path):
    survey, population = frames
    population.to_pandas().set_index(["sex", "region", "harm"]).to_excel(tmp_path / "p.xlsx")
    assert study(survey, tmp_path / "p.xlsx").population.equals(study(*frames).population)
    unknown = pl.concat([population, population[-1].with_columns(region=None)])
    assert "'region', row 9: no value" in refusal(study, survey, unknown)


@pytest.mark.parametrize("name, times", [("yr", [2003, 2004]), ("Quarter", [1, 2])])
def test_periods_are_not_added_up_though_the_survey_has_them(frames, study, refusal, name, times):
    survey = frames[0].with_columns(pl.Series(name, times * 200))
    population = frames[1].join(pl.DataFrame({name: times}), how="cross")
    assert f"differ in '{name}'" in refusal(study, survey, population)


def test_pandas_columns_of_any_type(frames, study):
    survey, population = (frame.to_pandas() for frame in frames)
    population["note"] = [{"a": 1}, 3] * 4
    population["harm"] = population["harm"].map({0: 0, 1: "1"}).astype("category")
    assert study(survey, population).population.equals(study(*frames).population)
    coded = survey.astype({"harm": "category"})
    assert set(read(coded, Layout(), {"harm": "auto"})["harm"]) == {"0", "1"}
    assert read(coded, Layout(), {"harm": "number"})["harm"].sum() == survey["harm"].sum()


@pytest.mark.parametrize("text", ["1,2,3\n4,6\n7,8,9", "1,2,\n4,6\n4,6\n4,6" + "\n7,8,9" * 5])
def test_a_row_that_has_lost_a_cell_is_refused(column, refusal, text):
    message = refusal(column, f"a,x,c\n{text}", "number")
    assert " 3" in message and "fewer cells" in message


def test_closing_blanks_may_be_left_off(column):
    assert column("a,x\n" + "1,2\n1,3\n1\n" * 3, "number") == [2, 3, None] * 3
    assert column("x,note\n1,see\n2\n3\n", "number") == [1, 2, 3]


def test_a_broken_formula_is_not_a_blank(tmp_path, refusal):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in ([], [None, "x", "y"], [None, 1, "#N/A"], [None, "#DIV/0!", 2]):
        book.active.append(row)
    book.save(path)
    assert "row 4: these are not numbers" in refusal(read, path, Layout(), {"x": "number"})
    assert read(path, Layout(), {"y": "number"})["y"].to_list() == [None, 2]


def test_a_register_s_bad_dates_are_placed(save, refusal):
    path = save("id,day\n1,2003-01-30\n2,soon\n3,2003-01-31\n4,2003-02-31\n")
    with Database.for_files() as db:
        message = refusal(scan, db, "r", path, Layout(), {"day": "day"}, dates=["day"])
    assert "rows 3, 5." in message and "soon" not in message


def test_a_population_that_no_section_wants_is_not_read(frames, wave):
    given = {key: wave(*frames)[key] for key in ("survey", "population")}
    given["event_graph"] = [{"name": "g", "variables": ["sex", "harm"]}]
    assert read_study(load_wave(given)).population.is_empty()


@pytest.mark.parametrize("no, yes", [("no", "yes"), (0, 1), (False, True)])
def test_a_column_wanted_as_a_flag_is_unchanged_for_another_section(frames, wave, no, yes):
    survey = frames[0].with_columns(smoker=pl.Series([no, yes] * 200))
    models = {"response_model": ["smoker"], "outcome_model": ["smoker"]}
    given = wave(survey, frames[1]) | {"item_nonresponse": [{"variable": "units", **models}]}

    def seen(given, section):
        settings = load_wave(given)
        return (
            as_needed(read_study(settings), getattr(settings, section)[-1])
            .survey["smoker"]
            .to_list()
        )

    both = given | {"correct": [{"variable": "smoker", "kind": "binary"}]}
    assert seen(both, "item_nonresponse") == seen(given, "item_nonresponse")
    assert seen(both, "correct") == [0, 1] * 200


def test_an_empty_column_of_a_frame_is_streamed():
    with Database.for_files() as db:
        scan(db, "r", pl.DataFrame({"a": [1], "b": [None]}), Layout(), {"a": "a", "b": "b"})
        assert db.table("r").rows() == [(1, None)]


def test_an_outcome_that_is_a_count_is_banded(frames, study):
    counted = [frame.with_columns(pl.col("harm") * 4) for frame in frames]
    found = study(*counted, cells={"bands": {"harm": ["0", "1-2", "3+"]}})
    assert set(found.survey["harm"]) == set(found.population["harm"]) == {"0", "3+"}
    assert found.population["count"].sum() == frames[1]["count"].sum()
    with pytest.raises(SettingsError, match="leave nobody out"):
        study(*counted, cells={"bands": {"harm": ["0", "1-2"]}})
