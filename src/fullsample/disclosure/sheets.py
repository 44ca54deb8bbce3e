"""A version's tables on their way out, each with its rule and the fate of every row."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.view import CAUTION, CONFIDENTIAL, MARKER, TOO_FEW, View
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.claims import Claim, claims
from fullsample.disclosure.core import RULES
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.primary import Fate, fates

DIGITS = 7
"""Later digits say nothing to a reader, and could say something about single weights."""
_MARKERS = {Fate.CAUTION: CAUTION, Fate.UNRELIABLE: TOO_FEW, Fate.CONFIDENTIAL: CONFIDENTIAL}


@dataclass(repr=False)
class Sheet:
    table: pl.DataFrame
    rule: Rule
    claims: list[tuple[Claim, ...]]
    fates: list[Fate]

    def values(self, column: str | None) -> list[float | None]:
        if column is None or column not in self.table.columns:
            return [None] * len(self.table)
        return self.table[column].to_list()

    def follow(self, decided: Mapping[Claim, Fate]) -> None:
        """Give each row the worst fate of its claims, and of the rows that go with it."""
        self.fates = [
            max([own, *(decided.get(claim, own) for claim in made)])
            for made, own in zip(self.claims, self.fates, strict=True)
        ]
        if self.rule.together:
            keys, worst = self.table.select(self.rule.together).rows(), dict[object, Fate]()
            for key, fate in zip(keys, self.fates, strict=True):
                worst[key] = max(fate, worst.get(key, fate))
            self.fates = [worst[key] for key in keys]

    def published(self) -> list[int]:
        return [row for row, fate in enumerate(self.fates) if fate < Fate.UNRELIABLE]

    def cleared(self, policy: Policy) -> pl.DataFrame:
        """The columns that the rule names, with counts rounded. What is withheld is null, or in a
        column of text its marker."""
        rule, kept = self.rule, []
        shown = pl.Series([fate < Fate.UNRELIABLE for fate in self.fates], dtype=pl.Boolean)
        markers = pl.Series(MARKER, [_MARKERS.get(fate) for fate in self.fates], pl.String)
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
    for method in view.wave.methods():
        view = view.with_tables(method.for_release(view, policy.threshold))
    return view


def sheets(view: View, policy: Policy) -> dict[str, Sheet]:
    """Each of the `candidates` that has a rule, after primary suppression."""
    rules, tables = dict[str, Rule](), view.tables
    for method in view.wave.methods():
        rules |= {name: r for name, r in method.rules.items() if name not in method.restricted}
    columns = tables.get(BASIS, pl.DataFrame()).columns
    found = {}
    for name, rule in (rules | RULES).items():
        table = tables.get(name, pl.DataFrame())
        if len(table) and rule.prepare:
            table = rule.prepare(table, view)
        if len(table):
            made = claims(name, table, rule.margins, columns)
            found[name] = Sheet(table, rule, made, fates(table, rule, policy))
            found[name].follow({})
    return found
