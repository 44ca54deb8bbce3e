"""One wave, saved every way, gives the same estimates."""

import gzip

import openpyxl
import polars as pl
import pyreadstat
import pytest
from polars.testing import assert_frame_equal

import fullsample
from fullsample.core.sources import Layout
from fullsample.readers import limits, read


def text(change=lambda text: text, encoding="utf-8", suffix=".csv", **options):
    def write(frame, path):
        data = change(frame.write_csv(**options)).encode(encoding)
        path = path.with_suffix(suffix)
        path.write_bytes(gzip.compress(data) if suffix.endswith(".gz") else data)
        return path

    return write


def edited(*changes, then=None):
    def write(frame, path):
        for change in changes:
            if change.meta.output_name() in frame.columns:
                frame = frame.with_columns(change)
        return (then or text())(frame, path)

    return write


def grouped(name, marks):
    def spell(value):
        return f"{value:,}".translate(str.maketrans(",.", marks))

    return pl.col(name).map_elements(spell, pl.String)


def workbook(frame, path):
    book = openpyxl.Workbook()
    book.active.append(["Cover sheet"])
    sheet = book.create_sheet("Table 1")
    for row in [[], ["A title"], [], frame.columns, *frame.rows(), [], ["Source: made up"]]:
        sheet.append([None, *row])
    book.save(path := path.with_suffix(".xlsx"))
    return path


def parquet(frame, path):
    frame.write_parquet(path := path.with_suffix(".parquet"))
    return path


def coded(writer, suffix):
    def write(frame, path):
        if suffix != ".xpt":
            frame = frame.with_columns(pl.col("sex").replace_strict({"male": 1, "female": 2}))
        labels = {"variable_value_labels": {"sex": {1: "male", 2: "female"}}}
        writer(
            frame.to_pandas(),
            path := path.with_suffix(suffix),
            **labels if suffix != ".xpt" else {},
        )
        return path

    return write


NUMBERS = ("count", "weight")
WAYS = {
    "semicolons and decimal commas": text(separator=";", decimal_comma=True),
    "quoted decimal commas": text(decimal_comma=True),
    "tabs in UTF-16": text(separator="\t", encoding="utf-16", suffix=".txt"),
    "bars": text(separator="|"),
    "Windows": text(lambda t: t.replace("\n", "\r\n"), "cp1252"),
    "old Mac": text(lambda t: t.replace("\n", "\r")),
    "byte-order mark": text(encoding="utf-8-sig", quote_style="always"),
    "gzip": text(suffix=".csv.gz"),
    "titles": text(lambda t: 'sep=,\n"Sex, region\nand harm"\nsex\n,,,\n\n' + t),
    "empty rows": text(lambda t: t.replace("\n", "\n\n,,,\n", 3)),
    "footnotes": text(lambda t: t + "Source: us, 2003\n\nFootnote\n1) Rounded; see notes\n"),
    "padding": text(lambda t: t.replace(",", " , ")),
    "header case": text(lambda t: t.replace("sex,", " SEX,").replace("count", "Count")),
    "label case": edited(pl.col("sex").str.to_uppercase()),
    "1.0": edited(pl.col("harm").cast(float)),
    "01": edited(pl.col("harm").cast(str).str.zfill(2)),
    "yes and no": edited(pl.col("harm").replace_strict({0: "No", 1: "Yes"})),
    "booleans": edited(pl.col("harm").cast(bool), then=parquet),
    "1,234.5": edited(*(grouped(name, ",.") for name in NUMBERS)),
    "1.234,5": edited(*(grouped(name, ".,") for name in NUMBERS), then=text(separator=";")),
    "1 234.5": edited(*(grouped(name, "\u00a0.") for name in NUMBERS)),
    "Excel": workbook,
    "Parquet": parquet,
    "pandas": lambda frame, path: frame.to_pandas().astype({"sex": "category"}),
    "SPSS": coded(pyreadstat.write_sav, ".sav"),
    "Stata": coded(pyreadstat.write_dta, ".dta"),
    "SAS": coded(pyreadstat.write_xport, ".xpt"),
}


