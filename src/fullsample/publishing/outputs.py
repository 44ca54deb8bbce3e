"""The files of a release, made from cleared figures alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.view import MARKER, MARKERS, NOT_APPLICABLE, SPREAD_WITHHELD, why_absent
from fullsample.disclosure.clear import Cleared
from fullsample.disclosure.released_rows import BOUND
from fullsample.publishing.checkers_sheet import NO_GUARANTEE, checkers_sheet
from fullsample.publishing.workbook import Cells, workbook
from fullsample.report.files import files
from fullsample.report.formats import known
from fullsample.report.render import render
from fullsample.store.spreadsheet import csv_bytes


def tidy(frame: pl.DataFrame, rule: Rule) -> list[dict[str, str | float | None]]:
    """Rows with a marker wherever a figure is missing, and the row's own marker last."""
    controlled = {*rule.figures, *rule.counts}
    rows = []
    for row in frame.iter_rows(named=True):
        missing = why_absent(row)
        cells = {k: missing if k in controlled and not known(v) else v for k, v in row.items()}
        marker, _ = cells.pop(MARKER), cells.pop(SPREAD_WITHHELD, None)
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
    cleared: Cleared, status: str, provenance: Mapping[str, Any], kept_inside: Sequence[str]
) -> dict[str, bytes]:
    """The report with its pictures, the workbook and the checker's sheet."""
    texts = {"report.html": render(cleared.view, provenance, status), **files(cleared.view)}
    drawn = {path: text.encode() for path, text in texts.items()}
    return drawn | sheet_and_workbook(
        cleared.view.wave.name, cleared, status, provenance, kept_inside
    )


def sheet_and_workbook(
    name: str,
    cleared: Cleared,
    status: str,
    manifest: Mapping[str, Any],
    kept_inside: Sequence[str],
) -> dict[str, bytes]:
    about = [
        *manifest["covers"],
        *(f"{marker} {meaning}" for marker, meaning in MARKERS.items()),
        *cleared.policy.in_words(),
        "'lower' and 'upper' are the ends of an interval. Shares run from 0 to 1. The report gives "
        "the methods and each scenario's assumption.",
        NO_GUARANTEE,
    ]
    intro = [status, f"Content hash: {manifest['content_hash']}"]
    sheets = {
        table if table != "notes" else "warnings": (rule.title, _cells(cleared, table))
        for table, rule in cleared.rules.items()
    }
    versions = ", ".join(f"{each['wave']}@{each['version']}" for each in manifest["versions"])
    identity = [("Version", versions), ("Content hash", manifest["content_hash"])]
    sheet = checkers_sheet(name, cleared, status, identity, manifest["covers"], kept_inside)
    book = workbook(f"{name}: results", intro, about, sheets)
    return {"output_check.html": sheet.encode(), "tables.xlsx": book}


def _cells(cleared: Cleared, name: str) -> Cells:
    """The grouping columns only repeat `domain`, and would be mostly empty."""
    rule = cleared.rules[name]
    rows = tidy(cleared.view.tables[name], rule)
    named = {*rule.labels, *rule.figures, *rule.counts, BOUND, "marker", MARKER}
    head = [key for key in rows[0] if key in named and (key != "marker" or MARKER not in rows[0])]

    def cell(value: str | float | None) -> str | float:
        if value == "" or value is None or not known(value):
            return NOT_APPLICABLE
        return value if type(value) in (int, float) else str(value)

    return [head, *([cell(row[key]) for key in head] for row in rows)]
