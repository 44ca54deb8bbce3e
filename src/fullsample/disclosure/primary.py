"""Primary suppression: the rules that look at one row at a time."""

from enum import IntEnum

import polars as pl

from fullsample.core.rules import Rule
from fullsample.disclosure.policy import Policy


class Status(IntEnum):
    """What becomes of a row. Where two apply, the higher does."""

    SHOWN = 0
    CAUTION = 1
    UNRELIABLE = 2
    CONFIDENTIAL = 3


def statuses(table: pl.DataFrame, rule: Rule, policy: Policy) -> list[Status]:
    def column(name: str | None) -> pl.Expr:
        return pl.lit(table[name] if name in table.columns else None).cast(pl.Float64)

    people, events = column(rule.denominator), column(rule.numerator)
    counted = [*map(column, (*rule.counts, *rule.floors)), people, events, people - events]
    unsafe = [
        *((count < policy.threshold) | count.is_nan() for count in counted),
        people.is_null() & bool(rule.denominator),
        column(rule.dominance) >= policy.dominance,
        people - column(rule.parameters) < policy.degrees_of_freedom,
    ]
    status = (
        pl.when(pl.any_horizontal(unsafe))
        .then(Status.CONFIDENTIAL.value)
        .when((people < policy.withhold_below) & rule.reliability)
        .then(Status.UNRELIABLE.value)
        .when((people < policy.caution_below) & rule.reliability)
        .then(Status.CAUTION.value)
        .otherwise(Status.SHOWN.value)
    )
    found = [Status(each) for each in table.with_columns(status.alias("[status]"))["[status]"]]
    if rule.parts_of:
        sizes = table.select(people=people, events=events.fill_null(people)).with_row_index()
        for _, parts in sizes.group_by(table.select(rule.parts_of).to_struct().alias("whole")):
            _cover(parts.sort("people", "index").rows(), found, policy.threshold)
    return found


def _cover(parts: list[tuple[int, float, float]], found: list[Status], threshold: int) -> None:
    """`parts` are each row's place, people and events, smallest first."""
    gone = [part for part in parts if found[part[0]] == Status.CONFIDENTIAL]
    for part in parts if gone else ():
        people, events = (sum(each[i] for each in gone) for i in (1, 2))
        if len(gone) > 1 and min(events, (people - events) or threshold) >= threshold:
            return
        if part not in gone:
            gone.append(part)
            found[part[0]] = Status.CONFIDENTIAL
