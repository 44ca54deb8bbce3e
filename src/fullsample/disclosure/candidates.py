"""A version's tables on their way out, each with its rule and the status of every row."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.standard_tables import ASSOCIATIONS_KNOWN, CHECKS, MARGINS
from fullsample.core.sums import Sum
from fullsample.core.view import Row, View
from fullsample.disclosure.margins import without_fitted_shares
from fullsample.disclosure.notes import RELEASED_NOTES
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.population import RELEASED_POPULATION, with_cells_named
from fullsample.disclosure.primary import Status, Verdict, verdicts


@dataclass(repr=False)
class Candidate:
    """A table that may be released."""

    table: pl.DataFrame
    rule: Rule
    sums: list[list[Sum]]
    verdicts: list[Verdict]
    """By row."""
    steps: list[float | None] = field(default_factory=list)
    """By row, what its estimate is rounded to. Empty if the table declares no sums."""
    without_spread: dict[int, str] = field(default_factory=dict)
    """The rows that leave without their standard errors and limits, and why."""

    @classmethod
    def of(cls, table: pl.DataFrame, rule: Rule, view: View, policy: Policy) -> "Candidate":
        """With the verdicts of the rules that read the table's own columns."""
        sums = rule.sums(view, table.to_dicts()) if rule.sums else [[]] * len(table)
        found = cls(table, rule, sums, verdicts(table, rule, policy))
        found.withhold(())
        return found

    @cached_property
    def rows(self) -> list[Row]:
        return list(self.table.iter_rows(named=True))

    def withhold(self, reasons: Iterable[tuple[int, str]]) -> None:
        """Withhold these rows, and give each row the worst status of those that go with it."""
        for row, reason in reasons:
            if self.verdicts[row].status < Status.CONFIDENTIAL:
                self.verdicts[row] = Verdict(Status.CONFIDENTIAL, reason)
        if self.rule.together:
            keys, worst = self.table.select(self.rule.together).rows(), dict[object, Verdict]()
            for key, verdict in zip(keys, self.verdicts, strict=True):
                worst[key] = max(worst.get(key, verdict), verdict, key=lambda each: each.status)
            self.verdicts = [
                own if own.status == worst[key].status else worst[key].shared()
                for key, own in zip(keys, self.verdicts, strict=True)
            ]

    def published(self) -> list[int]:
        return [row for row, each in enumerate(self.verdicts) if each.status < Status.UNRELIABLE]


def candidates(view: View, policy: Policy) -> View:
    """A version's tables, restricted ones included, as its methods hand them over for release."""
    for method in view.wave.methods():
        view = view.with_tables(method.for_release(view, policy.threshold))
    return with_cells_named(without_fitted_shares(view))


def candidate_tables(view: View, policy: Policy) -> dict[str, Candidate]:
    """Each of the `candidates` that has a rule."""
    rules = {name: rule for each in view.wave.methods() for name, rule in each.rules.items()}
    shared = (RELEASED_POPULATION, MARGINS, ASSOCIATIONS_KNOWN, CHECKS, RELEASED_NOTES)
    rules |= {s.name: s.rule for s in shared if s.rule}
    found = {}
    for name, rule in rules.items():
        table = view.tables.get(name, pl.DataFrame())
        if len(table) and rule.prepare:
            table = rule.prepare(table, view)
        if len(table):
            found[name] = Candidate.of(table, rule, view, policy)
    return found
