"""The sets of people in which the audit looks for small counts."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from scipy import sparse

from fullsample.disclosure.figures import Everybody, Figure
from fullsample.disclosure.posterior import stacked
from fullsample.stats.types import Flags, Ints

_EXPLAINED, _LEAST_SPREAD = 0.8, 0.1
"""A split counts if it explains this share of the variance of two weightings' ratio, and that
ratio's standard deviation is at least this."""


def shared_groups(figures: Sequence[Figure]) -> Sequence[Figure]:
    """Of related variables' figures, those in whose groups the variables can say more together.

    One variable may be broken down by a column that no other is. Its own audit guards those groups.
    """
    by_variable: dict[str, list[Figure]] = {}
    for figure in figures:
        by_variable.setdefault(figure.sum.variable, []).append(figure)
    *fewer, most = sorted(by_variable.values(), key=len)
    others = [figure for own in fewer for figure in own]
    if not others or any(each.sum.selection for each in others):
        return figures
    columns = {column for each in others for column in each.sum.domain.labels}
    return [*others, *(each for each in most if columns.issuperset(each.sum.domain.labels))]


def sets_of_people(
    everybody: Everybody, figures: Sequence[Figure], *, with_parts: bool
) -> tuple[sparse.csr_array, Ints]:
    """Each distinct set that a figure is over, and for each table the people whom it leaves out;
    and `with_parts`, the two parts of a set that its weightings tell apart.

    Also returns each set's table, as a number.
    """
    tables: dict[Hashable, dict[bytes, Ints]] = {}
    for figure in figures:
        total = figure.sum
        table = (
            figure.people,
            total.variable,
            frozenset(total.domain.labels),
            type(total.selection).__name__,
        )
        own = tables.setdefault(table, {})
        if len(figure.members) and (key := figure.members.tobytes()) not in own:
            own[key] = everybody.vector(figure)[0]
    anybody = np.zeros(everybody.size, bool)
    for members in (each for own in tables.values() for each in own.values()):
        anybody[members] = True
    sets: dict[bytes, tuple[Ints, int]] = {}
    for number, own in enumerate(tables.values()):
        rest: Flags = anybody.copy()
        for members in own.values():
            rest[members] = False
        for members in filter(len, (*own.values(), np.flatnonzero(rest))):
            sets.setdefault(members.tobytes(), (members, number))
    told_apart = _parts_told_apart(everybody, figures) if with_parts else ()
    for number, parts in enumerate(told_apart, len(tables)):
        for members in parts:
            sets.setdefault(members.tobytes(), (members, number))
    vectors = [(members, np.ones(len(members))) for members, _ in sets.values()]
    return stacked(vectors, everybody.size), np.array([number for _, number in sets.values()])


def _parts_told_apart(
    everybody: Everybody, figures: Sequence[Figure]
) -> Iterator[tuple[Ints, Ints]]:
    """Where two figures for the same people weight one part of them up and the rest down, the two
    are equations for the parts, although no table names either."""
    first: dict[Hashable, Figure] = {}
    seen = set[Hashable]()
    for figure in (each for each in figures if len(each.members) > 1 and not each.sum.times):
        people = figure.people, figure.members.tobytes()
        plain = first.setdefault(people, figure)
        weights = people, figure.sum.weighting, figure.sum.standardised_over
        if plain is figure or weights in seen:
            continue
        seen.add(weights)
        (members, weight), (_, usual) = everybody.vector(figure), everybody.vector(plain)
        ratio = weight / np.maximum(usual, 1e-9)
        if ratio.std() < _LEAST_SPREAD:
            continue
        order, size = np.argsort(ratio), len(ratio)
        lower = np.arange(1, size)
        between = np.cumsum(ratio[order] - ratio.mean())[:-1] ** 2 / (lower * (size - lower))
        if between.max() >= _EXPLAINED * ratio.var():
            cut = between.argmax() + 1
            yield np.sort(members[order[:cut]]), np.sort(members[order[cut:]])
