"""Variables that nest or are derived from each other, as their answers show.

A reader knows that whoever used last year has ever used, so the difference of the two shares is a
count too. Nobody declares such ties, so they are found in the data.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from fullsample.disclosure.figures import Figure
from fullsample.disclosure.participants import RealPeople

_LEAST_EXPECTED = 9
"""An empty combination is no accident if independent answers would put this many people in it."""
_SLIPS = 0.02
"""The share of those expected who may be there all the same, through inconsistent answers."""
_MOST_TRAITS = 12
"""Related traits are audited together up to this many, and past it two variables at a time."""


def related_traits(
    people: RealPeople, shares: Mapping[str, Sequence[Figure]]
) -> Iterator[tuple[list[str], list[Figure]]]:
    """Each set of variables whose traits imply or exclude each other, with their figures."""
    traits: dict[tuple[str, bytes], list[Figure]] = {}
    masks = {}
    for variable, figures in shares.items():
        for counted in dict.fromkeys(each.sum.counted for each in figures):
            if (mask := people.counted(variable, counted)) is not None:
                masks[key := (variable, mask.tobytes())] = mask & people.answered(variable)
                traits.setdefault(key, []).extend(f for f in figures if f.sum.counted == counted)
    if len({variable for variable, _ in traits}) < 2:
        return
    variables = np.array([variable for variable, _ in traits])
    yes = np.array(list(masks.values()), np.float32)
    no = np.array([people.answered(variable) for variable in variables], np.float32) - yes
    both = np.maximum((yes + no) @ (yes + no).T, 1)
    tied = np.zeros(both.shape, bool)
    for one, other in ((yes, yes), (yes, no), (no, no)):
        expected = (one @ (yes + no).T) * ((yes + no) @ other.T) / both
        tied |= (expected >= _LEAST_EXPECTED) & (one @ other.T <= _SLIPS * expected)
    tied = (tied | tied.T) & (variables[:, None] != variables)
    figures_of = list(traits.values())
    _, family = connected_components(tied, directed=False)
    for number in np.flatnonzero(np.bincount(family) > 1):
        members = np.flatnonzero(family == number)
        groups = [members]
        if len(members) > _MOST_TRAITS:
            pairs = combinations(dict.fromkeys(variables[members].tolist()), 2)
            groups = [members[np.isin(variables[members], pair)] for pair in pairs]
            groups = [group[tied[np.ix_(group, group)].any(axis=1)] for group in groups]
        for group in filter(len, groups):
            names = list(dict.fromkeys(variables[group].tolist()))
            yield names, [figure for trait in group for figure in figures_of[trait]]


def related_amounts(people: RealPeople, variables: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The pairs of amounts that are equal, and not zero, for many people: a total and its part, or
    an answer and its capped twin. Their difference rests on the rest."""
    for first, second in combinations(variables, 2):
        a, b = people.numbers(first), people.numbers(second)
        some = people.answered(first) & people.answered(second) & ((a != 0) | (b != 0))
        if some.any() and np.isclose(a[some], b[some]).mean() > 0.5:
            yield first, second
