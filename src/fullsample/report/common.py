"""The sections that every report has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from fullsample.core.view import MARKERS, Row, Section, View, withheld
from fullsample.report.formats import count, shown
from fullsample.report.parts import Column, bullets, details, facts, heading, paragraph, table

NOTES = "When not to trust these results"


def standfirst(view: View) -> str:
    said = ["What the survey found, and what the people who did not answer may change."]
    warnings = len(_said(view, "warning"))
    warnings += sum(row["status"] != "passed" for row in view.rows("checks"))
    if warnings:
        some = f"{warnings} warnings" if warnings > 1 else "warning"
        said.append(f"Before you quote a figure, read the {some} under “{NOTES}”.")
    if view.cleared:
        said.append("[c] and [x] mark withheld figures, and [u] those of low reliability.")
        said.append("Figures are rounded, and most shares only to a whole per cent.")
    return " ".join(said)


def _said(view: View, level: str) -> list[str]:
    """A note that several subjects share is given once."""
    subjects: dict[str, list[str]] = {}
    for row in view.rows("notes", level=level):
        counted = row["count"] is not None or withheld(row)
        people = f" (How many: {shown(row, 'count', count)})" if counted else ""
        subjects.setdefault(row["note"] + people, []).extend(filter(None, [row["subject"]]))
    return [f"{'; '.join(who)}: {note}" if who else note for note, who in subjects.items()]


def notes(view: View) -> Section:
    warnings, others = _said(view, "warning"), _said(view, "info")
    checks = [row for row in view.rows("checks") if row["status"] != "passed"]
    listed = [*warnings, *(f"Check not met: {row['description']}" for row in checks)]
    blocks = [
        paragraph(
            "No survey can show what the people who did not answer would have said. Every figure "
            "about them rests on an assumption, and an interval covers chance alone."
        ),
        bullets(listed) if listed else paragraph("This run raised no warning."),
    ]
    if others:
        blocks += [heading("Other notes"), bullets(others)]
    return Section(NOTES, blocks)


def checks(view: View) -> Section:
    rows = sorted(view.rows("checks"), key=lambda row: row["status"] == "passed")
    if not rows:
        return Section("Checks on the inputs", [paragraph("No check was run on this wave.")])

    def finding(row: Row) -> str:
        reason = row.get("reason") and f"Reason given: {row['reason']}"
        return " ".join(filter(None, [row["description"], row.get("detail"), reason]))

    columns = [
        Column("Check", lambda row: row["check"].replace("_", " ").capitalize()),
        Column("Result", lambda row: row["status"].capitalize()),
        Column("What it tests", finding),
    ]
    passed = sum(row["status"] == "passed" for row in rows)
    return Section(
        "Checks on the inputs", [table(f"{passed} of {len(rows)} passed", rows, columns)]
    )


def methods(view: View, sections: Sequence[Section]) -> Section:
    said = dict.fromkeys([_design(view), *(section.methods for section in sections)])
    blocks = [paragraph(text) for text in said if text]
    if view.cleared:
        blocks += [heading("Markers"), facts(MARKERS.items())]
        blocks.append(paragraph("output_check.html lists the disclosure rules that were applied."))
    return Section("Methods", blocks)


def _design(view: View) -> str:
    if (survey := view.wave.survey) is None:
        return ""
    if waves := view.wave.pooled_waves():
        how = "as sharing their clusters" if view.wave.same_clusters else "as independent samples"
        names = ", ".join(wave.name for wave in waves)
        each_one = (f"{w.name}: {_design(replace(view, wave=w))}" for w in waves)
        return " ".join(
            [f"The waves {names} are pooled {how}, on their mean population.", *each_one]
        )
    named = {"weights": survey.weight, "strata": survey.strata, "clusters": survey.psu}
    parts = [f"{kind} in '{column}'" if column else f"no {kind}" for kind, column in named.items()]
    said = f"The survey has {parts[0]}, {parts[1]} and {parts[2]}."
    if stated := survey.replicates:
        said = f"The survey has {parts[0]}, and replicate weights ({stated.method})."
    if survey.volunteers:
        said += " Its participants are volunteers, so it has no response rate."
    if survey.fpc:
        said += f" Variances have a finite-population correction, from '{survey.fpc}'."
    for each in dict.fromkeys(each for each in view.wave.indicators() if each.weight):
        said += f" {each.title} is from a sub-sample, weighted by '{each.weight}'."
    if survey.lonely_psu:
        said += f" A stratum of one cluster follows the rule '{survey.lonely_psu}'."
    if survey.response_rate:
        said += f" The stated response rate is {survey.response_rate:.1%}."
    if survey.consent_rate:
        said += f" The stated rate of consent to linkage is {survey.consent_rate:.1%}."
    return said


def provenance(record: Mapping[str, Any]) -> Section:
    run, code = record.get("run", {}), record.get("code", {})
    pairs = {
        "Version": record.get("version") and f"{record.get('wave')}@{record['version']}",
        "Computed": (run.get("started") or record.get("created", ""))[:16].replace("T", " "),
        "Run by": run.get("user"),
        "Approved by": record.get("approved_by"),
        "Content hash": record.get("content_hash"),
        "Version's hash": record.get("version_hash"),
        "Seed": str(record.get("seed", "")),
        "Software": code and f"fullsample {code['version']} (SHA-256 {code['sha256'][:16]})",
        "Fingerprint": record.get("fingerprint"),
    }
    if pairs["Computed"]:
        pairs["Computed"] += " UTC"
    inputs = [
        (key, f"{each['path']} (SHA-256 {each['sha256']})")
        for key, each in record.get("inputs", {}).items()
    ]
    packages = ", ".join(f"{name} {number}" for name, number in code.get("packages", {}).items())
    return Section(
        "Provenance",
        [
            facts([*((name, value) for name, value in pairs.items() if value), *inputs]),
            details("Packages", paragraph(packages)) if packages else Markup(),
        ],
    )
