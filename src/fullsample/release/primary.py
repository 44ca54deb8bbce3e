"""Primary suppression: the rules that look at one row at a time."""

from enum import IntEnum

import polars as pl

from fullsample.release.policy import Policy
from fullsample.release.rules import Rule


class Fate(IntEnum):
    """What becomes of a row. Where two apply, the higher does."""

    SHOWN = 0
    CAUTION = 1
    UNRELIABLE = 2
    CONFIDENTIAL = 3


def fates(table: pl.DataFrame, rule: Rule, policy: Policy) -> list[Fate]:
    def column(name: str | None) -> pl.Expr:
        return pl.lit(table[name] if name in table.columns else None).cast(pl.Float64)

    people, events = column(rule.people), column(rule.events)
    counted = [*map(column, (*rule.counts, *rule.floors)), people, events, people - events]
    unsafe = [
        *((count < policy.threshold) | count.is_nan() for count in counted),
        people.is_null() & bool(rule.people),
        column(rule.dominance) >= policy.dominance,
        people - column(rule.parameters) < policy.degrees_of_freedom,
    ]
    fate = (
        pl.when(pl.any_horizontal(unsafe))
        .then(Fate.CONFIDENTIAL.value)
        .when((people < policy.withhold_below) & rule.reliability)
        .then(Fate.UNRELIABLE.value)
        .when((people < policy.caution_below) & rule.reliability)
        .then(Fate.CAUTION.value)
        .otherwise(Fate.SHOWN.value)
    )
    return [Fate(each) for each in table.with_columns(fate.alias("[fate]"))["[fate]"]]
