"""Open the hospital and death records, and find the people with listed events."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.notes import Note
from fullsample.core.study import EventDates
from fullsample.core.tables import Tables
from fullsample.methods.records import codes, stand_ins, tables
from fullsample.methods.records.notes import NO_ROWS, SHORT_COVERAGE, UNMATCHED, UNUSABLE_ROWS
from fullsample.methods.records.settings import Events, Records
from fullsample.methods.records.windows import Window
from fullsample.readers.registers import Registers, where

FILES = ("admissions", "deaths")
_MOST_UNUSABLE = 0.01
_SHORTFALL = timedelta(days=90)
_FEW_ROWS = 500
"""Below this, the first and last dates in a file say little of the period that it covers."""
_LUMPY_ROWS = 100_000
"""Below this, one patient's run of admissions can make a month look busy, so it counts once."""
_NO_EVENTS = {"id": pl.Int64, "date": pl.Date}


@dataclass(frozen=True)
class CodeSearch:
    """How to search a file for one outcome. With no columns, every row counts."""

    columns: int = 0
    revisions: tuple[int, ...] = ()


def open_events(
    db: Registers, records: Records, windows: Sequence[Window]
) -> tuple[Tables, list[Note], dict[str, EventDates]]:
    """Make the views `admissions` and `deaths`. Refuses a file that would hide events."""
    rows, notes, dates = [], [], {}
    db.bind("any_code", codes.ANY_CODE)
    for file in FILES:
        if (events := getattr(records, file)) is None:
            db.put(file, pl.DataFrame(schema=_NO_EVENTS))
            continue
        columns = {"id": events.id, "date": events.date}
        diagnoses = {f"code_{i}": column for i, column in enumerate(events.codes)}
        icd9 = _icd10_from(events) > date.min
        db.open(file, events, columns | diagnoses, loose_dates=["date"], codes=diagnoses, icd9=icd9)
        db.bind(f"{file}_icd10_from", _icd10_from(events))
        wanted = [w for outcome in records.outcomes.values() for w in getattr(outcome, file)]
        coded = any(name.lower() in codes.built_in() for name in wanted)
        searched = [w for w in windows if _names_codes(getattr(records.outcomes[w.name], file))]
        days = db.frame("records/profile", file=file, coded=coded, searched=bool(searched))
        total, no_id, old = (int(days[each].sum()) for each in ("events", "no_id", "like_icd9"))
        with_code = _coded(db, file, records, searched, total) if days["no_code"].sum() else None
        odd_ids = 0
        if days["odd_ids"].sum() > _MOST_UNUSABLE * total:
            [(odd_ids,)] = db.rows("records/stand_in_ids", file=file, stand_ins=stand_ins.IDS)
        days = days.drop_nulls("date")
        no_date = total - int(days["events"].sum())
        odd_days = days["date"].is_in(stand_ins.stand_in_days(days["date"], records.baseline))
        faults = {
            "have an id such as 0 or 999999 that stands for none. Correct them, or use drop": (
                odd_ids,
                events.id,
            ),
            "have a date such as 1900-01-01 that stands for none. Correct them, or use drop": (
                int(days["events"].filter(odd_days).sum()),
                events.date,
            ),
            "have no id. Give each its person's id": (no_id, events.id),
            "have no date that can be read. Correct them, or set date_format": (
                no_date,
                events.date,
            ),
            "have codes like ICD-9's. Set icd = 9, or icd10_from": (old, "".join(events.codes[:1])),
        }
        for fault, (count, column) in faults.items():
            if count > _MOST_UNUSABLE * total:
                raise InputError(
                    f"{where(file, events, column)}: {count:,} of {total:,} rows {fault}."
                )
            if count:
                notes.append(UNUSABLE_ROWS(file, count=count, fault=fault.split(".")[0]))
        used = [w for w in windows if getattr(records.outcomes[w.name], file)]
        if not total:
            notes.append(NO_ROWS(file))
        if total >= _FEW_ROWS:
            first, last = min(days["date"]), max(days["date"])
            notes += _coverage(file, where(file, events, events.date), first, last, used)
        rows.append((file, total, no_id, no_date))
        clumping = 1.0
        if total < _LUMPY_ROWS:
            [(clumping,)] = db.rows("records/clumping", file=file)
            days = db.frame("records/first_in_month", file=file)
        by_day = dict(days.select("date", "events").iter_rows())
        dates[f"records.{file}"] = EventDates(
            by_day, _period_to_cover(file, records, used), clumping, with_code
        )
    return tables.FILES.from_tuples(rows), notes, dates


