"""Secondary suppression: publish aggregates one by one, refusing any that gives others away."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from fullsample.core.study import weights
from fullsample.disclosure.aggregates import Aggregate, Quantity
from fullsample.disclosure.differencing import DifferencingAudit
from fullsample.disclosure.membership import Membership, as_domains
from fullsample.disclosure.policy import Policy


@dataclass(frozen=True, repr=False)
class Basis:
    """The real people behind a set of tables."""

    people: pl.DataFrame
    weight: str | None = None
    real: str | None = None
    """A column that is 0 for rows which stand for nobody, and otherwise 1."""


@dataclass(frozen=True, repr=False)
class Earlier:
    """What an earlier release published, and about whom."""

    people: pl.DataFrame
    published: Sequence[Aggregate]
    cells: Sequence[Aggregate] = ()
    """Of the population table."""


@dataclass(frozen=True)
class _Audited:
    membership: Membership
    audit: DifferencingAudit
    only: Collection[Aggregate] | None = None
    implied: Mapping[Aggregate, list[Aggregate]] = field(default_factory=dict)


def refused(
    basis: Basis,
    policy: Policy,
    wanted: Sequence[Aggregate],
    hidden: Collection[Aggregate] = (),
    amounts: Collection[Quantity] = (),
    earlier: Sequence[Earlier] = (),
) -> set[Aggregate]:
    """Those of `wanted`, which come in order of priority, that must be withheld as well.

    `hidden` are withheld already. `amounts` are the quantities that sum the answers themselves.
    """
    known = [aggregate for release in earlier for aggregate in release.published]
    sizes = _sizes(basis, [*known, *wanted], policy)
    for aggregate in known:
        _publish(aggregate, [sizes])
    out = set()
    for variable in dict.fromkeys(aggregate.quantity.variable for aggregate in wanted):
        old, new, withheld = (
            [aggregate for aggregate in each if aggregate.quantity.variable == variable]
            for each in (known, wanted, hidden)
        )
        membership = Membership(basis.people, variable, [*old, *new, *withheld])
        counts = _count(basis, membership, policy)
        sums = [aggregate for aggregate in (*old, *new) if aggregate.quantity in amounts]
        audited = [counts, *_amounts(basis, variable, sums, policy)]
        for aggregate in old:
            _publish(aggregate, audited)
        shown = {pair for aggregate in new for pair in membership.pairs(aggregate)}
        counts.audit.hide({pair for c in withheld for pair in membership.pairs(c)[-1:]} - shown)
        audited += [sizes, *(w for e in earlier for w in _changes(basis, e, variable, new, policy))]
        out |= {
            aggregate
            for aggregate in new
            if not (membership.holds(aggregate) and _publish(aggregate, audited))
        }
    return out


def _publish(aggregate: Aggregate, audited: Iterable[_Audited]) -> bool:
    records = []
    for each in audited:
        if each.only is None or aggregate in each.only:
            made = (aggregate, *each.implied.get(aggregate, ()))
            if (record := each.audit.offer(chain(*map(each.membership.pairs, made)))) is None:
                return False
            records.append(record)
    for record in records:
        record()
    return True


def _count(basis: Basis, membership: Membership, policy: Policy) -> _Audited:
    return _Audited(
        membership, membership.audit(weights(membership.people, basis.real), policy.threshold - 1)
    )


def _sizes(basis: Basis, aggregates: list[Aggregate], policy: Policy) -> _Audited:
    """The sizes of domains, whatever the variable. One variable's levels may be another's domains,
    and then its shares are sizes too."""
    grouping = {column for aggregate in aggregates for column, _ in aggregate.levels or ()}
    implied = dict[Aggregate, list[Aggregate]]()
    for variable in grouping.intersection(basis.people.columns):
        own = [aggregate for aggregate in aggregates if aggregate.quantity.variable == variable]
        implied |= {aggregate: as_domains(aggregate, basis.people[variable]) for aggregate in own}
    membership = Membership(basis.people, None, [*aggregates, *chain(*implied.values())])
    return replace(_count(basis, membership, policy), implied=implied)


def _amounts(
    basis: Basis, variable: str | None, sums: list[Aggregate], policy: Policy
) -> list[_Audited]:
    """A sum of answers rests on those above zero, and most of all on the largest."""
    if not sums or variable not in basis.people.columns:
        return []
    membership = Membership(basis.people, variable, sums)
    answers = membership.people[variable].abs().to_numpy()
    size = answers * np.nan_to_num(weights(membership.people, basis.weight))
    return [
        _Audited(
            membership, membership.audit((size > 0).astype(float), policy.threshold - 1), set(sums)
        ),
        _Audited(
            membership, membership.audit(size / (size.mean() or 1), 2, policy.dominance), set(sums)
        ),
    ]


def _changes(
    basis: Basis, earlier: Earlier, variable: str | None, new: list[Aggregate], policy: Policy
) -> list[_Audited]:
    """A figure published twice gives away the sum over those who changed in between."""
    if all(aggregate.quantity.variable != variable for aggregate in earlier.published):
        return []
    columns = {variable, *(column for aggregate in new for column, _ in aggregate.levels or ())}
    gone, come = differences(earlier.people, basis.people, columns)
    if not len(gone) + len(come):
        return []
    membership = Membership(pl.concat([gone, come]), variable, new)
    # Someone whose answer changed has both gone and come.
    few = policy.threshold - 1 + min(policy.threshold - 1, len(gone), len(come))
    return [
        _Audited(membership, membership.audit(np.ones(len(membership.people)), few, zeros=False))
    ]


def differences(
    old: pl.DataFrame, new: pl.DataFrame, columns: Collection[str | None]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that only `old` has, and those that only `new` has, on these of their columns."""
    shared = [c for c in new.columns if c in columns and old.schema.get(c) == new.schema[c]]
    if not shared:
        return pl.DataFrame(), pl.DataFrame()

    def numbered(frame: pl.DataFrame) -> pl.DataFrame:
        rows = pl.DataFrame([frame[column] for column in shared]).to_struct("row").to_frame()
        return rows.with_columns(copy=pl.int_range(pl.len()).over("row"))

    a, b = numbered(old), numbered(new)
    gone, come = (
        x.join(y, ["row", "copy"], "anti", nulls_equal=True, maintain_order="left")
        for x, y in ((a, b), (b, a))
    )
    return gone["row"].struct.unnest(), come["row"].struct.unnest()
