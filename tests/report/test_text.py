"""Users' labels stay text in the page, the charts, CSV, the workbook and file names."""

import csv
from html.parser import HTMLParser

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.report.files import safe_name
from tests.report.conftest import LABELS


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.alternatives = set(), "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        assert not any(name.startswith("on") for name, _ in attributes)
        self.alternatives += [value for name, value in attributes if name == "aria-label"]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("which", ["stored", "released"])
def test_in_the_page_and_its_charts(awkward, which):
    page = Page(awkward[which] / "report.html")
    assert not page.tags & {"script", "img", "i"}
    for label in LABELS:
        assert label in page.text
        assert any(label in each for each in page.alternatives)


def test_in_csv(awkward):
    for path in awkward["released"].glob("*.csv"):
        cells = {c for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for c in row}
        assert not any(cell.startswith(("=", "@", "+")) for cell in cells)
        if path.stem == "estimates":
            assert {"'=1+1", "<script>alert(1)</script>", "a'b\"c", "../x"} <= cells


def test_in_the_workbook(awkward):
    book = openpyxl.load_workbook(awkward["released"] / "tables.xlsx")
    cells = [c for sheet in book if sheet.title != "Contents" for row in sheet for c in row]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
    assert set(LABELS) <= {cell.value for cell in cells}


@given(st.text() | st.sampled_from([*LABELS, "con", "", "..", "A"]), st.text())
def test_in_file_names(name, other):
    safe = safe_name(f"{name}.svg")
    assert safe.endswith(".svg") and safe != "con.svg" and len(safe) < 80
    assert set(safe[:-4]) <= set("abcdefghijklmnopqrstuvwxyz0123456789_-")
    assert (safe == safe_name(f"{other}.svg")) == (name == other)


@pytest.mark.parametrize("which", ["stored", "released"])
def test_a_graph_with_an_awkward_name_is_filed_under_a_plain_one(awkward, which):
    pictures = list(awkward[which].rglob("*.svg"))
    assert pictures and {path.parent for path in pictures} == {awkward[which] / "figures"}
    assert not any("<script" in path.name + path.read_text("utf-8") for path in pictures)
