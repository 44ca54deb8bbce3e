"""The store's register of releases, and what they mean for the next one."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from fullsample.core.standard_tables import POPULATION
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.candidates import Candidate, candidate_tables, candidates
from fullsample.disclosure.clear import published
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.population import cell_aggregates
from fullsample.disclosure.primary import Status
from fullsample.disclosure.secondary import Earlier, differences
from fullsample.store import Store, Version, journal


def register(store: Store, wave: str) -> Path:
    return store.root / wave / "releases.jsonl"


def stored(version: Version, policy: Policy) -> View:
    return candidates(version.view(restricted=True), policy)


class Approved:
    """An earlier release that somebody approved, and so may be public."""

    def __init__(self, store: Store, entry: dict[str, Any]) -> None:
        self.version = store.open(f"{entry['wave']}@{entry['version']}")
        policy = Policy(**entry["policy"])
        self.view = stored(self.version, policy)
        self.candidate_tables = candidate_tables(self.view, policy)
        for name, candidate in self.candidate_tables.items():
            left = set(entry["published"].get(name, ()))
            rows = range(len(candidate.statuses))
            candidate.statuses = [
                Status.SHOWN if row in left else Status.CONFIDENTIAL for row in rows
            ]

    def earlier(self) -> Earlier:
        people = self.view.tables.get(BASIS, pl.DataFrame())
        candidate = self.candidate_tables.get("population")
        cells = cell_aggregates(self.view, candidate.published()) if candidate else []
        return Earlier(people, published(self.candidate_tables.values()), cells)

    def near(self, view: View, policy: Policy) -> str | None:
        """What, if anything, differs from `view` by a few people alone."""
        few = range(1, policy.threshold)
        moved = list(_participants_moved(self.view, view))
        if any(each in few for each in moved):
            return "participants"
        if any(moved):
            return None
        for name, candidate in candidate_tables(view, policy).items():
            old = self.candidate_tables.get(name)
            if old and name != "notes" and _counts_moved(old, candidate) in few:
                return f"people in the table '{name}'"
        return None


def approved(store: Store, wave: str) -> list[Approved]:
    entries = (each for each in journal.entries(register(store, wave)) if each.get("approved_by"))
    return [Approved(store, each) for each in {e["content_hash"]: e for e in entries}.values()]


def _participants_moved(old: View, new: View) -> Iterator[int]:
    """How many came, went or changed: in their answers and cells, then in anything at all.

    One person fewer may change every calibrated weight, which must not hide that it is one person.
    """
    before, after = (view.tables.get(BASIS, pl.DataFrame()) for view in (old, new))
    survey = new.wave.survey
    design = {survey.weight, survey.design_weight, survey.strata, survey.psu} if survey else set()
    for columns in (set(after.columns) - design, set(after.columns)):
        yield max(map(len, differences(before, after, columns)))


def _counts_moved(old: Candidate, new: Candidate) -> float:
    """The least number of people whose coming, going or moving would explain the new counts."""
    rule = new.rule
    if rule.margins:
        return 0

    def counts(candidate: Candidate) -> dict[object, float]:
        rows = candidate.table.iter_rows(named=True)
        return {
            (tuple(row.get(label) for label in rule.labels), column): row[column]
            for row in rows
            for column in rule.counts
            if row.get(column) is not None
        }

    before, after = counts(old), counts(new)
    changes = [round(after[key] - before[key]) for key in after.keys() & before.keys()]
    if rule.title == POPULATION.title:  # Its cells do not overlap.
        return max(sum(c for c in changes if c > 0), -sum(c for c in changes if c < 0))
    return max(map(abs, changes), default=0)
