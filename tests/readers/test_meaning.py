import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.core.errors import SettingsError
from fullsample.core.labels import find, fold
from fullsample.core.sources import Layout
from fullsample.readers import read
from fullsample.readers.kinds import as_needed
from fullsample.readers.study import read_study
from fullsample.wave import load_wave


@pytest.mark.parametrize(
    ("text", "kind", "layout", "values"),
    [
        ("y,x\na,1\nb,2\nTotal,3", "number", {}, [1, 2]),
        ("y,x\na,1\nb,2\nTotal,1", "number", {}, [1, 2, 1]),
        ("x,y\nF,1\nF,2", "auto", {}, ["F", "F"]),
        ("x,y\nNA,1\nEU,2", "auto", {}, ["NA", "EU"]),
        ("x,y\nNA,1\n2,2", "auto", {}, [None, 2]),
        ("x,y\nNA,1\n1,2", "label", {}, [None, "1"]),
        ("x,y\n007,1\n7,2", "id", {}, ["007", "7"]),
        ("x,y\n01,1\n1.0,2", "auto", {"categorical": ["x"]}, ["1", "1"]),
        ("x,y\nMale,1\nmale ,2\nMale,3", "label", {}, ["Male"] * 3),
        ("x,y\nYes,1\nFALSE,2\n,3", "flag", {}, [1, 0, None]),
        ("x,y\n1,1\n2,2", "flag", {"recode": {"x": {2: 0}}}, [1, 0]),
        ("x;y\n1,234;0,5", "number", {}, [1.234]),
        ("x;y\n1,234;1", "number", {"decimal": "."}, [1234]),
        ("x;y\n1.234;1", "number", {"decimal": ","}, [1234]),
        (
            "x;y\n-9,0;1\n-1;1\n2,5;1",
            "amount",
            {"missing": {"x": -9}, "recode": {"x": {-1: 0.5}}},
            [None, 0.5, 2.5],
        ),
        (
            "x,y\n1,1\n4,1\n10,1",
            "label",
            {"deciles": ["x"], "reverse": {"x": (1, 5)}},
            ["5", "4", "1"],
        ),
        (
            "z,y\n1,a\n2,b\n3,B",
            "number",
            {"columns": {"x": "z"}, "keep": {"y": "b"}, "drop": {"x": 3}},
            [2],
        ),
        ("x,y\n19,1\n20,1\n64.9,1\n65,1", "number", {"keep": {"x": "20-64"}}, [20, 64.9]),
        ("x,y\n5'10\",1\n6'1\",2", "label", {}, ["5'10\"", "6'1\""]),
        ("id,x,y\nR1,1,1\n\nR2,,", "number", {}, [1, None]),
    ],
)
def test_values(column, text, kind, layout, values):
    assert column(text, kind, **layout) == values


@pytest.mark.parametrize(
    ("text", "kind", "layout", "says"),
    [
        ('x,y\n"1,234",1', "number", {}, "ambiguous"),
        ("x;y\n1.234;1", "number", {}, "ambiguous"),
        ("x;y\n1,5;1\n1.5;1\n2.5;1", "number", {}, "row 2: decimal points and decimal commas"),
        ("Title\nx,y\n1,1\n\n-9,1", "amount", {}, "row 5: an amount cannot be negative"),
        ("x,y\ninf,1", "number", {}, "infinite"),
        ("x,y\n1,1\n2,1", "flag", {}, "row 3: this must be yes or no"),
        ("x,y\n1,1\n3,1", "label", {"recode": {"x": {1: 3}}}, "row 3: recode does not cover"),
        ("x,y\n1,1\n6,1", "label", {"reverse": {"x": (1, 5)}}, "from 1 to 5"),
        ("x,y\n1,1\n5,1", "label", {"deciles": ["x"]}, "not deciles"),
        ("x,y\n16-24,1", "label", {"keep": {"x": "20-64"}}, "16-24 would have to be split"),
        ("x,y\n1,a", "label", {"keep": {"y": "b"}}, "no row has 'b'"),
        ("x,units\n1,1", "label", {"missing": {"unit": -9}}, "Did you mean 'units'"),
        ("x\n" + "\n".join([*map(str, range(20)), "<5"]), "auto", {}, "row 22"),
    ],
)
def test_refusals(column, refusal, text, kind, layout, says):
    assert says in refusal(column, text, kind, **layout)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_any_way_of_writing_numbers_reads_back(cents, marks):
    text = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    found = read(pl.DataFrame({"x": text}), Layout(), {"x": "number"})["x"]
    assert found.to_list() == [each / 100 for each in cents]


def test_labels_meet():
    assert fold("90 and over") == fold("90+") and fold("Aged 20 to 24") == fold("20\u201324")
    assert fold("1.1") != fold("1.10") and fold("2018-19") == "2018-19"
    assert find("1", ["No", "Yes"]) == "Yes" and find("yes", ["0", "1", "2"]) is None


def test_all_faults_of_all_files_come_at_once(frames, wave, refusal):
    survey, population = (frame.clone() for frame in frames)
    survey[1, "id"], survey[2, "weight"], survey[3, "units"] = "0000", -1.0, -987.0
    survey[4, "sex"], population[5, "count"] = None, None
    message = refusal(read_study, load_wave(wave(survey, population)))
    for place in "'id', rows 1, 2", "'weight', row 3", "'units', row 4", "'sex', row 5":
        assert place in message
    assert "(sex=male, region=NA, harm=1)" in message and "987" not in message


def test_those_who_did_not_consent_need_no_outcome(frames, wave):
    agreed = pl.int_range(pl.len()) % 4 > 0
    survey = frames[0].with_columns(ok=agreed, harm=pl.when(agreed).then("harm"))
    study = read_study(load_wave(wave(survey, frames[1], in_survey={"consent": "ok"})))
    assert (len(study.survey), study.consent_rate) == (300, 0.75)


def test_a_section_gets_numbers_that_another_holds_as_labels(frames, wave):
    survey = frames[0].with_columns(code=pl.col("harm").cast(str))
    model = ["harm", "sex", "code"]
    section = {"variable": "units", "response_model": model, "outcome_model": model}
    settings = load_wave(wave(survey, frames[1]) | {"item_nonresponse": [section]})
    found = as_needed(read_study(settings), settings.item_nonresponse[0]).survey
    assert (found["harm"] == survey["harm"]).all()
    assert found["sex"].dtype == found["code"].dtype == pl.String


@pytest.mark.parametrize("name", ["^b$", "*", "k0", "n", "0"])
def test_a_file_may_give_a_column_any_name(frames, wave, name):
    survey, population = (frame.rename({"region": name}) for frame in frames)
    population = population.with_columns(population.get_column("harm").cast(bool))
    settings = wave(survey, population, cells={"demographics": ["sex", name]})
    if name in ("^b$", "*"):
        with pytest.raises(SettingsError, match="columns = "):
            read_study(load_wave(settings))
        renamed = {"columns": {"region": name}}
        settings = wave(survey, population, in_survey=renamed, in_population=renamed)
    study = read_study(load_wave(settings))
    assert study.survey[settings["cells"]["demographics"][1]].equals(frames[0]["region"])
    assert read(pl.DataFrame({name: [True]}), Layout(), {name: "label"}).rows() == [("1",)]
