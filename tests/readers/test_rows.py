"""Loaded and streamed text files follow one policy for their rows."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fullsample.core.database import Database
from fullsample.core.errors import InputError
from fullsample.core.sources import Layout
from fullsample.readers import grid, read, text
from fullsample.readers.stream import scan

NAMES = ("id", "ward", "code", "nights")
HEADER = ",".join(NAMES)
LINES = [f"{i},east,F1{i % 10},{i % 3 + 1}" for i in range(1, 31)]
ROWS = [tuple(line.split(",")) for line in LINES]
EXAMPLES = settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


def loaded(path, **layout):
    return read(path, Layout(**layout), dict.fromkeys(NAMES, "id")).rows()


def streamed(path, **layout):
    with Database.for_files(threads=1) as db:
        scan(db, "rows", path, Layout(**layout), {name: name for name in NAMES})
        return db.table("rows").rows()


@pytest.fixture(params=[loaded, streamed])
def rows(request, save):
    return lambda *lines, end="\n", **layout: request.param(save("\n".join(lines) + end), **layout)


@pytest.fixture
def small_parts(monkeypatch):
    """Parts of a few rows, so that every fault can fall on the edge of one."""
    monkeypatch.setattr(grid, "_MOST_NOTES", 5)
    monkeypatch.setattr(grid, "FOOT", 10)
    return lambda size: monkeypatch.setattr(text, "BLOCK", size)


@pytest.mark.parametrize(
    "lines",
    [
        ['Stays, "final', "", HEADER, *LINES],
        [HEADER, *LINES[:9], "", ",,,", " ", *LINES[9:]],
        [HEADER, *LINES, "Total,,,60"],
        [HEADER, *LINES, "Total,all,all,60", "", "Source: made up"],
        [HEADER, *LINES, "", '5,"The so-called "long" stays, if any, are in"', '"Note: not closed'],
        [HEADER, *(line + "\r" * (i % 2) for i, line in enumerate(LINES))],
        [HEADER, *(f"{line}," for line in LINES)],
        [HEADER, *(line.replace("east", ' "east" ') for line in LINES)],
    ],
)
def test_what_is_not_a_record_is_set_aside(rows, small_parts, lines):
    small_parts(100)
    assert rows(*lines) == ROWS


def test_quotes_inside_a_cell_are_text(rows):
    found = rows(HEADER, "1,5'10\",F10,1", '2,"a ""b"",\nc",F10,1', "3,6'1\",F10,1")
    assert [row[1] for row in found] == ["5'10\"", 'a "b",\nc', "6'1\""]


def test_a_person_called_sum_is_a_record(rows):
    assert rows(HEADER, *LINES, "Sum,east,F10,2")[-1] == ("Sum", "east", "F10", "2")


@pytest.mark.parametrize(
    ("faulty", "says"),
    [
        ([HEADER], "comes again in row 12"),
        (["7,F10,1"], "row 12: fewer cells"),
        (["7,F10,1"] * 5, "rows 12, 13, 14, 15, 16: fewer cells"),
        (["7,east"] * 5 + ["8,east,F10,"], "rows 12, 13, 14, 15, 16: fewer cells"),
        (["7,east,west,F10,1"], "row 12: more cells"),
        (["7,east,F10,1,,1"], "row 12: more cells"),
        (["7,east,west,F10,", "8,east,F10,"], "row 12: more cells"),
        (['7,"east,F10,1'], "row 12: a quotation mark"),
    ],
)
def test_rows_that_would_be_misread_are_named(rows, refusal, faulty, says):
    assert says in refusal(rows, HEADER, *LINES[:10], *faulty, *LINES[10:])


def test_closing_blanks_may_be_left_off_throughout(rows):
    assert rows(HEADER, *LINES, *["7,east,F10"] * 3)[-1] == ("7", "east", "F10", None)


def test_a_file_that_ends_inside_a_row_was_cut_off(rows, refusal):
    assert rows(HEADER, *LINES, end="") == ROWS
    assert "row 32: the file ends inside" in refusal(rows, HEADER, *LINES, "31,ea", end="")
    places = {"fixed_width": {name: (i, i) for i, name in enumerate(NAMES, 1)}}
    assert len(rows(*["1234"] * 5, end="", **places)) == 5
    assert "row 6: the file ends inside" in refusal(rows, *["1234"] * 5, "12", end="", **places)


@pytest.mark.parametrize("reader", [loaded, streamed])
@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le", "utf-8"])
def test_any_encoding_can_be_declared(save, refusal, reader, encoding):
    path = save(f"{HEADER}\n1,a,b,2\n2,Łódź,b,2\n", encoding=encoding)
    assert reader(path, encoding=encoding)[1][1] == "Łódź"
    message = refusal(reader, path, encoding="ascii")
    assert "encoding =" in message and "line" in message and "damaged" not in message


CELLS = st.text('ab1 ,;"\né', min_size=0, max_size=4).map(lambda text: f"x{text}y") | st.just("")


@EXAMPLES
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=25), st.data())
def test_what_the_csv_module_writes_is_read_back(save, small_parts, cells, data):
    written = [(str(i), *row) for i, row in enumerate(cells)]
    style = {
        "delimiter": data.draw(st.sampled_from(text.SEPARATORS)),
        "quoting": data.draw(st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])),
    }
    csv.writer(out := io.StringIO(), **style).writerows([NAMES, *written])
    small_parts(data.draw(st.integers(20, 200)))
    path = save(out.getvalue(), encoding=data.draw(st.sampled_from(["utf-8", "utf-16", "cp1252"])))
    assert loaded(path) == streamed(path) == [tuple(x or None for x in row) for row in written]


ODD = st.sampled_from(
    ["", ",,,", HEADER, "Total,,,9", "Sum,a,b,3", "Source: made up", '"Note: a', "7,a", "7,a,b,"]
) | st.text('a1 ,,,"\r', max_size=9)


@EXAMPLES
@given(st.lists(st.tuples(st.integers(0, 40), ODD), max_size=3), st.data())
def test_the_two_agree_on_any_file(save, small_parts, odd, data):
    lines = [HEADER, *LINES]
    for at, line in odd:
        lines.insert(at, line)
    content = "\n".join(lines) + "\n"
    path = save(content[: len(content) - data.draw(st.integers(0, 9))])

    def outcome(reader, block):
        small_parts(block)
        try:
            return reader(path)
        except InputError as error:
            return "comes again" if "comes again" in str(error) else str(error)

    assert outcome(loaded, 10_000) == outcome(streamed, data.draw(st.integers(10, 200)))
