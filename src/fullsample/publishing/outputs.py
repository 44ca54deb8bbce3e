"""The files of a release, made from cleared figures alone."""

from collections.abc import Iterable, Mapping

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.view import MARKER, MARKERS, NOT_APPLICABLE, Section, withheld
from fullsample.disclosure.clear import Cleared
from fullsample.publishing.workbook import Cells, workbook
from fullsample.report.files import files
from fullsample.report.formats import known
from fullsample.report.page import page
from fullsample.report.parts import Column, bullets, facts, paragraph, table
from fullsample.report.render import render
from fullsample.store.spreadsheet import csv_bytes

NO_GUARANTEE = (
    "Automatic disclosure rules were applied. They do not make an output safe by themselves: that "
    "is for the output checker to judge."
)


def tidy(frame: pl.DataFrame, rule: Rule) -> list[dict[str, str | float | None]]:
    """Rows with a marker wherever a figure is missing, and the row's own marker last."""
    controlled = {*rule.figures, *rule.counts}
    rows = []
    for row in frame.iter_rows(named=True):
        missing = row[MARKER] if withheld(row) else NOT_APPLICABLE
        cells = {k: missing if k in controlled and not known(v) else v for k, v in row.items()}
        marker = cells.pop(MARKER)
        rows.append(
            cells | {MARKER if "marker" in cells else "marker": marker} if controlled else cells
        )
    return rows


def csv_files(cleared: Cleared) -> dict[str, bytes]:
    found = {}
    for name, frame in cleared.view.tables.items():
        rows = tidy(frame, cleared.rules[name])
        texts = {key: [None if r[key] is None else str(r[key]) for r in rows] for key in rows[0]}
        found[f"{name}.csv"] = csv_bytes(pl.DataFrame(texts, dict.fromkeys(texts, pl.String)))
    return found


def documents(
    cleared: Cleared, status: str, provenance: Mapping[str, object], kept_inside: Iterable[str]
) -> dict[str, bytes]:
    """The report with its pictures, the workbook and the checker's sheet."""
    texts = {
        "report.html": render(cleared.view, provenance, status),
        "output_check.html": _checkers_sheet(cleared, status, provenance, list(kept_inside)),
        **files(cleared.view),
    }
    about = [
        *(f"{marker} {meaning}" for marker, meaning in MARKERS.items()),
        *cleared.policy.in_words(),
        "'lower' and 'upper' are the ends of an interval. Shares run from 0 to 1. The report gives "
        "the methods and each scenario's assumption.",
        NO_GUARANTEE,
    ]
    intro = [status, f"Content hash: {provenance['content_hash']}"]
    sheets = {
        name if name != "notes" else "warnings": (rule.title, _cells(cleared, name))
        for name, rule in cleared.rules.items()
    }
    book = workbook(f"{cleared.view.wave.name}: results", intro, about, sheets)
    return {path: text.encode() for path, text in texts.items()} | {"tables.xlsx": book}


def _cells(cleared: Cleared, name: str) -> Cells:
    """The grouping columns only repeat `domain`, and would be mostly empty."""
    rule = cleared.rules[name]
    rows = tidy(cleared.view.tables[name], rule)
    named = {*rule.labels, *rule.figures, *rule.counts, "marker", MARKER}
    head = [key for key in rows[0] if key in named and (key != "marker" or MARKER not in rows[0])]

    def cell(value: str | float | None) -> str | float:
        if value == "" or value is None or not known(value):
            return NOT_APPLICABLE
        return value if type(value) in (int, float) else str(value)

    return [head, *([cell(row[key]) for key in head] for row in rows)]


def _checkers_sheet(
    cleared: Cleared, status: str, provenance: Mapping[str, object], kept_inside: list[str]
) -> str:
    """It travels with the release, so it never says which rule withheld which row."""
    rows = [
        {
            "file": f"{name}.csv",
            "title": rule.title,
            "tests": _tests(name, rule),
            "rows": len(cleared.view.tables[name]),
            "withheld": len(cleared.view.tables[name]) - len(cleared.published[name]),
        }
        for name, rule in cleared.rules.items()
    ]
    columns = [
        *(Column(*each) for each in [("File", "file"), ("Shows", "title"), ("Tests", "tests")]),
        Column("Rows", "rows", str),
        Column("Withheld", "withheld", str),
    ]
    wave = cleared.view.wave
    identity = [
        ("Version", f"{wave.name}@{provenance['version']}"),
        ("Content hash", str(provenance["content_hash"])),
        ("Policy preset", cleared.policy.preset),
    ]
    by_hand = [
        "Labels, scenario names and the reasons for overrides leave as they were typed. "
        "Does any name a person or a very small place?",
        "A withheld row still shows that its group exists. Is that sensitive?",
        "Earlier releases of this wave from this store were allowed for. Has anything else been "
        "published about the same people, from another wave, store or study?",
        "Could a reader know some of the participants' answers already?",
    ]
    tables = [
        table("Tables in this release", rows, columns),
        paragraph("The report, its pictures and the workbook are drawn from these tables alone."),
        paragraph(f"Kept inside: {', '.join(kept_inside) or 'no table'}."),
    ]
    sections = [
        Section("What you are checking", [facts(identity), paragraph(NO_GUARANTEE)]),
        Section("The rules applied", [bullets(cleared.policy.in_words()), facts(MARKERS.items())]),
        Section("The files", tables),
        Section("What only you can judge", [bullets(by_hand)]),
    ]
    return page(f"{wave.name}: output check", "For the output checker.", sections, status)


def _tests(name: str, rule: Rule) -> str:
    applied = {
        "threshold": rule.denominator or rule.counts,
        "numerator and complement": rule.numerator,
        "dominance": rule.dominance,
        "degrees of freedom": rule.parameters,
        "rounding": rule.counts,
        "secondary suppression": any((rule.margins, rule.together, rule.parts_of))
        or name == "population",
    }
    return ", ".join(test for test, used in applied.items() if used) or "no figure about people"
