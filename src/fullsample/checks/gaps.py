"""Find the stretch of a window that is most short of events.

A stretch is compared with the two years on either side, which allows for a trend, and the months
of the year are weighted by how busy they are in all years, which allows for seasons. Given the
events in the stretch and beside it, the number in the stretch is binomial.
"""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fullsample.stats.types import Floats, Ints

_EMPTY_RATE = 0.5
"""An empty stretch is suspect if it should have had events at this share of the rate beside it."""
_THIN_RATE = 0.2
"""Any stretch is suspect if its rate is clearly under this share of the rate beside it."""
_SHORTEST = 21
"""Fewer days without events may be a holiday or a strike."""
_BESIDE = 730
_MONTHS = (1, 3, 12, 36)
"""The lengths of the stretches that may be thin."""
_HEAP = 5
"""A date counts for at most this many usual ones, since it may stand for 'not known'."""

Days = NDArray[np.datetime64]


class Stretch(NamedTuple):
    chance: float
    """At most the chance that a whole file has any stretch so short of events."""
    first: date
    last: date


def barest_stretch(events: Mapping[date, int], first: date, last: date) -> Stretch:
    """`events` gives the number on each day, and the window runs from `first` to `last`."""
    days, numbers = np.array(list(events), "M8[D]"), np.array(list(events.values()), float)
    edges = _edges(days, first, last)
    if len(edges) < 3:
        return Stretch(1.0, first, last)
    counts = np.histogram(days.astype(int), edges.astype(int) - 0.5, weights=numbers)[0]
    if not counts.any():
        return Stretch(1.0, first, last)
    counts = np.minimum(counts, np.ceil(_HEAP * np.median(counts[counts > 0])))
    exposure = _exposure(edges, counts)

    busy = np.r_[-1, np.flatnonzero(counts), len(counts)]
    empty = np.c_[busy[:-1] + 1, busy[1:]]
    empty = empty[(edges[empty[:, 1]] - edges[empty[:, 0]]).astype(int) >= _SHORTEST]
    months = np.flatnonzero(edges == edges.astype("M8[M]"))
    thin = np.concatenate([np.c_[months[:-length], months[length:]] for length in _MONTHS])
    # An empty stretch can start after any busy period. The two searches share the chance equally.
    chances = (
        2
        * np.r_[
            _so_few(empty, edges, counts, exposure, _EMPTY_RATE) * (len(busy) - 1),
            _so_few(thin, edges, counts, exposure, _THIN_RATE) * len(thin),
        ]
    )
    if not len(chances):
        return Stretch(1.0, first, last)
    start, end = np.r_[empty, thin][chances.argmin()]
    return Stretch(min(float(chances.min()), 1), edges[start].item(), (edges[end] - 1).item())


def _edges(days: Days, first: date, last: date) -> Days:
    """The bounds of the window's days, or of its whole months, quarters or years where the file's
    dates are no finer than that."""
    edges = np.arange(np.datetime64(first), np.datetime64(last) + 2)
    for months in (12, 3, 1):
        if len(np.unique(days.astype("M8[M]").astype(int) // months)) == len(days):
            month = edges.astype("M8[M]")
            return np.asarray(edges[(edges == month) & (month.astype(int) % months == 0)])
    return edges


def _exposure(edges: Days, counts: Floats) -> Floats:
    """Each period's days, times the daily rate of its month of the year if there are two years."""
    length = np.diff(edges).astype(float)
    if length.sum() < 730:
        return length
    month = edges[:-1].astype("M8[M]").astype(int) % 12
    return np.asarray(
        length * np.bincount(month, counts)[month] / np.bincount(month, length)[month]
    )


def _so_few(stretches: Ints, edges: Days, counts: Floats, exposure: Floats, rate: float) -> Floats:
    """For each stretch, the chance of so few events at `rate` times the rate beside it."""
    start, end = stretches.T
    before = np.searchsorted(edges, edges[start] - _BESIDE - 1)
    after = np.searchsorted(edges, edges[end] + _BESIDE + 1, side="right") - 1
    events, time = np.r_[0, counts.cumsum()], np.r_[0, exposure.cumsum()]
    inside, own = events[end] - events[start], time[end] - time[start]
    beside = events[after] - events[before] - inside
    others = (time[start] - time[before]) + (time[after] - time[end])
    share = np.divide(others, others + rate * own, out=np.ones(len(own)), where=beside > 0)
    return np.asarray(special.betainc(np.maximum(beside, 1), inside + 1, share))
