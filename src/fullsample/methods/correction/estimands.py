"""What is estimated and where. Every figure starts as a ratio of two weighted totals:

R = sum(w * numerator) / sum(w * denominator)
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.statistic import MEAN, Statistic
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.stats.groupings import Grouping, distinct_groupings, refuse_too_many
from fullsample.stats.types import Flags, Floats, Ints

Condition = tuple[tuple[str, int], ...]
"""Levels of imputed variables that a person must have."""


@dataclass(frozen=True)
class Estimand:
    """Says what each person adds to the numerator, and whether they count in the denominator."""

    variable: str
    statistic: Statistic = MEAN
    share: bool = False
    """The numerator is 0 or 1."""
    above: Floats | None = None
    """By cell: count 1 for an answer above this."""
    level: int | None = None
    """Count 1 for this level."""
    condition: Condition = ()
    by_outcome: bool = False
    """The domains depend on linked outcomes, so people with no link are in none of them."""
    whole_denominator: bool = False
    """People who fail the condition stay in the denominator, and add zero to the numerator."""
    linear: tuple[Floats, Floats] | None = None
    """By cell: a slope and an intercept to apply last. This is how functions of means are
    linearised."""

    @property
    def key(self) -> tuple[str, Statistic, Condition]:
        """What tells a variable's estimands apart, whatever their domains."""
        return self.variable, self.statistic, self.condition

    def numerator(self, answers: Floats, above: Floats | None = None) -> Floats:
        """For these answers, with each one's own threshold if the estimand has any."""
        if above is not None:
            return (answers > above).astype(float)
        return answers if self.level is None else (answers == self.level).astype(float)


def estimands_of(sample: InvitedSample, variable: CorrectedVariable) -> list[Estimand]:
    """The share of each level of a category; otherwise the mean, and each share above a value."""
    settings = variable.settings
    mean = Estimand(variable.name, share=settings.kind == "binary", condition=variable.condition)
    if settings.kind == "category":
        return [
            replace(mean, statistic=Statistic("share", level=label), share=True, level=level)
            for level, label in enumerate(variable.levels)
        ]
    shares = [
        replace(
            mean, statistic=Statistic("above", x), share=True, above=np.full(len(sample.grid), x)
        )
        for x in dict.fromkeys(settings.above)
    ]
    return [mean, *shares]


@dataclass(frozen=True)
class Breakdown:
    """Domains that do not overlap: groups of cells, perhaps among people with certain answers."""

    cells: Grouping
    """Its domains name the condition's levels too."""
    condition: Condition = ()
    by_outcome: bool = False

    def restrict(self, estimand: Estimand) -> Estimand:
        return replace(estimand, condition=self.condition, by_outcome=self.by_outcome)


def breakdowns_of(sample: InvitedSample, variable: CorrectedVariable) -> list[Breakdown]:
    """The whole population, then each of `by`, once for every level of its imputed variables."""
    found, grid = [], sample.grid
    for columns in distinct_groupings(variable.settings.by):
        cells = grid.grouping([c for c in columns if c in grid.factors])
        imputed = {c: sample.variables[c].levels for c in columns if c not in grid.factors}
        for levels in product(*(range(len(labels)) for labels in imputed.values())):
            condition = tuple(zip(imputed, levels, strict=True))
            labels = (
                own.labels | {c: imputed[c][level] for c, level in condition}
                for own in cells.domains
            )
            domains = [Domain.of({c: each[c] for c in columns}) for each in labels]
            named = Grouping(domains, cells.index)
            condition = tuple(dict.fromkeys((*variable.condition, *condition)))
            found.append(Breakdown(named, condition, grid.needs_link(columns)))
            refuse_too_many(sum(len(each.cells) for each in found), variable.name)
    return found


def unnamed(index: Ints, domains: int) -> Grouping:
    """Groups of cells that are a step in a calculation, and appear in no table."""
    return Grouping([EVERYONE] * domains, index)


def only(cells: Flags) -> Grouping:
    """These cells as the first group, and the others as a second that nobody reads."""
    return unnamed((~cells).astype(np.intp), 2)
