"""Evidence on whether a scale runs one way in the survey and the other way in the reference.

The participants' cell counts are fitted twice, as the reference's counts times a response pattern:
once with the reference as given and once with the scale reversed in it. The response pattern may
differ by every label and may steepen along the scale for any label of another column, but large
differences are penalised. The gain in penalised log likelihood thus weighs the scale's own shares
and its gradient in every outcome and every other demographic, all at once.
"""

from math import prod

import numpy as np

from fullsample.checks.evidence import Evidence, some_of
from fullsample.checks.sources import Comparator, Sources
from fullsample.stats.fits import fit, log_link
from fullsample.stats.types import Floats, Ints

# Standard deviations, in log response rate, of what a sound wave may show.
_SLOPE = 1.0  # from one end of the scale to the other
_LABEL = 0.3  # of one label about that slope
_STEEPENING = 0.25  # of the slope within one label of another column
_VOLUNTEERS = 10  # times the first two: they may have any shares, so only gradients tell
_MOST_LABELS, _MOST_CELLS = 100, 20_000
_UNMATCHED = 0.1
_DECISIVE = 12
"""Where the two fits differ by less than this in log likelihood, a reversal may well pass."""


def category_order(sources: Sources) -> Evidence:
    """By demographic, the log of how many times likelier the survey is with the scale reversed."""
    found, unsure = [], []
    for reference in sources.references:
        for column in range(sources.demographics):
            if not 2 <= len(sources.factors[column].levels) <= _MOST_LABELS:
                continue
            if _labels_differ(sources, reference, column):
                continue
            name, gain = sources.factors[column].name, reversal_gain(sources, reference, column)
            text = (
                f"Column '{name}' seems to run one way in the survey and the other way among the "
                f"{reference.name}: the two agree far better with its order reversed."
            )
            found.append((gain, text))
            if abs(gain) < _DECISIVE:
                unsure.append(f"'{name}'")
    remark = f"The data say too little to confirm the order of {some_of(dict.fromkeys(unsure))}."
    return Evidence.each(found, remark if unsure else "")


def _labels_differ(sources: Sources, reference: Comparator, column: int) -> bool:
    """Whether many people on one side have a label that the other lacks. No order can be judged."""
    ours, theirs = sources.margin(column), sources.margin(column, reference)
    return any(a[b == 0].sum() > _UNMATCHED * a.sum() for a, b in ((ours, theirs), (theirs, ours)))


def reversal_gain(sources: Sources, reference: Comparator, column: int) -> float:
    used = _columns_beside(sources, column)
    shape = sources.shape(used)
    ours, theirs = sources.crossed(used), sources.crossed(used, reference)
    seen = np.bincount(ours, sources.weight, prod(shape))
    people = np.bincount(theirs, reference.people, prod(shape)).reshape(shape)
    if people.sum() <= 0:
        return 0.0
    size = min(reference.sampled, max(people.sum(), 1000))  # counts may be given as shares
    shares = _smoothed(people / people.sum(), size, 2 if np.isinf(reference.sampled) else 200)
    mirror = _mirror(sources.factors[column].levels)
    x, penalty = _response_terms(shape, mirror, _VOLUNTEERS if sources.volunteers else 1)

    def fitted(shares: Floats) -> tuple[float, Floats]:
        expected = sources.size * shares.ravel()
        result = fit(log_link, x, seen / expected, expected, penalty=penalty, tolerance=1e-4)
        log_mean = np.log(expected) + result.eta
        cost = np.exp(log_mean).sum() + penalty @ result.coefficients**2 / 2
        return float(seen @ log_mean - cost), log_mean

    (given, as_given), (turned, as_turned) = fitted(shares), fitted(shares[mirror])
    return (turned - given) / sources.design_effect((as_turned - as_given)[ours], reference)


def _columns_beside(sources: Sources, column: int) -> list[int]:
    """The column, then as many others as make a table of a workable size, outcomes first."""
    used = [column]
    for other in [*sources.outcomes, *range(sources.demographics)]:
        sizes = sources.shape([*used, other])
        if other != column and sizes[-1] <= _MOST_LABELS and prod(sizes) <= _MOST_CELLS:
            used.append(other)
    return used


def _smoothed(shares: Floats, people: float, strength: float) -> Floats:
    """Add `strength` people to each cell, spread along the scale as its two-way tables suggest.

    Otherwise a cell that is empty by chance could decide the matter alone. In a reference that is
    itself a sample, single cells are mostly noise.
    """
    axes = set(range(1, shares.ndim))
    along = shares.sum(axis=tuple(axes), keepdims=True) + 1 / people
    guess = along
    for axis in axes:
        pair = shares.sum(axis=tuple(axes - {axis}), keepdims=True)
        guess = guess * (pair / along + len(shares) / people)
    added, across = strength * len(shares) / people, shares.sum(axis=0, keepdims=True)
    within = (shares + added * guess / guess.sum(axis=0, keepdims=True)) / (across + added)
    return np.asarray(within * (across + 0.5 / people))


def _mirror(labels: tuple[str, ...]) -> Ints:
    """The reversal. Among numbered labels, one such as "unknown" keeps its place."""
    mirror = np.arange(len(labels))
    numbered = np.flatnonzero([any(map(str.isdigit, label)) for label in labels])
    scale = numbered if len(numbered) > 1 else mirror.copy()
    mirror[scale] = scale[::-1]
    return mirror


def _response_terms(shape: tuple[int, ...], mirror: Ints, looser: float) -> tuple[Floats, Floats]:
    """The terms of the response pattern over the table's cells, and each one's penalty."""
    code = np.indices(shape).reshape(len(shape), -1)
    steps = np.arange(shape[0]) - mirror
    position = (steps / np.ptp(steps))[code[0], None]
    own, *others = (np.eye(size)[at] for size, at in zip(shape, code, strict=True))
    terms = [(np.ones_like(position), 100.0), (position, looser * _SLOPE), (own, looser * _LABEL)]
    for other in others:
        terms += [(other, 100.0), (other * position, _STEEPENING)]
    spread = np.concatenate([np.full(term.shape[1], sd) for term, sd in terms])
    return np.hstack([term for term, _ in terms]), 1 / spread**2
