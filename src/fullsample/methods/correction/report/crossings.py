"""A statistic's domains as two-way tables: the groups of one column, in a block for each sex."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.view import View


@dataclass(frozen=True)
class Crossing:
    column: str | None
    """None where the only figure is for everyone."""
    groups: list[Domain]
    """Its levels in their own order, and last everyone."""
    within: tuple[str, ...]
    blocks: list[Domain]
    """The levels of the columns `within`, and last everyone."""


def crossings(view: View, domains: Iterable[Domain]) -> list[Crossing]:
    """Every domain is in one at least. A grouping that is a margin of another has none of its own.

    Of crossed columns, the groups are of the one with most levels.
    """
    groupings: dict[frozenset[str], list[Domain]] = {}
    levels: dict[str, set[str]] = {}
    for domain in domains:
        groupings.setdefault(frozenset(domain.labels), []).append(domain)
        for column, label in domain.levels:
            levels.setdefault(column, set()).add(label)
    ordered = {column: view.in_order(column, own) for column, own in levels.items()}
    found = []
    for own in (each for columns, each in groupings.items() if columns):
        column = max(reversed(own[0].labels), key=lambda name: len(levels[name]))
        within = tuple(name for name in own[0].labels if name != column)
        present = {tuple(each.labels[name] for name in within) for each in own}
        combined = (
            each for each in product(*(ordered[c] for c in within)) if each and each in present
        )
        blocks = [Domain(tuple(zip(within, each, strict=True))) for each in combined]
        groups = [Domain.of({column: label}) for label in ordered[column]]
        found.append(Crossing(column, [*groups, EVERYONE], within, [*blocks, EVERYONE]))
    margins = {m for each in found if each.within for m in ((each.column,), each.within)}
    kept = [each for each in found if each.within or (each.column,) not in margins]
    kept.sort(key=lambda each: list(levels).index(str(each.column)))
    return kept or [Crossing(None, [EVERYONE], (), [EVERYONE])]
