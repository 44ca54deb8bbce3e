"""Tables as publishers lay them out."""

import polars as pl
import pytest

from fullsample.core.inputs import Cells, Population
from fullsample.readers.counts import read_counts, read_table
from fullsample.readers.study import read_study
from fullsample.wave import load_wave

WIDE = """Population by age
Area,Sex,All ages,19,20,21,22 and over
Nation,Persons,210,21,42,63,84
Nation,Females,70,7,14,21,28
Nation,Males,140,14,28,42,56
""" + "".join(
    f"{area},{sex},{10 * n},{n},{2 * n},{3 * n},{4 * n}\n"
    for area, size in (("North", 1), ("South", 2), ("West", 4))
    for sex, n in (("Persons", 3 * size), ("Females", size), ("Males", 2 * size))
)


def counts(file, *labels, bands=(), **layout):
    source = Population(file=file, **layout)
    if bands:
        cells = Cells(demographics=labels, bands={"age": bands})
        frame = read_table(source, dict.fromkeys(labels, "label"), cells).frame
    else:
        frame = read_counts(source, labels)[0]
    return {row[0] if len(row) == 2 else row[:-1]: row[-1] for row in frame.rows()}


@pytest.mark.parametrize(
    "layout", [{"keep": {"Area": "Nation"}}, {"totals": {"Area": "Nation"}, "sum_over": ["Area"]}]
)
def test_a_wide_table_with_totals(save, layout):
    found = counts(save(WIDE), "sex", "age", bands=["20-21", "22+"], across="age", **layout)
    females = {("Females", "20-21"): 35, ("Females", "22+"): 28}
    assert found == females | {("Males", "20-21"): 70, ("Males", "22+"): 56}


@pytest.mark.parametrize(
    ("change", "options", "says"),
    [
        (("", ""), {}, "differ in 'Area'"),
        (("", ""), {"sum_over": ["Area"]}, "look like the total"),
        (("70,7", "70,17"), {"keep": {"Area": "Nation"}}, "their parts to"),
        (
            ("Nation,Females,70,7,14", "Nation,Females,70,7,[c]"),
            {"keep": {"Area": "Nation"}},
            "age=20",
        ),
        (
            ("", ""),
            {"keep": {"Area": "West"}, "bands": ["20-25"]},
            "22 and over would have to be split",
        ),
        (("", ""), {"keep": {"Area": "West"}, "bands": ["16-21"]}, "no count for 16"),
        (("22 and over", "over 21"), {}, "'over 21' is not an age"),
        ((",19,", ",19-21,"), {"keep": {"Area": "West"}}, "overlap"),
    ],
)
def test_a_wide_table_is_refused(save, refusal, change, options, says):
    file = save(WIDE.replace(*change))
    assert says in refusal(counts, file, "sex", "age", across="age", **options)


def test_blocks_under_titles_and_labels_across(save):
    block = "Year {}\nage,Males,Females\n20,{},2\n21,3,4\n\n"
    layout = {"blocks": {"year": [2003, 2004]}, "across": {"sex": ["Males", "Females"]}}
    file = save(block.format(2003, 1) + block.format(2004, 9))
    found = counts(file, "sex", keep={"year": 2004}, sum_over=["age"], **layout)
    assert found == {"Females": 6, "Males": 12}


@pytest.mark.parametrize("mark", ["*", "[c]", "<5", "", "NA", "-"])
def test_a_suppressed_count_is_never_zero(save, refusal, mark):
    file = save(f"sex,n\nmale,7\nfemale,{mark}\n")
    assert "(sex=female)" in refusal(counts, file, "sex", count="n")
    assert counts(file, "sex", count="n", recode={"n": {mark: 0}})["female"] == 0


def test_totals_in_a_long_table_need_no_setting(frames, wave):
    survey, population = frames
    survey = survey.with_columns(region=pl.col("region").replace("NA", "All"))
    population = population.with_columns(pl.col("region").replace("NA", "All"))
    persons = population.group_by("region", "harm").agg(pl.sum("count"), sex=pl.lit("Persons"))
    nation = population.group_by("sex", "harm").agg(pl.sum("count"), region=pl.lit("Scotia"))
    grand = population.select(pl.sum("count"), sex=pl.lit("Total"))
    for extra in persons, nation, grand:
        mixed = pl.concat([population, extra], how="diagonal")
        found = read_study(load_wave(wave(survey, mixed))).population
        assert found["count"].to_list() == population["count"].to_list()


