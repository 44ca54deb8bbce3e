"""Draft a commented wave file from the user's files."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from fullsample.core.errors import Faults
from fullsample.core.text import first_few
from fullsample.drafting.pairing import has_ages_across, line_up
from fullsample.drafting.profile import FEWEST, Profile, seems
from fullsample.drafting.toml import DraftSection, comment, entry, value
from fullsample.readers.meaning import Recode
from fullsample.readers.no_answer import NO_ANSWER
from fullsample.readers.table import as_label

_DESIGN = ("id", "weight", "design_weight", "consent", "strata", "psu")
_PREFACE = (
    "A draft. Check each GUESS and answer each QUESTION (to use a line under one, remove its #). "
    "Then run fullsample check on this file."
)


def draft(files: Sequence[Path], folder: Path) -> str:
    """The text of a wave file that is to lie in `folder`."""
    faults, profiles = Faults(), []
    for file in files:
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

    top, ours, theirs = (
        DraftSection("", comment(_PREFACE)),
        DraftSection("[survey]"),
        DraftSection("[population]"),
    )
    top.state("seed", 1)
    sections, shared, used = [top], list[str](), set[str]()
    for profile, section in (survey, ours), (people, theirs):
        if profile:
            section.state("file", path(profile))
            if profile.table.sheet:
                section.guess("sheet", profile.table.sheet)
            sections.append(section)
        else:
            top.ask(f"Which file is the {section.title}? None of these looks like it.")
    if survey:
        for role in _DESIGN:
            ours.guess(role, survey.first(role))
        ours.ask("What share of those invited responded? It is required.", ("response_rate", 0.6))
        if not survey.first("consent"):
            ours.ask(
                "If only those who consented to linkage are here, what share did?",
                ("consent_rate", 0.9),
            )
    if people:
        _counts(people, theirs, (survey and survey.first("age")) or "age")
    if survey and people:
        cells, shared, used = line_up(survey, people, ours, theirs)
        sections.append(cells)
    if people and people.is_counts:
        _unused_columns(people, theirs, used)
    if survey:
        sections.append(_correction(survey, ours, shared))
    others = DraftSection("")
    for profile in (p for p in profiles if p is not survey and p is not people):
        others.ask(f"What is {profile.path.name} for? It has: {first_few(profile.columns, 12)}.")
        others.lines += _register_line(profile, path(profile))
    return "\n\n".join(filter(None, map(str, [*sections, others]))) + "\n"


def _counts(people: Profile, section: DraftSection, age: str) -> None:
    if people.across:
        name = age if has_ages_across(people) else "year"
        section.guess("across", name, f"{people.across[0]} to {people.across[-1]} head the columns")
    elif people.is_counts:
        section.guess("count", people.first("count"), "people in each row, not events")
    if people.blocks:
        section.guess(entry("blocks", people.table.header[-1]), list(people.blocks))


def _unused_columns(people: Profile, section: DraftSection, used: Collection[str]) -> None:
    for column in people.columns:
        if column in used or column == people.first("count") or column.endswith("QF"):
            continue
        if len(labels := people.labels(column)) > 1:
            section.ask(
                f"'{column}' has {first_few(labels, 4)}. Is it a cell variable, should one value "
                "be kept, or are its rows different people to add up?",
                (entry("keep", column), labels[0]),
                ("sum_over", [column]),
            )


def _correction(survey: Profile, source: DraftSection, shared: Collection[str]) -> DraftSection:
    section = DraftSection("[[correct]]")
    taken = {*shared, *(survey.first(role) for role in (*_DESIGN, "calls", "age", "sex"))}
    free = sorted(
        (c for c in survey.columns if c not in taken), key=lambda c: not seems(c, "answer")
    )
    found = ((c, values) for c in free if (values := survey.numbers(c)) is not None)
    if (chosen := next(found, None)) is None:
        section.ask("Which answer is to be corrected?", ("variable", "..."), ("kind", "category"))
        return section
    column, values = chosen
    section.guess("variable", column)
    names = Recode(survey.table, column).book.names
    negative = values.filter(values < 0).alias("code").value_counts().sort("code")
    are_codes = len(negative) <= 8 and all(x.is_integer() for x in negative["code"])
    missing = [code for code, name in names.items() if NO_ANSWER.search(name)]
    if are_codes:
        missing += [as_label(x) for x, people in negative.rows() if people >= FEWEST]
    answers = {as_label(x) for x in values.unique().head(100)} - set(missing)
    kind = "binary" if answers <= {"0", "1"} else "amount" if are_codes else "continuous"
    section.guess("kind", kind, "amount, binary, category or continuous")
    source.guess(entry("missing", column), sorted(set(missing)), "codes for no answer")
    if missing:
        zero = next((c for c in missing if "applicable" in names.get(c, "").lower()), missing[0])
        source.ask(
            f"Does a code of '{column}' mean none at all, as 'not applicable' may for a "
            "non-drinker? Then it is a zero, not a missing answer.",
            (entry("recode", column), {zero: 0}),
        )
    if sex := next((c for c in shared if seems(c, "sex")), None):
        section.guess("within", [sex], "a model for each")
        section.guess("by", [[sex]])
    section.guess("calls", survey.first("calls"), "for the late-respondent scenarios")
    if others := [each for each in free if each != column]:
        section.ask(f"Correct others too? Copy this section for any of: {first_few(others, 12)}.")
    return section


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
