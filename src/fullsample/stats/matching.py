"""Predictive mean matching (Little, 1988), for a batch of imputations at once.

People with the same predictors form a pattern. For a recipient:

1. Take the donors' patterns of the recipient's class, nearest predicted mean first, until they
   hold enough resampled donors. These whole patterns are the recipient's pool (`donor_pools`).
2. Pick one donor from the pool, in proportion to their chance times the number of times that
   they were resampled (`DonorPools.pick`).

A pattern in one imputation is a slot, numbered imputation * patterns + pattern.
"""

from dataclasses import dataclass

import numpy as np

from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True)
class DonorPools:
    """Donors lined up by imputation, class and prediction. A pool is a stretch of that line."""

    donor: Ints
    """Along the line: the donor's row."""
    chance: Floats
    """Along the line: the donor's relative chance of being picked."""
    start: Ints
    """By slot: where its pool begins on the line."""
    stop: Ints
    """By slot: one past its pool's last donor."""

    def pick(self, slots: Ints, uniform: Floats) -> Ints:
        """Each recipient's donor as a place on the line, by inverting its pool's distribution."""
        running = np.concatenate([[0], np.cumsum(self.chance)])
        before = running[self.start]
        # The margin keeps rounding from reaching the next pool.
        span = (running[self.stop] - before) * (1 - 1e-9)
        return guided_search(running[1:], before[slots] + uniform * span[slots])


def guided_search(running: Floats, points: Floats) -> Ints:
    """`np.searchsorted(running, points, "right")` in half the time, for points from zero to just
    under the last running total. Picking donors is the slowest step of an imputation.

    A guide table (Chen and Asau, 1974) splits the range evenly and gives each point a start at or
    just before its place. A few steps settle nearly all of them, and NumPy finds the rest.
    """
    scale = len(running) / running[-1]
    guide = np.cumsum(np.bincount((running * scale).astype(np.intp) + 1))
    place: Ints = guide[(points * scale).astype(np.intp)]
    short = np.flatnonzero(running[place] <= points)
    for _ in range(4):
        place[short] += 1
        short = short[running[place[short]] <= points[short]]
    place[short] = np.searchsorted(running, points[short], "right")
    return place


def donor_pools(
    *,
    pattern: Ints,
    chance: Floats,
    times: Floats,
    donor_class: Ints,
    donor_prediction: Floats,
    prediction: Floats,
    donors: Floats,
    size: int,
) -> DonorPools:
    """For every slot, the nearest patterns of its class that together hold `size` donors.

    By row: `pattern`, and `chance`, which is zero for those who cannot donate. Imputations by
    rows: the `times` that each was resampled. Imputations by patterns: `donor_class`, which no
    pool crosses and each of which must have a donor; the predictions for donors and for
    recipients; and the number of resampled `donors`.
    """
    batch, patterns = prediction.shape
    # One sort key for all: its whole part is the imputation and class, the rest the prediction.
    low = min(prediction.min(), donor_prediction.min())
    width = 2 * (max(prediction.max(), donor_prediction.max()) - low) + 1e-9
    segment = (np.arange(batch)[:, None] * (donor_class.max() + 1) + donor_class).ravel()
    slots = np.flatnonzero(donors)
    keys = (segment + (donor_prediction.ravel() - low) / width)[slots]
    order = np.argsort(keys, kind="stable")
    slots, keys = slots[order], keys[order]
    wanted = segment + (prediction.ravel() - low) / width
    start, stop = _nearest(keys, donors.ravel()[slots], wanted, segment, size)

    # Replace each slot on the line by its donors.
    rows = np.flatnonzero(chance)
    rows = rows[np.argsort(pattern[rows], kind="stable")]
    members = np.bincount(pattern[rows], minlength=patterns)
    imputation, which = np.divmod(slots, patterns)
    lengths = members[which]
    donor = rows[_ranges((np.cumsum(members) - members)[which], lengths)]
    drawn = times.ravel()[donor + np.repeat(imputation * len(pattern), lengths)]
    edges = np.concatenate([[0], np.cumsum(lengths)])
    return DonorPools(donor, drawn * chance[donor], edges[start], edges[stop])


def _nearest(
    keys: Floats, donors: Floats, wanted: Floats, segment: Ints, size: int
) -> tuple[Ints, Ints]:
    """Grow a stretch of the sorted `keys` around each wanted key until it holds `size` donors."""
    first, last = np.searchsorted(keys, segment), np.searchsorted(keys, segment + 1)
    start = np.searchsorted(keys, wanted)
    stop, held = start.copy(), np.zeros(len(wanted))
    keys = np.append(keys, np.inf)
    growing = np.flatnonzero(last > first)
    while len(growing):
        low, high, key = start[growing], stop[growing], wanted[growing]
        below = np.where(low > first[growing], key - keys[low - 1], np.inf)
        above = np.where(high < last[growing], keys[high] - key, np.inf)
        down = below < above
        held[growing] += donors[np.where(down, low - 1, high)]
        start[growing], stop[growing] = low - down, high + ~down
        more_left = high - low + 1 < last[growing] - first[growing]
        growing = growing[(held[growing] < size) & more_left]
    return start, stop


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """The ranges [start, start + length), one after another."""
    ends = np.cumsum(lengths)
    places: Ints = np.repeat(starts - ends + lengths, lengths)
    places += np.arange(len(places))
    return places
