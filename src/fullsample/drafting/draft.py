"""Draft a commented wave file from the user's files."""

import os
from collections.abc import Sequence
from pathlib import Path

from fullsample.core.errors import Faults, InputError
from fullsample.core.text import first_few
from fullsample.drafting.margins import are_margins, margin_sections
from fullsample.drafting.pairing import line_up, pairs_of
from fullsample.drafting.population import CountsDraft
from fullsample.drafting.profile import Profile
from fullsample.drafting.questions import DESIGN, corrections
from fullsample.drafting.toml import DraftSection, comment, value

_PREFACE = (
    "A draft. Check each GUESS and answer each QUESTION (to use a line under one, remove its #). "
    "Then run fullsample check on this file."
)
_DATA = {".csv", ".tsv", ".gz", ".px", ".parquet", ".xlsx", ".xls", ".xlsb", ".ods"}
_DATA |= {".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"}


def draft(files: Sequence[Path], folder: Path) -> str:
    """The text of a wave file that is to lie in `folder`."""
    faults, profiles = Faults(), []
    for file in _in_folders(files):
        with faults.gather():
            profiles.append(Profile.of(file.absolute()))
    faults.raise_any()

    def path(profile: Profile) -> str:
        return Path(os.path.relpath(profile.path, folder)).as_posix()

    registers = [p for p in profiles if not p.first("weight") and _register_line(p, "")]
    rest = [p for p in profiles if not any(p is each for each in registers)]
    listings = [p for p in rest if not p.is_counts]
    survey = min(listings, key=lambda p: (not p.first("weight"), len(p.table.rows)), default=None)
    people = max((p for p in rest if p is not survey), key=lambda p: p.is_counts, default=None)
    tables = [p for p in rest if p.is_counts and survey and pairs_of(survey, p)]
    if survey and are_margins(survey, tables):
        people = None
    elif survey and tables:
        people, tables = max(tables, key=lambda p: len(pairs_of(survey, p))), []

    top, ours, theirs = (
        DraftSection("", comment(_PREFACE)),
        DraftSection("[survey]"),
        DraftSection("[population]"),
    )
    top.state("seed", 1)
    sections, shared = [top], list[str]()
    for profile, section in (survey, ours), (people, theirs):
        if profile:
            section.state("file", path(profile))
            for key, item in profile.layout.items():
                section.guess(key, item)
            sections.append(section)
        elif not tables:
            top.ask(f"Which file is the {section.title}? None of these looks like it.")
    if survey:
        for role in DESIGN:
            ours.guess(role, survey.first(role))
        _state_replicates(survey, ours)
        if not survey.first("weight"):
            ours.ask("Which column, if any, is the survey's weight?", ("weight", "..."))
        ours.ask("What share of those invited responded? It is required.", ("response_rate", 0.6))
        if not survey.first("consent"):
            ours.ask(
                "If only those who consented to linkage are here, what share did?",
                ("consent_rate", 0.9),
            )
    table = CountsDraft(people, theirs) if people and people.is_counts else None
    if table:
        table.state_count()
    elif people:
        theirs.ask(
            "Is each row one person? If it stands for several, which column counts them?",
            ("count", people.count or "..."),
        )
    if people:
        cells, shared = line_up(survey, people, table, ours, theirs)
        sections.append(cells)
    if survey and tables:
        margins, shared = margin_sections(survey, tables, ours, path)
        sections += margins
    if survey:
        sections += corrections(survey, ours, shared)
    others = DraftSection("")
    for profile in (p for p in profiles if not any(p is q for q in (survey, people, *tables))):
        others.ask(f"What is {profile.path.name} for? It has: {first_few(profile.columns, 12)}.")
        others.lines += _register_line(profile, path(profile))
    return "\n\n".join(filter(None, map(str, [*sections, others]))) + "\n"


def _in_folders(files: Sequence[Path]) -> list[Path]:
    """With each folder's files of data in its place."""
    found = []
    for file in files:
        inside = sorted(file.iterdir()) if file.is_dir() else []
        data = [f for f in inside if f.suffix.lower() in _DATA and f.name[0] not in ".~"]
        if file.is_dir() and not data:
            raise InputError(f"The folder {file} has no file of data. Name the files themselves.")
        found += data or [file]
    return found


def _state_replicates(survey: Profile, section: DraftSection) -> None:
    """How they were made shows only in the share whom each leaves out, and not always there."""
    some = [v for column in survey.replicates[:10] if (v := survey.numbers(column)) is not None]
    if not some:
        return
    left_out = sum((each == 0).sum() for each in some) / (sum(map(len, some)) or 1)
    method = "bootstrap" if 0.25 < left_out < 0.45 else "BRR" if 0.45 <= left_out < 0.55 else "..."
    keys = {"columns": survey.replicates[0].rstrip("0123456789") + "*", "method": method}
    kinds = "bootstrap, JK1, JKn, BRR, Fay or SDR"
    if survey.first("psu"):
        question = (
            f"Use the replicate weights, in place of strata and psu? Their method is {kinds}."
        )
        section.ask(question, ("replicates", keys))
    else:
        section.lines = [line for line in section.lines if not line.startswith("strata = ")]
        section.guess("replicates", keys, f"the survey's documentation says if it is {kinds}")


def _register_line(profile: Profile, path: str) -> list[str]:
    """For a file of events or of names, the commented lines that would use it."""
    keys = {"file": path, "id": profile.first("id") or "?"}
    for role, name in ("admission", "admissions"), ("death", "deaths"):
        if (date := profile.first(role)) and (codes := list(profile.all("diagnosis"))):
            return [
                "# Under [records]:",
                f"# {name} = {value(keys | {'date': date, 'codes': codes})}",
            ]
    roles = ("forename", "surname", "sex", "birth_date", "postcode")
    fields = {role: column for role in roles if (column := profile.first(role))}
    if "surname" not in fields:
        return []
    lines = [f"register = {value(keys)}", f"fields = {value(fields)}"]
    return ["# Under [linkage], as the register or the identifiers:", *(f"# {x}" for x in lines)]
