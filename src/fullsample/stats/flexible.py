"""Enter a number into a model so that its shape is free and no extreme value has much pull."""

import numpy as np

from fullsample.stats.types import Floats


def flexible_columns(x: Floats, fitted: Floats, *, straight: bool) -> Floats:
    """Columns for x, standardised among the `fitted` values, beyond whose range x does not go.

    They are x's rank, that rank's square, and a compressed x: log(1 + 4 x / mean x), or where x can
    be negative asinh of its distance from the median over the mean such distance. `straight` adds
    x itself. A number with two values needs only that.
    """
    fitted = np.sort(fitted)
    both = np.concatenate([fitted, np.clip(x, fitted[0], fitted[-1])])
    columns = [both]
    if len(np.unique(fitted)) > 2:
        below, up_to = np.searchsorted(fitted, both), np.searchsorted(fitted, both, "right")
        rank = (below + up_to) / len(fitted)
        if fitted[0] >= 0:
            compressed = np.log1p(4 * both / fitted.mean())
        else:
            distance = both - np.median(fitted)
            compressed = np.arcsinh(distance / np.abs(distance[: len(fitted)]).mean())
        columns = [rank, (rank - 1) ** 2, compressed, *columns * straight]
    seen, wanted = np.split(np.column_stack(columns).astype(float), [len(fitted)])
    spread = seen.std(axis=0)
    return np.asarray((wanted - seen.mean(axis=0)) / np.where(spread > 0, spread, 1))