@pytest.fixture(scope="module")
def expected(frames, wave):
    return fullsample.analyse(wave(*frames), checks=False)["estimates"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("which", [0, 1], ids=["survey", "population"])
def test_every_format_gives_the_same_estimates(frames, wave, expected, tmp_path, way, which):
    files = list(frames)
    files[which] = WAYS[way](files[which], tmp_path / "file")
    found = fullsample.analyse(wave(*files), checks=False)["estimates"]
    assert_frame_equal(found, expected, check_exact=True)


def test_fixed_width(frames, wave, expected, save):
    lines = ["{}{:<6}{:<3}{}{:8.2f}{:6.2f}".format(*row) for row in frames[0].rows()]
    places = [(1, 4), (5, 10), (11, 13), (14, 14), (15, 22), (23, 28)]
    layout = {"fixed_width": dict(zip(frames[0].columns, places, strict=True))}
    settings = wave(save("\n".join(lines), "survey.dat"), frames[1], in_survey=layout)
    assert_frame_equal(fullsample.analyse(settings, checks=False)["estimates"], expected)


def test_zeros_in_a_transport_file_stay_zeros(tmp_path):
    pyreadstat.write_xport(pl.DataFrame({"x": [0.0, 2.0]}), path := tmp_path / "a.xpt")
    assert read(path, Layout(), {"x": "amount"})["x"].to_list() == [0, 2]


def test_a_worksheet_keeps_every_digit_and_its_late_text(tmp_path, refusal):
    values = [1 / 3, 1e-12, 1.234] * 500
    path = workbook(pl.DataFrame({"x": values, "y": 1}), tmp_path / "a")
    assert read(path, Layout(), {"x": "number"})["x"].to_list() == values
    book = openpyxl.load_workbook(path)
    book["Table 1"]["B1401"] = "<5"
    book.save(path)
    assert "row 1401" in refusal(read, path, Layout(), {"x": "number"})


def test_two_fitting_sheets_need_a_choice(tmp_path, refusal):
    book = openpyxl.load_workbook(
        path := workbook(pl.DataFrame({"x": [1], "y": 2}), tmp_path / "a")
    )
    book.copy_worksheet(book["Table 1"])
    book.save(path)
    assert "fit equally well" in refusal(read, path, Layout(), {"x": "number"})
    assert len(read(path, Layout(sheet="table 1"), {"x": "number"})) == 1


def test_declared_missing_values_are_null_unless_recoded(tmp_path):
    frame = pl.DataFrame({"x": [3.0, -1.0, -9.0]})
    pyreadstat.write_sav(
        frame, sav := tmp_path / "a.sav", missing_ranges={"x": [{"lo": -9, "hi": -1}]}
    )
    frame = frame.to_pandas().astype(object).replace({-1.0: "a", -9.0: "b"})
    pyreadstat.write_dta(frame, dta := tmp_path / "a.dta", missing_user_values={"x": ["a", "b"]})
    for path, code in (sav, "-1"), (dta, ".a"):
        assert read(path, Layout(), {"x": "amount"})["x"].to_list() == [3, None, None]
        layout = Layout(recode={"x": {code: 0}})
        assert read(path, layout, {"x": "amount"})["x"].to_list() == [3, 0, None]


def test_a_code_labelled_as_no_answer_is_not_an_amount(tmp_path, refusal):
    labels = {"x": {999: "Refused"}}
    path = tmp_path / "a.dta"
    pyreadstat.write_dta(pl.DataFrame({"x": [3, 999]}), path, variable_value_labels=labels)
    assert "row 2" in refusal(read, path, Layout(), {"x": "amount"})
    assert read(path, Layout(missing={"x": "refused"}), {"x": "amount"})["x"].to_list() == [3, None]


@pytest.mark.parametrize(
    ("name", "content", "says"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "\n\n", "empty"),
        ("a.csv", "x,y\n", "no rows"),
        ("a.csv", "SECRET,1\nSECRET,2\n", "header"),
        ("a.csv", "x,y\n1,2\n1,SECRET,3\n", "row 3: more cells"),
        ("a.csv", 'x,y\n1,"SECRET\n2,3\n', "row 2: a quotation mark"),
        ("a.csv", "x,x\n1,2\n", "2 columns called"),
        ("a.csv", "x,y\n1,2\nx,y\n3,4\n", "stacked blocks"),
        ("a.sav", "SECRET", "cannot be read"),
        ("a.parquet", "PAR1SECRET", "cannot be read"),
        ("a.xlsx", "PK\x03\x04SECRET", "cannot be read"),
        ("a.csv.gz", "SECRET", "cannot be read"),
    ],
)
def test_broken_files_are_refused_without_a_value(save, refusal, name, content, says):
    message = refusal(read, save(content, name), Layout(), {"x": "label"})
    assert name in message and says in message and "SECRET" not in message


def test_limits(save, refusal, monkeypatch, tmp_path):
    wide = save("x," + ",".join(f"v{i}" for i in range(limits.COLUMNS)) + "\n1\n")
    assert "columns" in refusal(read, wide, Layout(), {"x": "label"})
    many = pl.DataFrame({"x": range(limits.LEVELS + 1)})
    assert "levels" in refusal(read, many, Layout(), {"x": "label"})
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZZ9000"] = "x"
    book.save(tmp_path / "far.xlsx")
    assert "ZZZ9000" in refusal(read, tmp_path / "far.xlsx", Layout(), {"x": "label"})
    monkeypatch.setattr(limits, "BYTES", 10_000)
    (packed := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"x\n" + b"1\n" * 10_000))
    assert "larger than" in refusal(read, packed, Layout(), {"x": "label"})
