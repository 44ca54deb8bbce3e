"""A file keeps its codes, labels and missing values, whichever format it goes from and to."""

import re
from datetime import date

import polars as pl
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.core.sources import Layout
from fullsample.exporting.columns import columns_of
from fullsample.exporting.formats import write
from fullsample.exporting.names import legal_names
from fullsample.exporting.setup_lines import FileDesign, SetUp
from fullsample.readers.formats import open_table

ROWS = pl.DataFrame(
    {
        "smokes": [1.0, 2, -9, -8, None],
        "town": ["Åre", "=1+1", "", "x", "y"],
        "born": [date(1950, 2, 3), None, date(2001, 1, 1), date(1999, 9, 9), date(1970, 1, 1)],
        "height": [170.25, 180, 999, 160, 155.5],
    }
)
LABELS = {1: "Yes", 2: "No", -9: "Refused", -8: "Don't know"}


def converted(source, ending, layout=Layout()):  # noqa: B008
    out = source.with_name(f"out.{ending}")
    write(columns_of(open_table(source, layout, [], whole=True), source), out)
    return out


def read(path, **options):
    reader = getattr(pyreadstat, f"read_{path.suffix[1:]}")
    return reader(path, output_format="dict", **options)


@pytest.fixture
def sav(tmp_path):
    pyreadstat.write_sav(
        ROWS,
        path := tmp_path / "in.sav",
        column_labels={"smokes": "Smokes now"},
        variable_value_labels={"smokes": LABELS, "town": {"x": "Elsewhere"}},
        missing_ranges={"smokes": [{"lo": -99, "hi": -1}], "height": [999], "town": ["y"]},
        variable_format={"height": "F6.1"},
        variable_measure={"smokes": "nominal"},
    )
    return path


def test_spss_to_spss_changes_nothing(sav):
    (old, said), (new, says) = (read(p, user_missing=True) for p in (sav, converted(sav, "sav")))
    assert new == old
    for key in ("column_labels", "variable_value_labels", "missing_ranges", "variable_measure"):
        assert getattr(says, key) == getattr(said, key)
    assert says.original_variable_types == said.original_variable_types


def test_missing_codes_become_statas_letters_and_come_back_as_codes(sav):
    rows, meta = read(dta := converted(sav, "dta"), user_missing=True)
    assert rows["smokes"] == [1, 2, "a", "b", None] and rows["born"] == ROWS["born"].to_list()
    assert meta.variable_value_labels["smokes"] == {
        1: "Yes",
        2: "No",
        "a": "Refused",
        "b": "Don't know",
    }
    assert meta.variable_value_labels["height"] == {"a": "999"}
    assert read(converted(dta.rename(dta.with_name("in.dta")), "dta"), user_missing=True)[0] == rows
    back = converted(dta.with_name("in.dta"), "sav")
    assert read(back)[0]["smokes"] == [1, 2, None, None, None]
    assert read(back, user_missing=True)[1].variable_value_labels["smokes"][-1001] == "Refused"


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_plain_formats_empty_the_missing_and_list_the_labels(sav, ending):
    out = converted(sav, ending)
    rows = pl.read_csv(out) if ending == "csv" else pl.read_parquet(out)
    assert rows["smokes"].to_list() == [1, 2, None, None, None]
    assert rows["town"][1] == ("'=1+1" if ending == "csv" else "=1+1")
    labels = pl.read_csv(out.with_suffix(".labels.csv")).filter(column="smokes")
    assert labels["code", "label"].rows() == [(None, "Smokes now"), ("1", "Yes"), ("2", "No")]


def test_text_becomes_numbers_only_where_nothing_is_lost(tmp_path):
    text = "id;long;big;kg;word\n007;12345678901234567;4000000000;70,5;NA\n8;1;2;NA;b\n"
    (source := tmp_path / "in.csv").write_text(text)
    assert read(converted(source, "sav"))[0] == {
        "id": ["007", "8"],
        "long": ["12345678901234567", "1"],
        "big": [4e9, 2],
        "kg": [70.5, None],
        "word": ["NA", "b"],
    }


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_any_parquet_type_can_be_written(tmp_path, ending):
    rows = pl.DataFrame({"a": [2**60, 1], "b": [True, None], "c": [[1], None], "d": [None, None]})
    rows = rows.with_columns(e=pl.Series(["x" * 3000, None], dtype=pl.Categorical))
    rows.write_parquet(source := tmp_path / "in.parquet")
    found = read(converted(source, ending))[0]
    assert found["a"] == [str(2**60), "1"] and found["b"] == [1, None] and found["c"][0] == "[1]"
    assert found["e"] == ["x" * 3000, ""]


@pytest.mark.parametrize("ending", [".sav", ".dta"])
@given(names=st.lists(st.text("aA1_. é$%中", max_size=70) | st.sampled_from(["in", "BY", "str2"])))
def test_any_names_become_legal(tmp_path_factory, ending, names):
    legal = legal_names(["sound", *names], ending)
    assert legal[0] == "sound" and legal_names(legal, ending) == legal
    path = tmp_path_factory.mktemp("names") / f"out{ending}"
    getattr(pyreadstat, f"write_{ending[1:]}")(pl.DataFrame(dict.fromkeys(legal, 1.0)), path)
    assert list(read(path)[0]) == legal


def test_a_columns_name_stays_text_in_every_script(tmp_path, r):
    name = 'a") ; stop("run") #\n`x\' $y /* b'
    pl.DataFrame({name: [-9, 3], "w": 1, "s": 1, "p": [1, 2]}).write_csv(out := tmp_path / "f.csv")
    design = FileDesign("w", f"For {name}", clusters={"psu": "p", "stratum": "s"})
    scripts = SetUp(out, [design], {("-9",): [name]}).scripts()
    assert r(tmp_path, scripts[".R"], "mean(data[[1]], na.rm = TRUE)") == [3]
    assert not re.search(r"[`$#]|/\*", scripts[".do"] + scripts[".sps"])