def _coded(
    db: Registers, file: str, records: Records, searched: Sequence[Window], rows: int
) -> EventDates:
    """When the events fell that have a code in a column that these outcomes search."""
    main_only = all(records.outcomes[window.name].main_only for window in searched)
    columns = 1 if main_only else len(getattr(records, file).codes)
    days = db.frame("records/coded_days", file=file, columns=columns, monthly=rows < _LUMPY_ROWS)
    return EventDates(dict(days.iter_rows()), _period_to_cover(file, records, searched))


def with_registered(
    db: Registers, dates: Mapping[str, EventDates], registers: Mapping[str, str]
) -> dict[str, EventDates]:
    """Adds, for each file in `registers`, when the events of that register's people fell."""
    found = dict(dates)
    for file, table in registers.items():
        whole = found[f"records.{file}"]
        monthly = sum(whole.events.values()) < _LUMPY_ROWS
        days = db.frame("records/registered_days", file=file, table=table, monthly=monthly)
        held = EventDates(dict(days.iter_rows()), whole.window)
        found[f"records.{file}"] = replace(whole, registered=held)
    return found


def _names_codes(wanted: Sequence[str]) -> bool:
    return bool(wanted) and "any" not in map(str.lower, wanted)


def _period_to_cover(
    file: str, records: Records, windows: Sequence[Window]
) -> tuple[date, date] | None:
    """Deaths count from baseline, or after a year of fieldwork: no respondent dies unasked."""
    if not windows:
        return None
    first, last = min(w.first_day for w in windows), max(w.last_day for w in windows)
    if file == "deaths":
        first = max(first, records.baseline + timedelta(days=366 if records.interview_date else 1))
    return (first, last) if first <= last else None


def _coverage(
    file: str, place: str, first: date, last: date, windows: Sequence[Window]
) -> list[Note]:
    """Events that a file does not reach would pass for no events."""
    notes, span = [], f"{file} run from {first:%B %Y} to {last:%B %Y}"
    for window in (w for w in windows if w.after or file == "admissions"):
        if last < window.first_day or window.last_day < first:
            raise InputError(
                f"{place}: the {span}, so none is in the window of '{window.name}'. Check "
                "baseline and years, or look back with years_before."
            )
        early = file == "admissions" and first - window.first_day > _SHORTFALL
        if early or window.last_day - last > _SHORTFALL:
            notes.append(SHORT_COVERAGE(window.name, span=span))
    return notes


def find_events(
    db: Registers, records: Records, windows: Sequence[Window], whole: bool, said: list[Note]
) -> Tables:
    """Make the table `outcomes`, adding to `said`. Returns what each outcome was taken to mean."""
    lists, defined = codes.code_lists(records.code_lists), list[tuple[object, ...]]()
    searches: dict[str, list[CodeSearch | None]] = {file: [] for file in FILES}
    for i, window in enumerate(windows):
        outcome = records.outcomes[window.name]
        for file in FILES:
            events, wanted = getattr(records, file), getattr(outcome, file)
            about = (window.name, file, window.first_day, window.last_day)
            if not wanted:
                searches[file].append(None)
            elif not _names_codes(wanted):
                searches[file].append(CodeSearch())
                defined.append((*about, None, "any", None, None))
            else:
                found = codes.resolve(wanted, lists, _revisions(events, window))
                for revision, listed in found.items():
                    search = codes.pattern((c.prefix for c in listed), outcome.main_only)
                    db.bind(f"{file}_{i}_icd{revision}", search)
                    defined += [
                        (*about, f"ICD-{revision}", c.prefix, c.label, c.source) for c in listed
                    ]
                columns = 1 if outcome.main_only else len(events.codes)
                searches[file].append(CodeSearch(columns, tuple(found)))
                if 9 in found or any(name.lower() not in lists for name in wanted):
                    cells = db.frame("records/distinct_codes", file=file, columns=columns)["code"]
                    codes.refuse_lost_zeros(cells, found.get(9, []), where(file, events))
                    if absent := codes.unmatched(cells, wanted, lists, outcome.main_only):
                        said.append(UNMATCHED(window.name, codes=", ".join(absent), file=file))
    db.rows("records/listed", searches=searches, outcomes=range(len(windows)), whole=whole)
    db.rows("records/outcomes", table="outcomes", windows=windows, own_baselines=False)
    return tables.CODES.from_tuples(defined)


def _icd10_from(events: Events) -> date:
    return events.icd10_from or (date.max if events.icd == 9 else date.min)


def _revisions(events: Events, window: Window) -> list[int]:
    change = _icd10_from(events)
    return [9] * (window.first_day < change) + [10] * (change <= window.last_day)
