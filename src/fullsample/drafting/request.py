"""The request to send to a register's custodian: what to count, and an empty grid for it."""

import csv
import io
import itertools
import math
from collections.abc import Iterable, Sequence

from fullsample.core.errors import SettingsError
from fullsample.drafting.levels import levels
from fullsample.drafting.useful_tables import most_useful_tables
from fullsample.drafting.vocabulary import seems
from fullsample.methods.records import codes
from fullsample.methods.records.settings import Records
from fullsample.methods.records.windows import windows_of
from fullsample.readers import limits
from fullsample.readers.table import file_name
from fullsample.wave import Wave

TO_FILL = "[FILL IN]"
_RULES = """
## How to count
- Count people, not episodes. Each person is in exactly one row, however many events they had.
- Include everybody: those with no event, and those who took part in the survey.
- Write 0 where a cell is empty. Leave no row out, and add no totals.
- Do not suppress or round small counts. If they cannot be supplied, tell us, and we will ask for
  coarser cells.
- State whom the register covers (private households, or institutions too) and the extract's date.
"""


def request_files(wave: Wave) -> dict[str, str]:
    """The text of each file, by its name."""
    if not wave.cells:
        raise SettingsError("A request is for the cells of a wave. Add [cells] to the wave file.")
    ranked = most_useful_tables(wave)
    columns = ranked[0] if ranked else wave.cells.columns
    outcomes = [name for name in wave.cells.outcomes if name in columns]
    found = {column: levels(wave, column) for column in columns}
    if (size := math.prod(len(labels) for labels, _ in found.values())) > limits.CELLS:
        raise SettingsError(f"[cells] makes {size:,} cells, past the limit of {limits.CELLS:,}.")
    source = wave.population
    header = [*found, (source and source.count_column) or "count"]
    header = [file_name(source, name) if source else name for name in header]
    grid = ((*cell, "") for cell in itertools.product(*(labels for labels, _ in found.values())))
    files = {"cells.csv": _csv(header, grid)}

    lines = [
        f"# Request for population counts: {wave.name}\n",
        f"Please fill in the last column of `cells.csv`, which has {size:,} rows.\n",
        *([_why(ranked)] if ranked else []),
        "## Variables",
    ]
    for column, (labels, known) in found.items():
        doubt = "" if known else f" {TO_FILL}: these labels are assumed; confirm them."
        if seems(column, "deprivation"):
            doubt += f" {TO_FILL}: the index's edition, and which end is the most deprived."
        if column in wave.cells.no_event:
            doubt += f" `{wave.cells.no_event[column]}` is for people with no event."
        lines.append(f"- `{column}`: {', '.join(labels)}.{doubt}")
    lines += [f"- Only people whose `{c}` is {', '.join(v)}." for c, v in wave.cells.keep.items()]
    lines.append("\n## People and outcomes")
    if wave.records:
        definitions, listed = _outcomes(wave.records, outcomes)
        lines += definitions
        files["codes.csv"] = _csv(["outcome", "records", "system", "code", "label"], listed)
    else:
        lines.append(f"- Everybody alive and resident on {TO_FILL}, by their age on that day.")
        lines += [
            f"- `{name}`: {TO_FILL}: its codes, and its first and last day, as for the survey."
            for name in outcomes
        ]
    return {"request.md": "\n".join([*lines, _RULES]), **files}


def _why(ranked: Sequence[Sequence[str]]) -> str:
    first, *rest = (" by ".join(f"`{column}`" for column in each) for each in ranked[:4])
    said = f"Of the tables that are not published, {first} would add most to our estimates."
    return said + f" Next, in order, would come: {'; '.join(rest)}." * bool(rest) + "\n"


def _outcomes(records: Records, wanted: Sequence[str]) -> tuple[list[str], list[Sequence[str]]]:
    lines = [f"- Everybody alive and resident on {records.baseline}, by their age on that day."]
    listed: list[Sequence[str]] = []
    for window in (each for each in windows_of(records) if each.name in wanted):
        outcome, events = records.outcomes[window.name], []
        for key, event in ("admissions", "admission"), ("deaths", "death"):
            if not (names := getattr(outcome, key)):
                continue
            if not (found := listed_codes(records, key, names)):
                events.append(f"any {event}")
                continue
            place = "the main position" if outcome.main_only else "any position"
            if key == "deaths":
                place = (
                    " or ".join(records.deaths.codes[: 1 if outcome.main_only else None])
                    if records.deaths
                    else place
                )
            events.append(f"any {event} with a code of `codes.csv` in {place}")
            listed += [(window.name, key, f"ICD-{r}", c.prefix, c.label or "") for r, c in found]
        start = "the number of days with" if window.counted else "1 for"
        lines.append(
            f"- `{window.name}`: {start} {', or '.join(events)}, from {window.first_day} to "
            f"{window.last_day}, both days included."
        )
    lines.append("- Go by the date of admission and of death, not of discharge or registration.")
    lines.append("- A code stands for every code that begins with it.")
    return lines, listed


def listed_codes(
    records: Records, key: str, names: Sequence[str]
) -> list[tuple[int, codes.DiagnosisCode]]:
    """The codes, with their ICD revision, that `names` mean in a file. "any" has none."""
    if [name.lower() for name in names] == ["any"]:
        return []
    events = getattr(records, key)
    first = min(window.first_day for window in windows_of(records))
    revisions = [events.icd] if not events.icd10_from else [9, 10][first >= events.icd10_from :]
    found = codes.resolve(names, codes.code_lists(records.code_lists), revisions)
    return [(revision, code) for revision, each in found.items() for code in each]


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A cell that a spreadsheet would run as a formula gets a space, which reading drops."""
    text = io.StringIO()
    for row in (header, *rows):
        safe = (f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell for cell in row)
        csv.writer(text, lineterminator="\n").writerow(safe)
    return text.getvalue()
