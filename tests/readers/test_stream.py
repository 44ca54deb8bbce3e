import gzip
from datetime import date

import polars as pl
import pytest

from fullsample.core.database import Database
from fullsample.core.sources import Layout
from fullsample.readers.stream import scan

TEXT = "ID;Name;Born\n007; Zoë ;2003-07-13\n008;;1957-08-01\n"
ROWS = [("007", "Zoë", date(2003, 7, 13)), ("008", None, date(1957, 8, 1))]


def rows(file, loose=False, **layout):
    columns = {"id": "id", "name": "name", "born": "born"}
    with Database.for_files() as db:
        kind = {"loose_dates" if loose else "dates": ["born"]}
        unread = scan(db, "people", file, Layout(**layout), columns, **kind).unread
        found = db.table("people").sort("id", nulls_last=True).rows()
    return (found, unread) if loose else found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("form", ["{}", '"A\ntitle"\n\n{};;\n\nSource: made up\n'])
def test_a_register_is_read_in_any_layout(save, encoding, form):
    text = form.format(TEXT).replace("\n", "\r\n")
    assert rows(save(text, "it's [1].csv", encoding)) == ROWS


def test_other_formats(tmp_path):
    frame = pl.DataFrame(ROWS, ["ID", "Name", "Born"], orient="row")
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT.encode()))
    for file in (frame, frame.to_pandas(), *tmp_path.iterdir()):
        assert rows(file) == ROWS


def test_an_accent_far_down_decides_the_encoding(save):
    text = "id;name;born\n" + "9;Ann;2003-07-13\n" * 70_000 + "007;Zoë;2003-07-13\n"
    assert rows(save(text, encoding="cp1252"))[0] == ROWS[0]


def test_declared_meanings_hold(save):
    layout = {"recode": {"name": {"zoë": "Z"}}, "drop": {"id": "008"}}
    assert rows(save(TEXT), **layout) == [("007", "Z", ROWS[0][2])]


@pytest.mark.parametrize(
    "spelling",
    ["%d/%m/%Y", "%m/%d/%Y", "%Y%m%d", "%d%m%Y", "%d%b%Y", "%d %B %Y", "%b %d, %Y", "%FT00:00:00"],
)
def test_unambiguous_dates(save, spelling):
    text = "id;name;born\n" + "".join(f"{i};{n or ''};{d:{spelling}}\n" for i, n, d in ROWS)
    assert rows(save(text)) == ROWS


def test_ambiguous_dates_need_a_format(save, refusal):
    file = save("id,name,born\n1,a,03/04/2005\n")
    assert "the day or the month" in refusal(rows, file)
    assert rows(file, date_format="%d/%m/%Y")[0][2] == date(2005, 4, 3)
    file = save("id,name,born\n1,a,03/04/57\n")
    assert "two-digit year" in refusal(rows, file)
    assert rows(file, date_format="%d/%m/%y", last_year=2020)[0][2] == date(1957, 4, 3)


def test_unreadable_dates_are_counted(save, refusal):
    file = save(TEXT + "009;A;1800-01-01\n010;B;2003-02-30\n011;C;\n")
    assert rows(file, loose=True)[1] == {"born": 2}
    assert "2 rows" in refusal(rows, file)


def test_a_broken_line_is_not_quoted(save, refusal):
    message = refusal(rows, save(TEXT + "009;SECRET;2003-07-13;x;y\n"))
    assert "row 4" in message and "SECRET" not in message


def test_an_open_quote_does_not_swallow_the_rest(save, refusal):
    assert "quotation mark" in refusal(rows, save(TEXT.replace("Zoë", "a").replace(" a ", '"a')))
