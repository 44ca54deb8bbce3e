"""Every way to give the population makes the same cells as plain pandas."""

import tomllib

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fullsample
from tests.support import pandas_cells
from tests.support.registers import CELL_WAVE, write_records

DEMOGRAPHICS = ["sex", "age_group", "deprivation"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    write_records(path := tmp_path_factory.mktemp("records"), seed=5, people=12_000)
    return path


@pytest.fixture(scope="module")
def table(folder):
    return fullsample.analyse(folder / "wave.toml", checks=False)["population"]


@pytest.fixture
def count(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def count(population, **records):
        wave = tomllib.loads(CELL_WAVE)
        wave = wave | {"population": population, "records": wave["records"] | records}
        return fullsample.analyse(wave, checks=False)["population"]

    return count


def counts(frame):
    return {"file": frame, "count": "count"}


def estimates(table):
    return counts(table.group_by(DEMOGRAPHICS).agg(pl.sum("count")))


@pytest.mark.parametrize("categoricals", [False, True])
def test_cells_equal_those_of_pandas(folder, table, categoricals):
    theirs = pandas_cells.cells(folder, categoricals).astype(str)
    ours = table.filter(pl.col("count") > 0).cast(pl.String)
    assert sorted(ours.rows()) == sorted(theirs.itertuples(index=False, name=None))
    assert len(table) == 2 * 9 * 5 * 2 * 2


def test_csv_with_padded_ids_and_day_first_dates(folder, table, tmp_path):
    for name in ("register", "episodes", "deaths"):
        frame = pl.read_parquet(folder / f"{name}.parquet").reverse()
        ids = pl.col("person_id").cast(pl.String).str.zfill(9 if name == "episodes" else 0)
        frame.with_columns(ids).write_csv(tmp_path / f"{name}.csv", date_format="%d/%m/%Y")
    (tmp_path / "wave.toml").write_text(CELL_WAVE.replace(".parquet", ".csv"))
    assert_frame_equal(
        fullsample.analyse(tmp_path / "wave.toml", checks=False)["population"], table
    )


def test_ready_cells(count, table):
    ready = table.filter(pl.col("count") > 0).with_columns(
        pl.col("harm").replace({"0": "No", "1": "Yes"}),
        pl.col("age_group").str.replace("-", " to "),
    )
    older = ready.head(1).with_columns(age_group=pl.lit("65+"))
    assert_frame_equal(count(counts(pl.concat([ready, older]))), table)


def test_estimates_and_counts_of_people_with_events(count, table):
    events = table.filter((pl.col("harm") == "1") | (pl.col("death") == "1"), pl.col("count") > 0)
    shouted = events.with_columns(pl.col("sex").str.to_uppercase())
    assert_frame_equal(count(estimates(table), with_events=counts(shouted)), table)


def test_estimates_and_a_register_of_people_with_events(count, table):
    people = {"file": "register.parquet", "id": "person_id", "birth_date": "dob"}
    assert_frame_equal(count(estimates(table), with_events=people), table)


def test_more_events_than_people_is_refused(count, table):
    with pytest.raises(fullsample.FullsampleError, match="More people had events"):
        count(estimates(table), with_events=counts(table.with_columns(pl.col("count") * 50)))


def test_estimates_alone_are_refused(count, table):
    with pytest.raises(fullsample.FullsampleError, match="with_events"):
        count(estimates(table))


def test_an_age_group_across_the_limit_is_refused(count, table):
    with pytest.raises(fullsample.FullsampleError, match="60-64 does not fit"):
        count(counts(table), ages=[20, 62])


@pytest.mark.parametrize("stand_in", ["1900-01-01", "1899-12-30"])
def test_a_heap_of_centenarians_have_no_known_birth_date(derive, stand_in):
    def register(unknown):
        born = ["1960-01-13"] * 500 + [stand_in] * unknown
        return [(str(i), day, "m") for i, day in enumerate(born, 1)]

    with pytest.raises(fullsample.InputError, match="60 of 560 people have no birth date"):
        derive(people=register(60))
    assert derive(people=register(2))["population"]["count"].sum() == 500
