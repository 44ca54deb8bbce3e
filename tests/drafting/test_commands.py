"""init, request and dummy."""

import tomllib

import polars as pl
import pytest

import fullsample
from fullsample import pipeline
from fullsample.cli.dummy import dummy
from fullsample.cli.init import init
from fullsample.cli.request import request
from fullsample.core.errors import InputError, SettingsError
from fullsample.simulation import annual
from fullsample.wave import load_wave

PLAIN = """
[survey]
file = "../in/survey.dta"
id = "id"
weight = "wt"
consent = "ok"
strata = "stratum"
psu = "psu"
response_rate = 0.6
recode.sex = { 1 = "male", 2 = "female" }
reverse.deprivation = [1, 5]
missing.units = [-9]
[population]
file = "population.xlsx"
across = "age"
blocks.sex = ["male", "female"]
keep.year = 2003
deciles = ["deprivation"]
columns.deprivation = "Decile"
[cells]
demographics = ["sex", "age", "deprivation"]
outcomes = ["harm"]
bands.age = ["20-44", "45-64"]
[[correct]]
variable = "units"
imputations = 3
"""
LINKED = """
survey = { file = "survey.csv", id = "id", response_rate = 0.6 }
population = { file = "register.parquet", id = "person", birth_date = "dob" }
cells = { demographics = ["sex", "age_group"], outcomes = ["harm", "death"] }
correct = [{ variable = "units", imputations = 3 }]
[linkage]
identifiers = { file = "names.csv", id = "id", date_format = "%d/%m/%Y" }
register = { file = "register.parquet", id = "person" }
register_covers = "population"
fields = { forename = "first", surname = "last", birth_date = "dob", postcode = "postcode" }
[records]
admissions = { file = "episodes.csv.gz", id = "person", date = "day", codes = ["main", "other"] }
deaths = { file = "deaths.parquet", id = "person", date = "day", codes = ["cause"] }
baseline = 2003-07-01
years = 8
ages = [20, 64]
outcomes.harm = { admissions = "alcohol_hospital_phs", deaths = "alcohol_specific_death" }
outcomes.death = { deaths = "any" }
"""


@pytest.fixture(autouse=True)
def wave(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "wave.toml"


@pytest.mark.parametrize("text", [PLAIN, LINKED], ids=["counts", "registers"])
def test_a_wave_runs_on_its_dummies(wave, text):
    wave.write_text(text)
    dummy(wave)
    tables = fullsample.analyse("dummy/wave.toml", checks=False)
    assert tables["population"]["count"].sum() == 40_000
    assert tables["estimates"]["estimate"].is_between(8, 13).all()
    with pytest.raises(SettingsError, match="already there"):
        dummy(wave)


def test_a_request_has_the_grid_the_window_and_the_codes(wave):
    wave.write_text(LINKED)
    request(wave)
    grid = pl.read_csv("request/cells.csv")
    assert grid.shape == (2 * 9 * 2 * 2, 5) and grid["count"].null_count() == 72
    assert "from 2003-07-02 to 2011-07-01" in (wave.parent / "request/request.md").read_text()
    assert "F10" in pl.read_csv("request/codes.csv")["code"]


def test_a_draft_is_valid_and_shows_no_rare_value(wave):
    rows = 40
    pl.DataFrame(
        {
            'odd "name"\n[x]': 1,
            "Weight": 1.0,
            "sex": ["F", "M"] * (rows // 2 - 1) + ["F", "SECRET"],
            "units": [-9] * 5 + [-777] + [3] * (rows - 6),
        }
    ).write_csv("survey.csv")
    pl.DataFrame({"Sex": ["Women", "Men", "All"], "N": [4, 5, 9]}).write_csv("people.csv")
    init(wave.parent / "people.csv", wave.parent / "survey.csv")
    text = wave.read_text()
    drafted = tomllib.loads(text)
    assert "SECRET" not in text and "777" not in text
    assert drafted["survey"]["missing"] == {"units": ["-9"]}
    assert drafted["population"]["recode"] == {"sex": {"Men": "M", "Women": "F"}}
    with pytest.raises(SettingsError, match="response_rate"):
        fullsample.analyse(wave)
    with pytest.raises(SettingsError, match="already there"):
        init(wave.parent / "survey.csv")


def test_a_record_is_not_taken_for_a_header(wave):
    (file := wave.parent / "bare.csv").write_text("SECRET,male,3\nAnn,female,4\nBob,male,5\n")
    with pytest.raises(InputError, match="header") as caught:
        init(file)
    assert "SECRET" not in str(caught.value)


def test_init_drafts_a_whole_survey_that_runs(tmp_path):
    annual.write_year(tmp_path, invited=4000, areas=3, replicates=12)
    init(tmp_path / "survey.sav", tmp_path / "population.csv", out=(out := tmp_path / "w.toml"))
    assert '# replicates = { columns = "repwt*", method = "bootstrap" }' in out.read_text()
    out.write_text(out.read_text().replace("# response_rate", "response_rate"))
    assert tomllib.loads(out.read_text())["survey"]["missing"] == {"*": ["-1", "-8", "-9"]}
    sections = {each.variable: each for each in load_wave(out).correct}
    kinds = [sections[name].kind for name in ("asthma", "portions", "activity")]
    assert kinds == ["binary", "amount", "category"]
    assert sections["drink_units"].among == {"drinks": ("Yes",)}
    assert sections["systolic"].weight == "nurse_weight"
    assert ("ethnic_group",) in sections["smokes"].by
    assert not {"screened", "tenure", "repwt1"} & sections.keys()
    assert len(pipeline.prepare(load_wave(out), checks=False).survey) > 2000


def test_a_dummy_of_a_wave_that_extends_and_derives_runs(tmp_path):
    (tmp_path / "base.toml").write_text(LINKED)
    (tmp_path / "w.toml").write_text(
        'extends = "base.toml"\ncorrect = [{ variable = "size", kind = "category" }]\n'
        "derive.size = \"CASE WHEN x < 1 THEN 'Small' WHEN x >= 1 THEN 'Large' END\""
    )
    dummy(tmp_path / "w.toml", out=tmp_path / "dummy")
    found = fullsample.analyse(tmp_path / "dummy/w.toml", checks=False)["estimates"]
    assert set(found["statistic"]) == {"mean", "share_Small", "share_Large"}


@pytest.mark.parametrize("smoker", ["1", '"Yes"'])
def test_a_dummy_has_the_groups_that_the_sections_compare(tmp_path, smoker):
    (tmp_path / "w.toml").write_text(f"""
survey = {{ file = "survey.csv", response_rate = 0.5 }}
population = {{ file = "population.csv", count = "count" }}
cells.demographics = ["sex"]
derive.obese = "bmi >= 30"
derive.means = "CASE WHEN x < 1 THEN 'Poor' WHEN x < 3 THEN 'Middle' WHEN x >= 3 THEN 'Rich' END"
[defaults]
by = [["obese"], ["smokes"]]
inequality = [
  {{ over = "income", most_disadvantaged = "Lowest" }},
  {{ over = "means", most_disadvantaged = "Poor" }},
  {{ over = "class", order = ["routine", "middle", "professional"] }},
]
[[correct]]
variable = ["obese", "smokes"]
[[correct]]
variable = "cigarettes"
among = {{ smokes = {smoker} }}
""")
    dummy(tmp_path / "w.toml", out=tmp_path / "dummy")
    found = fullsample.analyse(tmp_path / "dummy/w.toml", checks=False)
    assert found["inequality"]["variable", "over"].n_unique() == 9
