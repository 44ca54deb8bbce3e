"""Bring together two sets of bands, such as a table's ages and the survey's."""

from collections.abc import Iterable

from fullsample.core.labels import Span, overlap, within

NO_BAND = "(none)"
"""In a column made for one table, the label of those who are in none of its groups."""


def crossing(own: Iterable[Span], others: Iterable[Span]) -> tuple[Span, Span] | None:
    """A band of each that overlap, though neither holds the other."""
    others = sorted(each for each in set(others) if each[0] < each[1])
    for one in sorted(each for each in set(own) if each[0] < each[1]):
        for other in others:
            if overlap(one, other) and not (within(one, other) or within(other, one)):
                return one, other
    return None


def widened(own: Iterable[Span], others: Iterable[Span]) -> list[Span]:
    """The bands `own`, but where some lie within one of `others`, that one in their place."""
    wide = [each for each in set(others) if each[0] < each[1]]
    return sorted({next((each for each in wide if within(one, each)), one) for one in own})
