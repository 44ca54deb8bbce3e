"""Who passes every one of several filter questions, when some of them were skipped."""

import numpy as np

from fullsample.stats.types import Flags, Floats, Ints


def passes_all(met: Flags, blank: Flags, cell: Ints, weight: Floats) -> Floats:
    """1 or 0 for each person, or NaN if every filter is blank. The flags are people by filters.

    Whoever fails a filter is 0, whatever else is blank. To leave those who pass some and skip the
    rest as unknown would therefore lose too many of the 1s. They are filled in from the people who
    pass the same filters, starting with those who skipped fewest. In a cell the chance is

        p = (Σ w side + p0) / (Σ w + 1)

    where w has mean 1 and p0 is the share over all cells. The chances are rounded systematically,
    in the order of the rows, so that their running sum is kept.
    """
    side = np.where((met | blank).all(axis=1), np.where(blank.any(axis=1), np.nan, 1.0), 0.0)
    weight, cells = weight / weight.mean(), cell.max() + 1
    patterns = np.unique(met[np.isnan(side) & met.any(axis=1)], axis=0)
    for passed in sorted(patterns, key=lambda each: -each.sum()):
        alike = met[:, passed].all(axis=1)
        wanted = np.isnan(side) & (met == passed).all(axis=1)
        donors = alike & ~np.isnan(side)
        if not donors.any():
            continue
        passing = np.bincount(cell[donors], (weight * side)[donors], cells)
        people = np.bincount(cell[donors], weight[donors], cells)
        chance = ((passing + passing.sum() / people.sum()) / (people + 1))[cell[wanted]]
        side[wanted] = np.diff(np.floor(chance.cumsum() + 0.5), prepend=0)
    return side
