"""One pooled figure for the groups of a table that are withheld."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fullsample.core import roles
from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.labels import fold
from fullsample.core.sums import PUBLISHED, Sum
from fullsample.core.table_spec import TableSpec
from fullsample.core.view import Row, View
from fullsample.core.wave import BaseWave
from fullsample.disclosure.candidates import Candidate
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.stats.types import Flags

REMAINDERS = TableSpec(
    "remainders",
    "The withheld groups of each table, pooled: the usual weighted figure",
    {
        **dict.fromkeys(("variable", "statistic", "grouping"), roles.label()),
        "groups": roles.label(dtype=int),
        "estimate": roles.estimate(),
        "participants": roles.denominator(),
    },
)


@dataclass(frozen=True)
class InAnyOf:
    """The people of several domains of one grouping."""

    domains: tuple[Domain, ...]

    def __call__(self, wave: BaseWave, people: pl.DataFrame) -> Flags:
        columns = list(self.domains[0].labels)
        wanted = {tuple(fold(each.labels[c]) for c in columns) for each in self.domains}
        labels = people[columns].cast(pl.String).fill_null("").iter_rows()
        return np.array([tuple(map(fold, row)) in wanted for row in labels])


def remainders(
    people: RealPeople, found: Mapping[str, Candidate], policy: Policy
) -> Candidate | None:
    """A row for each figure and grouping of which two or more groups are withheld."""
    withheld: dict[tuple[Sum, str, tuple[str, ...]], dict[Domain, None]] = {}
    for candidate in (each for each in found.values() if each.rule.main):
        shown = set(candidate.published())
        for row, sums in enumerate(candidate.sums):
            if row not in shown and len(sums) == 1 and _is_plain(total := sums[0]):
                statistic = candidate.rows[row].get("statistic", "mean")
                key = replace(total, domain=EVERYONE), statistic, tuple(total.domain.labels)
                withheld.setdefault(key, {})[total.domain] = None
    rows, pooled = list[Row](), list[list[Sum]]()
    for (whole, statistic, columns), domains in withheld.items():
        total = replace(whole, selection=InAnyOf(tuple(domains)))
        if len(domains) > 1 and len(members := people.members(total)):
            counted = people.counted(total.variable, total.counted)
            values = people.numbers(total.variable) if counted is None else counted
            labels = {"variable": total.variable, "statistic": statistic, "groups": len(domains)}
            mean = np.average(values[members], weights=people.coefficients(total))
            figures = {"estimate": mean, "participants": len(members)}
            rows.append({**labels, "grouping": ",".join(columns), **figures})
            pooled.append([total])

    def declared(view: View, _: Sequence[Row]) -> list[list[Sum]]:
        return pooled

    rule = replace(REMAINDERS, sums=declared).rule
    assert rule is not None
    table = REMAINDERS.from_rows(rows)[REMAINDERS.name]
    return Candidate.of(table, rule, people.view, policy) if rows else None


def _is_plain(total: Sum) -> bool:
    adjusted = total.weighting != PUBLISHED or total.standardised_over
    return bool(total.domain.levels) and total.scale == "answer" and not adjusted
