"""Predictive mean matching, for a batch of imputations at once.

People with the same predictors form a pattern. A recipient's pool is whole patterns of donors,
nearest prediction first, until it holds enough resampled people.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fullsample.stats.types import Floats, Ints

LONGEST_LINE = 250_000
"""Of copied donors at one time. With covariates, every person has a pool of their own."""


def runs(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), one after another."""
    ends = np.cumsum(lengths)
    places: Ints = np.repeat(starts - ends + lengths, lengths)
    places += np.arange(len(places))
    return places


@dataclass(frozen=True)
class Pools:
    """Donors lined up by imputation, class and prediction. A pool is a stretch of that line."""

    donor: Ints
    """Along the line: the donor's row."""
    chance: Floats
    """Along the line: the donor's relative chance of being picked."""
    prediction: Floats
    """Along the line: the donor's prediction."""
    start: Ints
    stop: Ints
    """By recipient pattern, flattened over imputations."""

    def pick(self, recipients: Ints, uniform: Floats) -> Ints:
        """A place on the line for each recipient, given by its flattened pattern."""
        running = np.concatenate([[0], np.cumsum(self.chance)])
        base = running[self.start]
        # The margin keeps rounding from reaching the next pool.
        span = (running[self.stop] - base) * (1 - 1e-9)
        point: Floats = base[recipients] + uniform * span[recipients]
        return _first_above(running[1:], point)


def _first_above(running: Floats, point: Floats) -> Ints:
    """`searchsorted(running, point, "right")` in half the time, by Chen and Asau's guide table."""
    scale = len(running) / running[-1]
    guide = np.cumsum(np.bincount((running * scale).astype(np.intp) + 1))
    place: Ints = guide[(point * scale).astype(np.intp)]
    short = np.flatnonzero(running[place] <= point)
    for _ in range(4):
        place[short] += 1
        short = short[running[place[short]] <= point[short]]
    place[short] = np.searchsorted(running, point[short], "right")
    return place


def pools(
    pattern: Ints,
    times: Floats,
    chance: Floats,
    kind: Ints,
    donor_prediction: Floats,
    prediction: Floats,
    stock: Floats,
    size: int,
) -> Pools:
    """`pattern` and `chance` (zero for those who cannot donate) are by row, and `times` is
    imputations by rows. The others are imputations by patterns, `stock` being the donors' sum of
    `times`. Pools never cross a `kind`, and every kind must have a donor.
    """
    batch, patterns = prediction.shape
    low = min(prediction.min(), donor_prediction.min())
    width = 2 * (max(prediction.max(), donor_prediction.max()) - low) + 1e-9
    segment = (np.arange(batch)[:, None] * (kind.max() + 1) + kind).ravel()
    stocked = np.flatnonzero(stock)
    keys = (segment + (donor_prediction.ravel() - low) / width)[stocked]
    order = np.argsort(keys, kind="stable")
    stocked, keys = stocked[order], keys[order]
    wanted = segment + (prediction.ravel() - low) / width
    start, stop = _nearest(keys, stock.ravel()[stocked], wanted, segment, size)

    rows = np.flatnonzero(chance)
    rows = rows[np.argsort(pattern[rows], kind="stable")]
    members = np.bincount(pattern[rows], minlength=patterns)
    imputation, which = np.divmod(stocked, patterns)
    lengths = members[which]
    donor = rows[runs((np.cumsum(members) - members)[which], lengths)]
    drawn = times.ravel()[donor + np.repeat(imputation * len(pattern), lengths)]
    edges = np.concatenate([[0], np.cumsum(lengths)])
    along = np.repeat(donor_prediction.ravel()[stocked], lengths)
    return Pools(donor, drawn * chance[donor], along, edges[start], edges[stop])


def _nearest(
    keys: Floats, stock: Floats, wanted: Floats, segment: Ints, size: int
) -> tuple[Ints, Ints]:
    """Grow a stretch of the sorted `keys` around each wanted key until its stock reaches `size`."""
    first, last = np.searchsorted(keys, segment), np.searchsorted(keys, segment + 1)
    start = np.searchsorted(keys, wanted)
    stop, held = start.copy(), np.zeros(len(wanted))
    keys = np.append(keys, np.inf)
    open_ = np.flatnonzero(last > first)
    while len(open_):
        low, high, key = start[open_], stop[open_], wanted[open_]
        below = np.where(low > first[open_], key - keys[low - 1], np.inf)
        above = np.where(high < last[open_], keys[high] - key, np.inf)
        down = below < above
        held[open_] += stock[np.where(down, low - 1, high)]
        start[open_], stop[open_] = low - down, high + ~down
        open_ = open_[(held[open_] < size) & (high - low + 1 < last[open_] - first[open_])]
    return start, stop


def tilt(found: Pools, values: Floats, slope: float) -> tuple[Pools, Floats]:
    """Reweight pools that do not overlap by exp(slope * value); also give each one's log mean of
    that factor. `values` lie along the line."""
    lengths = found.stop - found.start
    exponent = np.where(found.chance > 0, slope * values, -np.inf)
    peak = np.maximum.reduceat(exponent, found.start)
    chance = found.chance * np.exp(exponent - np.repeat(peak, lengths))
    total = np.add.reduceat(chance, found.start)
    log_mean = peak + np.log(total / np.add.reduceat(found.chance, found.start))
    chance /= np.repeat(total, lengths)
    return Pools(found.donor, chance, found.prediction, found.start, found.stop), log_mean


def separate(found: Pools, wanted: Ints) -> Iterator[tuple[Ints, Pools]]:
    """The `wanted` pools, each with its own copy of its stretch of the line, a part at a time."""
    part = np.cumsum((found.stop - found.start)[wanted]) // LONGEST_LINE
    for owners in np.split(wanted, np.flatnonzero(np.diff(part)) + 1) if len(wanted) else ():
        lengths = found.stop[owners] - found.start[owners]
        line, stop = runs(found.start[owners], lengths), np.cumsum(lengths)
        along = found.donor[line], found.chance[line], found.prediction[line]
        yield owners, Pools(*along, stop - lengths, stop)
