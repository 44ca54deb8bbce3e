"""Primary suppression: the rules that look at one figure at a time."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.sums import Sum
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.stats.weights import dominance


class Status(IntEnum):
    """What becomes of a row. Where two apply, the higher does."""

    SHOWN = 0
    CAUTION = 1
    UNRELIABLE = 2
    CONFIDENTIAL = 3


class Verdict(NamedTuple):
    status: Status = Status.SHOWN
    reason: str = ""
    """For the checker's copy. It never leaves."""

    def shared(self) -> "Verdict":
        return Verdict(self.status, f"goes with another row: {self.reason}")


class Support(NamedTuple):
    """The real people behind a sum."""

    base: int
    numerator: int
    """Those who are counted, or whose amount is not zero."""
    is_share: bool
    dominance: float | None
    unlike_most: int | None = None
    """Where most gave one and the same number, the rest. A mean near it, with a standard error
    near zero, says what nearly everybody answered."""

    @classmethod
    def of(cls, people: RealPeople, total: Sum) -> "Support":
        members, counted = people.members(total), people.counted(total.variable, total.counted)
        if counted is not None:
            return cls(len(members), int(counted[members].sum()), True, None)
        values = np.nan_to_num(people.numbers(total.variable)[members])
        share = dominance(values * people.coefficients(total))
        rest = int(np.count_nonzero(values != np.median(values))) if len(values) else 0
        unlike_most = rest if 2 * rest < len(values) else None
        return cls(len(members), int(np.count_nonzero(values)), False, share, unlike_most)

    @property
    def fewest(self) -> int:
        """The people on its thinnest side."""
        return min(self.numerator, self.base - self.numerator if self.is_share else self.base)

    def fault(self, policy: Policy) -> str | None:
        if self.base < policy.threshold:
            return "too few people"
        if self.fewest < policy.threshold:
            return "too few in the numerator or its complement"
        if self.unlike_most is not None and self.unlike_most < policy.threshold:
            return "all but a few gave the same answer"
        return "two people dominate it" if (self.dominance or 0) >= policy.dominance else None


def verdicts(table: pl.DataFrame, rule: Rule, policy: Policy) -> list[Verdict]:
    """By row, from the table's own columns."""

    def column(name: str | None) -> pl.Expr:
        return pl.lit(table[name] if name in table.columns else None).cast(pl.Float64)

    def few(*counts: pl.Expr) -> pl.Expr:
        return pl.any_horizontal((count < policy.threshold) | count.is_nan() for count in counts)

    people, events = column(rule.denominator), column(rule.numerator)
    others = map(column, (*rule.counts, *rule.floors))
    confidential = {
        "too few people": few(people, *others) | (people.is_null() & bool(rule.denominator)),
        "too few in the numerator or its complement": few(events, people - events),
        "two people dominate it": column(rule.dominance) >= policy.dominance,
        "too few degrees of freedom": people - column(rule.parameters) < policy.degrees_of_freedom,
    }
    tests = {Verdict(Status.CONFIDENTIAL, reason): test for reason, test in confidential.items()}
    if rule.reliability:
        tests[Verdict(Status.UNRELIABLE, "too few to be reliable")] = people < policy.withhold_below
        tests[Verdict(Status.CAUTION, "few people")] = people < policy.caution_below
    first = pl.coalesce(*(pl.when(test).then(n) for n, test in enumerate(tests.values())), -1)
    choices = [*tests, Verdict()]
    found = [choices[each] for each in table.with_columns(first.alias("[test]"))["[test]"]]
    if rule.parts_of:
        sizes = table.select(people=people, events=events.fill_null(people)).with_row_index()
        for _, parts in sizes.group_by(table.select(rule.parts_of).to_struct().alias("whole")):
            _cover(parts.sort("people", "index").rows(), found, policy.threshold)
    return found


def _cover(parts: list[tuple[int, float, float]], found: list[Verdict], threshold: int) -> None:
    """`parts` are each row's place, people and events, smallest first."""
    gone = [part for part in parts if found[part[0]].status == Status.CONFIDENTIAL]
    for part in parts if gone else ():
        people, events = (sum(each[i] for each in gone) for i in (1, 2))
        if len(gone) > 1 and min(events, (people - events) or threshold) >= threshold:
            return
        if part not in gone:
            gone.append(part)
            found[part[0]] = Verdict(Status.CONFIDENTIAL, "the total would give another row away")