def test_a_column_that_the_survey_shares_is_summed_and_a_year_is_not(frames, wave, refusal):
    study = read_study(load_wave(wave(*frames, cells={"demographics": ["sex"]})))
    assert len(study.population) == 4
    assert study.population["count"].sum() == frames[1]["count"].sum()
    years = frames[1].join(pl.DataFrame({"year": [2003, 2004]}), how="cross")
    survey = frames[0].with_columns(year=2003)
    assert "differ in 'year'" in refusal(read_study, load_wave(wave(survey, years)))


def test_bands_filter_both_files_alike(frames, wave):
    survey = frames[0].with_columns(age=18 + pl.int_range(pl.len()) % 4)
    population = frames[1].join(pl.DataFrame({"age": [18, 19, 20, 21]}), how="cross")
    cells = {"demographics": ["sex", "region", "age"], "bands": {"age": ["19-21"]}}
    study = read_study(load_wave(wave(survey, population, cells)))
    assert len(study.survey) == 300
    assert study.population["count"].sum() == 3 * frames[1]["count"].sum()


@pytest.fixture
def real(shared):
    return lambda name, *labels, **options: counts(
        next((shared / "real_files").glob(f"*{name}*")), *labels, **options
    )


def test_mid_2022_population(real, refusal):
    table = {"sheet": "Table 1", "across": "age"}
    scotland = {"keep": {"Area type": "Country"}, **table}
    assert real("est-22", "sex", **scotland) == {"Females": 2_801_041, "Males": 2_646_659}
    for kind in "Council area", "Health board":
        parts = {"keep": {"Area type": kind}, "sum_over": ["Area code"], **table}
        found = real("est-22", "sex", "age", bands=["20-64"], **parts)
        assert found == {("Females", "20-64"): 1_650_773, ("Males", "20-64"): 1_568_150}
    assert real("est-22", "age", bands=["90+"], **scotland) == {"90+": 44_964}
    assert "Area type" in refusal(real, "est-22", "sex", **table)
    both = {"sum_over": ["Area code"], "totals": {"Area code": "S92000003"}, **table}
    assert "two geographies" in refusal(real, "est-22", "sex", **both)


def test_population_time_series(real):
    table = {"across": "year", "blocks": {"sex": ["Persons", "Males", "Females"]}}
    table |= {"sum_over": ["Code"], "totals": {"Code": "S92000003"}}
    found = real("1981-2019", "sex", "year", **table)
    assert (found["Males", "2003"], found["Females", "2003"]) == (2_438_088, 2_630_412)
    assert (found["Males", "2019"], found["Females", "2019"]) == (2_663_003, 2_800_297)


def test_weekly_deaths(real):
    weeks = {"count": "Deaths", "sum_over": ["WeekEnding"]}
    keep = {"HB": "S92000003", "AgeGroup": "All ages"}
    assert real("agesex", "Sex", keep=keep, **weeks) == {"Female": 18_245, "Male": 18_126}
    assert sum(real("agesex", "Sex", keep={"AgeGroup": "All ages"}, **weeks).values()) == 36_242
    quintiles = real("simd_21072020", "SIMDQuintile", **weeks)
    assert list(quintiles.values()) == [9_034, 8_107, 7_340, 6_511, 5_250]
    assert sum(real("deaths_hb_simd_2022", "SIMDQuintile", **weeks).values()) == 126_917


def test_weekly_admissions(real):
    weeks = {"count": "NumberAdmissions", "sum_over": ["WeekEnding"]}
    keep = {"AdmissionType": "All"}
    found = real("admissions", "SIMDQuintile", keep=keep | {"HB": "S92000003"}, **weeks)
    assert list(found.values()) == [381_017, 329_009, 284_820, 251_546, 211_464]
    assert sum(real("admissions", "SIMDQuintile", keep=keep, **weeks).values()) == 1_457_272


def test_drug_assessments(real, refusal):
    every = ("FinancialYear", "HBR", "AgeGroup", "Sex")
    none = {"totals": dict.fromkeys(every, ()), "count": "NumberAssessed"}
    assert "271 of the counts" in refusal(real, "sdmd", *every, **none)
    assert "suppressed" in refusal(
        real,
        "sdmd",
        "Sex",
        count="NumberAssessed",
        keep={"FinancialYear": "2018/19", "AgeGroup": "All"},
    )
    keep = {"FinancialYear": "2018/19", "HBR": "S92000003", "AgeGroup": "All"}
    assert real("sdmd", "Sex", count="NumberAssessed", keep=keep) == {
        "Male": 7_899,
        "Female": 2_858,
    }


def test_a_suppressed_last_row_is_no_footnote(save, refusal):
    file = save("sex,n\nmale,7\nPrefer not to say,\nSource: made up\n")
    assert "(sex=Prefer not to say)" in refusal(counts, file, "sex", count="n")
