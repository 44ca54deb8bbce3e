"""The released workbook, read as a user would read it and held against the tidy files."""

import re
from io import BytesIO
from itertools import product

import openpyxl
import polars as pl
import pytest

import fullsample
from fullsample.core.sheets import Number, Sheet, SheetRow, SheetTable
from fullsample.publishing.workbook import workbook
from fullsample.store import Store
from tests.release.reader import table
from tests.release.waves import UNITS, people, store_version, wave

SMOKES = {"variable": "smokes", "kind": "category", "by": [["area"]], "among": {"sex": "f"}}
ALCOHOL = UNITS | {
    "label": "Weekly alcohol",
    "unit": "units",
    "inequality": {"over": "band", "order": ["low", "middle", "high"]},
    "compare": [{"over": "band"}],
}


def tables_of(sheet):
    """By the title above each: its rows, as dicts."""
    found = {}
    for each in sheet.tables.values():
        head, *rows = sheet[each.ref]
        names = [cell.value for cell in head]
        title = sheet.cell(head[0].row - 1, 1).value
        found[title] = [dict(zip(names, (c.value for c in row), strict=True)) for row in rows]
    return found


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbook")
    band = pl.Series(["low", "middle", "high"] * 400)
    survey = people(1200).with_columns(band=band)
    version = store_version(store := Store(folder / "results"), wave(survey, ALCOHOL, SMOKES))
    return fullsample.release(version, folder / "out", store=store).path


@pytest.fixture(scope="module")
def book(out):
    return openpyxl.load_workbook(out / "tables.xlsx")


def test_it_has_a_cover_contents_notes_and_a_sheet_for_each_indicator(book):
    assert book.sheetnames[:6] == ["Cover", "Contents", "Notes", "Summary", "1_units", "2_smokes"]
    links = [row[0].hyperlink.location for row in book["Contents"].iter_rows(min_row=4)]
    assert links == [f"'{name}'!A1" for name in book.sheetnames[2:]]
    said = [cell.value for cell in book["1_units"]["A"][:4]]
    assert said[0] == "1. Weekly alcohol" and said[2:] == [
        "Base: all who answered.",
        "Unit: units.",
    ]
    assert "Sex: f" in book["2_smokes"]["A3"].value


def test_tables_are_marked_up_counted_and_have_no_merged_or_empty_cell(book):
    for sheet in book.worksheets[1:]:
        found = tables_of(sheet)
        assert found and not sheet.merged_cells.ranges
        assert f"contains {len(found) if len(found) > 1 else 'one'} table" in sheet["A2"].value
        assert all(None not in row.values() for rows in found.values() for row in rows)


def test_every_figure_is_the_tidy_files_or_its_marker(book, out):
    rows = {(r["statistic"], r["scenario"], r["domain"]): r for r in table(out, "estimates")}
    [title, *_] = found = tables_of(book["1_units"])
    assert title == "Table 1.1: Weekly alcohol, by area and sex"
    sheet = {(row["Sex"], row["Measure"], row["Figure"]): row for row in found[title]}
    measures = {"mean": ("Mean (units)", 1), "above_14": ("Above 14 units (%)", 100)}
    figures, seen = {"weighted": "Usual", "MAR": "Corrected"}, set()
    groups = product(["f", "m", "All"], ["east", "isle", "north", "south", "Total"])
    for (sex, area), statistic, scenario in product(groups, measures, figures):
        levels = [f"sex={sex}"] * (sex != "All") + [f"area={area}"] * (area != "Total")
        row, (measure, scale) = (
            rows[statistic, scenario, ",".join(levels) or "all"],
            measures[statistic],
        )
        cell = sheet[sex, measure, figures[scenario]][area]
        lower = sheet[sex, measure, f"{figures[scenario]}: lower limit"][area]
        seen.add(row["marker"])
        if row["marker"] in ("[c]", "[x]"):
            assert cell == lower == row["marker"]
        else:
            assert cell == pytest.approx(scale * float(row["estimate"]))
            assert lower == pytest.approx(
                scale * float(row["lower"]), abs=0.51 if scale > 1 else 0.051
            )
            assert scale == 1 or cell == int(cell)
        if row["participants"].isdigit() and scenario == "weighted":
            assert sheet[sex, "Base", "Unweighted"][area] == int(row["participants"])
            assert sheet[sex, "Base", "Weighted"][area] == float(row["weighted_base"])
    assert {"", "[c]"} <= seen


def test_indices_comparisons_and_tests_are_on_the_indicators_sheet(book, out):
    found = {re.sub(r"Table \S+ ", "", k): v for k, v in tables_of(book["1_units"]).items()}
    [slope, *_] = found["Inequality by band"]
    [tidy] = [
        row
        for row in table(out, "inequality")
        if (row["statistic"], row["scenario"], row["domain"], row["index"])
        == ("mean", "MAR", "all", "SII")
    ]
    assert (slope["Index"], slope["Corrected"]) == ("Slope index", float(tidy["estimate"]))
    assert "Band: low" in {row["Group"] for row in found["Compared with everyone"]}
    assert found["Tests of whether groups are alike"][0]["Groups"] == "Band"


def test_text_stays_text_and_names_that_excel_refuses_are_mended():
    texts = ["=1+1", "{=A1}", "http://example.org", "[a](b)", "007", "男", "<r>x</r>"]
    rows = [SheetRow([text, Number(1.5, 1, caution=True), 2]) for text in texts]
    odd = Sheet("a/b'" * 20, "=heading", [SheetTable("=title", ["=label", "N", "n"], rows)], texts)
    book = openpyxl.load_workbook(BytesIO(workbook("=title", texts, texts, texts, [odd, odd])))
    assert len(book.sheetnames) == 5
    [found] = tables_of(sheet := book.worksheets[-1]).values()
    assert found == [{"=label": text, "N": 1.5, "n_2": 2} for text in texts]
    assert sheet.cell(sheet.max_row, 2).number_format == '#,##0.0" [u]"'
    for each in (book["Cover"], book["Notes"], sheet):
        assert not [c for row in each.rows for c in row if c.data_type == "f" or c.hyperlink]


def test_a_derived_yes_or_no_has_words_and_no_table_is_empty(tmp_path):
    survey = people(1200).with_columns(odd=pl.int_range(1200) % 2)
    half = "CASE WHEN sex = 'f' AND odd = 1 THEN 'some women' WHEN sex = 'm' THEN 'men' END"
    section = UNITS | {"by": [["picked"], ["half"]], "standardise": "sex"}
    keys = wave(survey, section) | {"derive": {"picked": "odd = 1", "half": half}}
    version = store_version(store := Store(tmp_path / "results"), keys)
    out = fullsample.release(version, tmp_path / "out", store=store).path
    tables = tables_of(openpyxl.load_workbook(out / "tables.xlsx")["1_units"])
    by = {title.partition(", by ")[2]: rows for title, rows in tables.items()}
    assert list(by["picked"][0])[3:] == ["No", "Yes", "Total"]
    assert {"half", "picked, standardised by sex"} <= by.keys()
    assert "half, standardised by sex" not in by
