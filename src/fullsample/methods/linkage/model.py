"""The model of Fellegi and Sunter (1969), normalised per respondent and fitted by EM.

With N people in the register, of whom a respondent is one with probability pi,

    p_ij = LR_ij / (sum over k of LR_ik + N (1 - pi) / pi),    LR = product over fields of m / u.

EM on pooled counts of agreement patterns would learn "same household" as the class of matches.
Here a respondent's candidates compete, so that there is at most one match among them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fullsample.stats.types import Flags, Floats, Ints

ROUNDS, TOLERANCE = 200, 1e-5
_PRIOR_PAIRS = 5
"""The starting m counts as this many matches, which steadies a small survey."""
_PRIOR_RESPONDENTS = 10
"""For respondents who are set apart, the others' pi counts as this many of them."""


@dataclass(frozen=True, repr=False)
class LookAlikes:
    """One kind of relative, who agrees on some fields as the respondent's own record would."""

    pairs: Ints
    """The pairs that may be with such a relative."""
    shared: Flags
    """By field, whether they share it."""
    chance: Floats
    """For each of those pairs: such relatives per person, over N, times u of the other fields."""


@dataclass(frozen=True, repr=False)
class LinkageFit:
    m: list[Floats]
    """For each field, the chance of each level in a true match."""
    in_register: float
    odds: Floats
    """For each pair, its odds against the respondent's having no match."""
    rounds: int
    converged: bool


def fit(
    respondent: Ints,
    levels: NDArray[np.int8],
    sizes: Sequence[int],
    chance: Floats,
    findable: Flags,
    people: int,
    relatives: Sequence[LookAlikes] = (),
    apart: Flags | None = None,
) -> LinkageFit:
    """Fit m and pi by EM (Dempster, Laird and Rubin, 1977), with u held fixed.

    The E step gives each pair its p_ij. The M step sets each field's m to the share of each level
    among the pairs, weighted by p_ij, and pi to the mean over respondents of their sum of p_ij.

    `levels` has a row per pair and a column per field, of `sizes` levels or -1 for missing.

    `chance` is each pair's product of u. Where one of the `relatives` is likelier to give the
    pair's levels, that takes its place. Only `findable` respondents inform pi.

    Respondents who are set `apart` have a pi of their own, which is drawn towards the others'.
    """
    code = (levels + 1) @ np.cumprod([1, *(size + 1 for size in sizes[:-1])])
    _, first, pattern = np.unique(code, return_index=True, return_inverse=True)
    patterns = levels[first].T.astype(np.intp) + 1
    start = [np.array([0.9, *[0.1 / (size - 1)] * (size - 1)]) for size in sizes]
    group = np.zeros(len(findable), np.intp) if apart is None else apart.astype(np.intp)
    people_in, group_of_pair = np.bincount(group, findable, 2), group[respondent]
    m, share, rounds, moved = start, np.full(2, 0.5), 0, 1.0
    while True:
        by_field = np.array([np.append(1, m[f])[level] for f, level in enumerate(patterns)])
        other = chance.copy()
        for kind in relatives:
            alike = kind.chance * by_field[kind.shared].prod(0)[pattern[kind.pairs]]
            other[kind.pairs] = np.maximum(other[kind.pairs], alike)
        odds = by_field.prod(0)[pattern] / other * (share / (1 - share) / people)[group_of_pair]
        if moved < TOLERANCE or rounds == ROUNDS:
            overall = float(np.average(share, weights=people_in + np.array([2, 0])))
            return LinkageFit(m, overall, odds, rounds, moved < TOLERANCE)
        p = probabilities(respondent, odds)
        matches = np.bincount(pattern, p, len(first))
        counts = [
            np.bincount(level, matches, len(prior) + 1)[1:] + 0.1 + _PRIOR_PAIRS * prior
            for level, prior in zip(patterns, start, strict=True)
        ]
        before = np.concatenate([*m, share])
        m = [count / count.sum() for count in counts]
        found = np.bincount(group_of_pair, p * findable[respondent], 2)
        usual = (found[0] + 1) / (people_in[0] + 2)
        own = (found[1] + _PRIOR_RESPONDENTS * usual) / (people_in[1] + _PRIOR_RESPONDENTS)
        share = np.clip([usual, own], 1e-4, 0.999)
        moved = float(np.abs(np.concatenate([*m, share]) - before).max())
        rounds += 1


def probabilities(respondent: Ints, odds: Floats) -> Floats:
    """p_ij = odds_ij / (1 + sum over k of odds_ik): a respondent's candidates compete."""
    return np.asarray(odds / (1 + np.bincount(respondent, odds))[respondent])


def assign(respondent: Ints, person: Ints, probability: Floats, odds: Floats) -> Flags:
    """Flag one pair per respondent and per person, the most probable first.

    A pair that comes first for both its ends would be taken whatever came before it, so each
    round takes all of those at once. Ties go to the earlier row.
    """
    left = np.lexsort((-odds, -probability))
    taken = np.zeros(len(left), dtype=bool)
    while len(left):
        one, other = (np.unique(end[left], return_index=True)[1] for end in (respondent, person))
        both = left[np.intersect1d(one, other, assume_unique=True)]
        taken[both] = True
        busy = np.isin(respondent[left], respondent[both]) | np.isin(person[left], person[both])
        left = left[~busy]
    return taken
