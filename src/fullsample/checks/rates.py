"""Evidence on whether the participants could have come from the population at the stated rate.

If a share L of the invited took part, a group's share p of the participants and its share P of the
population must obey L p <= P. Otherwise more than all of the group took part.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from fullsample.checks.evidence import FEW, Evidence, some_of
from fullsample.checks.sources import Comparator, Sources

_SLACK = 1.02
"""Weights and rounded rates move L p by about this much, which matters near full response."""
_LEAST_RATIO = 0.2
"""An outcome rarer than this among participants, relative to the population, is suspect."""


class _Group(NamedTuple):
    levels: dict[int, int]
    """The label's code in each column that defines the group."""
    weight: float
    population: float
    """Its share of the population."""


def outcomes_fit(sources: Sources, population: Comparator, rate: float) -> Evidence:
    """Each outcome's labels, and its rarer labels within each label of each demographic."""
    groups = []
    for outcome in sources.outcomes:
        groups += _groups(sources, population, outcome)
        usual = sources.margin(outcome, population).argmax()
        for column in range(sources.demographics):
            within = _groups(sources, population, column, outcome)
            groups += [group for group in within if group.levels[outcome] != usual]
    return _too_many(sources, population, groups, rate)


def demographics_fit(sources: Sources, population: Comparator, rate: float) -> Evidence:
    groups = [g for c in range(sources.demographics) for g in _groups(sources, population, c)]
    return _too_many(sources, population, groups, rate)


def outcomes_alike(sources: Sources, population: Comparator, rate: float = 0) -> Evidence:
    """By outcome label, the chance of so few participants if it were five times rarer in them.

    Where the comparison is with non-participants alone, `rate` is the share who took part.
    """
    ratio = _LEAST_RATIO * (1 - rate) / (1 - _LEAST_RATIO * rate)
    groups = [group for each in sources.outcomes for group in _groups(sources, population, each)]

    def chances() -> Iterator[tuple[float, str]]:
        for group in groups:
            rest, limit = sources.size - group.weight, 1 - ratio * group.population
            chance = _tail(sources, population, group, rest, limit)
            name = sources.domain(group.levels).phrase
            text = f"{name} is far rarer among participants than in the population."
            yield min(chance * len(groups), 1), text

    return Evidence.each(chances())


def _too_many(
    sources: Sources, population: Comparator, groups: list[_Group], rate: float
) -> Evidence:
    """By group, the chance of so many participants if all of it took part, times the groups."""
    chances = [
        _tail(sources, population, group, group.weight, _SLACK * group.population / rate)
        for group in groups
    ]

    def shares(group: _Group) -> str:
        if min(group.weight, group.population * population.people.sum()) < FEW:
            return "a small group"
        name = sources.domain(group.levels).phrase
        return (
            f"{name} is {_percent(group.weight / sources.size)} of participants "
            f"but {_percent(group.population)} of the population"
        )

    def explain(broken: list[int]) -> str:
        worst = (shares(groups[i]) for i in sorted(broken, key=lambda i: chances[i]))
        return (
            f"With {rate:.0%} of the invited taking part, more than all of some groups would have "
            f"had to: {some_of(dict.fromkeys(worst), 3)}."
        )

    return Evidence(np.minimum(np.array(chances) * len(groups), 1), explain)


def _groups(sources: Sources, population: Comparator, *columns: int) -> list[_Group]:
    """The groups that the population has. Other checks speak of those that it lacks."""
    shape = sources.shape(columns)
    ours, theirs = sources.crossed(columns), sources.crossed(columns, population)
    people = np.bincount(theirs, population.people)
    weight = np.bincount(ours, sources.weight, len(people))
    total = people.sum()
    return [
        _Group(dict(zip(columns, map(int, np.unravel_index(at, shape)), strict=True)), w, p / total)
        for at, (w, p) in enumerate(zip(weight, people, strict=False))
        if p > 0
    ]


def _tail(
    sources: Sources, population: Comparator, group: _Group, weight: float, limit: float
) -> float:
    """The binomial chance of `weight` or more at a share of `limit`, on the effective scale."""
    if weight <= limit * sources.size or limit >= 1:
        return 1.0
    member = np.all([sources.factors[c].codes == code for c, code in group.levels.items()], axis=0)
    effect = sources.design_effect(member.astype(float), population)
    return float(special.betainc(weight / effect, (sources.size - weight) / effect + 1, limit))


def _percent(share: float) -> str:
    return f"{float(f'{100 * share:.2g}'):g}%"
