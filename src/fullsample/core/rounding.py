"""Round steps: 1, 2 or 5 times a power of ten, for an axis's ticks, bins and rounded figures."""

import math
from collections.abc import Iterator
from itertools import count


def round_steps(power: int) -> Iterator[float]:
    """Every round step from 10^power upwards: 1, 2, 5, 10, 20, ..."""
    return (factor * 10.0**each for each in count(power) for factor in (1, 2, 5))


def round_step(least: float) -> float:
    """The smallest round step that is at least this positive number."""
    return next(step for step in round_steps(math.floor(math.log10(least))) if step >= least)


def rounding_error(step: float) -> float:
    """The standard deviation of what rounding to this step adds."""
    return step / math.sqrt(12)
