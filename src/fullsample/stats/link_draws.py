"""Draw one set of links from their probabilities, for one imputation."""

import numpy as np

from fullsample.stats.types import Flags, Floats, Ints

TRIES = 100


def draw_links(
    respondent: Ints, person: Ints, probability: Floats, rng: np.random.Generator
) -> Flags:
    """Flag at most one row per respondent, and at most one per person.

    Rows are sorted by respondent. The probability that a respondent's rows leave over is that of
    no link. Person -1 stands for "has no events", which any number may draw. Respondents who draw
    the same person all draw again; after `TRIES` the most probable keeps that person.
    """
    if not len(respondent):
        return np.zeros(0, dtype=bool)
    edges = np.concatenate([[0], np.cumsum(probability)])
    first = np.diff(respondent, prepend=-1) != 0
    who = np.cumsum(first) - 1
    # Each row owns a stretch of the line; a respondent's point falls within 1 of their start.
    start, low, high = edges[:-1][first], edges[:-1], edges[1:]
    point = start + rng.random(len(start))

    claims = np.bincount(person + 1)
    rows = np.flatnonzero((person >= 0) & (claims[person + 1] > 1))
    owner, wanted = who[rows], np.unique(person[rows], return_inverse=True)[1]
    for attempt in range(TRIES + 1):
        at = point[owner]
        holds = (low[rows] <= at) & (at < high[rows])
        clash = holds & (np.bincount(wanted, holds)[wanted] > 1)
        if attempt == TRIES or not clash.any():
            break
        again = owner[clash]
        point[again] = start[again] + rng.random(len(again))
    drawn: Flags = (low <= point[who]) & (point[who] < high)
    left = rows[clash]
    left = left[np.lexsort((-probability[left], person[left]))]
    drawn[left[1:][np.diff(person[left]) == 0]] = False
    return drawn
