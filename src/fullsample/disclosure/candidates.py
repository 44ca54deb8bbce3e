"""A version's tables on their way out, each with its rule and the status of every row."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.standard_tables import CHECKS
from fullsample.core.view import CAUTION, CONFIDENTIAL, MARKER, TOO_FEW, View
from fullsample.disclosure.aggregates import Aggregate, aggregates
from fullsample.disclosure.basis import with_answers_as_analysed
from fullsample.disclosure.notes import RELEASED_NOTES
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.population import RELEASED_POPULATION
from fullsample.disclosure.primary import Status, statuses

DIGITS = 7
"""Later digits say nothing to a reader, and could say something about single weights."""
_MARKERS = {Status.CAUTION: CAUTION, Status.UNRELIABLE: TOO_FEW, Status.CONFIDENTIAL: CONFIDENTIAL}


@dataclass(repr=False)
class Candidate:
    """A table that may be released, with each row's aggregates and status."""

    table: pl.DataFrame
    rule: Rule
    aggregates: list[tuple[Aggregate, ...]]
    statuses: list[Status]

    def values(self, column: str | None) -> list[float | None]:
        if column is None or column not in self.table.columns:
            return [None] * len(self.table)
        return self.table[column].to_list()

    def follow(self, decided: Mapping[Aggregate, Status]) -> None:
        """Give each row the worst status of its aggregates, and of the rows that go with it."""
        self.statuses = [
            max([own, *(decided.get(aggregate, own) for aggregate in made)])
            for made, own in zip(self.aggregates, self.statuses, strict=True)
        ]
        if self.rule.together:
            keys, worst = self.table.select(self.rule.together).rows(), dict[object, Status]()
            for key, status in zip(keys, self.statuses, strict=True):
                worst[key] = max(status, worst.get(key, status))
            self.statuses = [worst[key] for key in keys]

    def published(self) -> list[int]:
        return [row for row, status in enumerate(self.statuses) if status < Status.UNRELIABLE]

    def cleared(self, policy: Policy) -> pl.DataFrame:
        """The columns that the rule names, with counts rounded. What is withheld is null, or in a
        column of text its marker."""
        rule, kept = self.rule, []
        shown = pl.Series(
            [status < Status.UNRELIABLE for status in self.statuses], dtype=pl.Boolean
        )
        markers = pl.Series(MARKER, [_MARKERS.get(status) for status in self.statuses], pl.String)
        for column in self.table:
            if column.name in rule.counts:
                column = ((column / policy.round_to + 0.5).floor() * policy.round_to).fill_nan(None)
                kept.append(pl.when(shown).then(column.cast(pl.Int64)).alias(column.name))
            elif column.name in rule.figures:
                if column.dtype.is_float():
                    column = column.round_sig_figs(DIGITS)
                gone = markers if column.dtype == pl.String else None
                kept.append(pl.when(shown).then(column).otherwise(gone).alias(column.name))
            elif column.name in rule.labels or self._repeats_the_domain(column):
                kept.append(pl.lit(column))
        return pl.select(*kept, markers)

    def _repeats_the_domain(self, column: pl.Series) -> bool:
        if "domain" not in self.rule.labels or "domain" not in self.table.columns:
            return False
        if column.dtype != pl.String or column.null_count() == len(column):
            return False
        domain, level = pl.lit(self.table["domain"]), pl.lit(f",{column.name}=" + column + ",")
        return bool(pl.select(("," + domain + ",").str.contains(level, literal=True).all()).item())


def candidates(view: View, policy: Policy) -> View:
    """A version's tables, restricted ones included, as its methods hand them over for release."""
    view = with_answers_as_analysed(view)
    for method in view.wave.methods():
        view = view.with_tables(method.for_release(view, policy.threshold))
    return view


def candidate_tables(view: View, policy: Policy) -> dict[str, Candidate]:
    """Each of the `candidates` that has a rule, after primary suppression."""
    rules, tables = dict[str, Rule](), view.tables
    for method in view.wave.methods():
        rules |= method.rules
    rules |= {s.name: s.rule for s in (RELEASED_POPULATION, CHECKS, RELEASED_NOTES) if s.rule}
    found = {}
    for name, rule in rules.items():
        table = tables.get(name, pl.DataFrame())
        if len(table) and rule.prepare:
            table = rule.prepare(table, view)
        if len(table):
            made = aggregates(name, table, rule.margins, view)
            found[name] = Candidate(table, rule, made, statuses(table, rule, policy))
            found[name].follow({})
    return found
