"""Secondary suppression: publish claims one by one, and refuse any that completes a disclosure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import polars as pl

from fullsample.core.study import weights
from fullsample.disclosure.claims import Claim, Topic
from fullsample.disclosure.crowd import Crowd, as_domains
from fullsample.disclosure.guard import Guard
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
    published: Sequence[Claim]
    cells: Sequence[Claim] = ()
    """Of the population table."""


@dataclass(frozen=True)
class _Watch:
    crowd: Crowd
    guard: Guard
    only: Collection[Claim] | None = None
    implied: Mapping[Claim, list[Claim]] = field(default_factory=dict)


def refused(
    basis: Basis,
    policy: Policy,
    wanted: Sequence[Claim],
    hidden: Collection[Claim] = (),
    amounts: Collection[Topic] = (),
    earlier: Sequence[Earlier] = (),
) -> set[Claim]:
    """Those of `wanted`, which come in order of priority, that must be withheld as well.

    `hidden` are withheld already. `amounts` are the topics that sum the answers themselves.
    """
    known = [claim for release in earlier for claim in release.published]
    sizes = _sizes(basis, [*known, *wanted], policy)
    for claim in known:
        _publish(claim, [sizes])
    out = set()
    for variable in dict.fromkeys(claim.topic.variable for claim in wanted):
        old, new, withheld = (
            [claim for claim in each if claim.topic.variable == variable]
            for each in (known, wanted, hidden)
        )
        crowd = Crowd(basis.people, variable, [*old, *new, *withheld])
        counts = _count(basis, crowd, policy)
        sums = [claim for claim in (*old, *new) if claim.topic in amounts]
        watches = [counts, *_amounts(basis, variable, sums, policy)]
        for claim in old:
            _publish(claim, watches)
        shown = {pair for claim in new for pair in crowd.pairs(claim)}
        counts.guard.hide({pair for c in withheld for pair in crowd.pairs(c)[-1:]} - shown)
        watches += [sizes, *(w for e in earlier for w in _changes(basis, e, variable, new, policy))]
        out |= {claim for claim in new if not (crowd.holds(claim) and _publish(claim, watches))}
    return out


def _publish(claim: Claim, watches: Iterable[_Watch]) -> bool:
    records = []
    for watch in watches:
        if watch.only is None or claim in watch.only:
            made = (claim, *watch.implied.get(claim, ()))
            if (record := watch.guard.offer(chain(*map(watch.crowd.pairs, made)))) is None:
                return False
            records.append(record)
    for record in records:
        record()
    return True


def _count(basis: Basis, crowd: Crowd, policy: Policy) -> _Watch:
    return _Watch(crowd, crowd.guard(weights(crowd.people, basis.real), policy.threshold - 1))


def _sizes(basis: Basis, claims: list[Claim], policy: Policy) -> _Watch:
    """The sizes of domains, whatever the variable. One variable's levels may be another's domains,
    and then its shares are sizes too."""
    grouping = {column for claim in claims for column, _ in claim.levels or ()}
    implied = dict[Claim, list[Claim]]()
    for variable in grouping.intersection(basis.people.columns):
        own = [claim for claim in claims if claim.topic.variable == variable]
        implied |= {claim: as_domains(claim, basis.people[variable]) for claim in own}
    crowd = Crowd(basis.people, None, [*claims, *chain(*implied.values())])
    return replace(_count(basis, crowd, policy), implied=implied)


def _amounts(basis: Basis, variable: str | None, sums: list[Claim], policy: Policy) -> list[_Watch]:
    """A sum of answers rests on those above zero, and most of all on the largest."""
    if not sums or variable not in basis.people.columns:
        return []
    crowd = Crowd(basis.people, variable, sums)
    answers = crowd.people[variable].abs().to_numpy()
    size = answers * np.nan_to_num(weights(crowd.people, basis.weight))
    return [
        _Watch(crowd, crowd.guard((size > 0).astype(float), policy.threshold - 1), set(sums)),
        _Watch(crowd, crowd.guard(size / (size.mean() or 1), 2, policy.dominance), set(sums)),
    ]


def _changes(
    basis: Basis, earlier: Earlier, variable: str | None, new: list[Claim], policy: Policy
) -> list[_Watch]:
    """A figure published twice gives away the sum over those who changed in between."""
    if all(claim.topic.variable != variable for claim in earlier.published):
        return []
    columns = {variable, *(column for claim in new for column, _ in claim.levels or ())}
    gone, come = differences(earlier.people, basis.people, columns)
    if not len(gone) + len(come):
        return []
    crowd = Crowd(pl.concat([gone, come]), variable, new)
    # Someone whose answer changed has both gone and come.
    few = policy.threshold - 1 + min(policy.threshold - 1, len(gone), len(come))
    return [_Watch(crowd, crowd.guard(np.ones(len(crowd.people)), few, zeros=False))]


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
