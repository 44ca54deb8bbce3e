"""What is estimated (a measure) and where (a grouping), as plain descriptions."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from fullsample.core.errors import SettingsError
from fullsample.methods.correction.grid import Partition
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats.types import Flags, Floats

MOST_DOMAINS = 5_000
Condition = tuple[tuple[str, int], ...]
"""Levels of imputed variables that a person must have."""


@dataclass(frozen=True)
class Measure:
    """A number for each person, whose weighted mean over a base of people is the statistic."""

    variable: str
    statistic: str
    share: bool = False
    above: Floats | None = None
    """By cell: count 1 for an answer above this."""
    level: int | None = None
    """Count 1 for this level."""
    condition: Condition = ()
    by_outcome: bool = False
    """The domains depend on linked outcomes, so people with no link are in none of them."""
    diluted: bool = False
    """People who fail the condition stay in the base, and count zero."""
    linear: tuple[Floats, Floats] | None = None
    """By cell: a slope and an intercept to apply last. This is how functions of means are
    linearised."""

    def of(self, answers: Floats, above: Floats | None) -> Floats:
        if above is not None:
            return (answers > above).astype(float)
        return answers if self.level is None else (answers == self.level).astype(float)


def measures(sample: Sample, variable: Variable) -> list[Measure]:
    name, settings = variable.name, variable.settings
    if settings.kind == "category":
        levels = enumerate(variable.levels)
        return [Measure(name, f"share_{label}", True, level=level) for level, label in levels]
    shares = [
        Measure(name, f"above_{limit:.15g}", True, np.full(len(sample.grid), limit))
        for limit in dict.fromkeys(settings.above)
    ]
    return [Measure(name, "mean", settings.kind == "binary"), *shares]


@dataclass(frozen=True)
class Grouping:
    """Domains that do not overlap."""

    partition: Partition
    labels: list[dict[str, str]]
    condition: Condition = ()
    by_outcome: bool = False

    def restrict(self, measure: Measure) -> Measure:
        return replace(measure, condition=self.condition, by_outcome=self.by_outcome)


def groupings(sample: Sample, variable: Variable) -> list[Grouping]:
    """The whole population, then each of `by`, once for every level of its imputed variables."""
    found, grid = [], sample.grid
    asked = {frozenset(columns): columns for columns in reversed([(), *variable.settings.by])}
    for columns in dict.fromkeys(asked[frozenset(c)] for c in [(), *variable.settings.by]):
        partition = grid.partition([c for c in columns if c in grid.codes])
        imputed = {c: sample.variables[c].levels for c in columns if c not in grid.codes}
        for levels in product(*(range(len(labels)) for labels in imputed.values())):
            condition = tuple(zip(imputed, levels, strict=True))
            named = {c: imputed[c][level] for c, level in condition}
            labels = [{c: (own | named)[c] for c in columns} for own in partition.labels]
            found.append(Grouping(partition, labels, condition, grid.needs_link(columns)))
            if sum(len(grouping.labels) for grouping in found) > MOST_DOMAINS:
                raise SettingsError(f"'{variable.name}': `by` makes over {MOST_DOMAINS:,} domains.")
    return found


def only(cells: Flags) -> Partition:
    """These cells as the first group, and the others as a second that nobody reads."""
    return Partition((~cells).astype(np.intp), [{}, {}])


class Moments(NamedTuple):
    """Weighted totals of a measure and of its base, with their design covariances.

    Each is domains by imputations. Those of separate strata add up.
    """

    top: Floats
    base: Floats
    top_top: Floats
    top_base: Floats
    base_base: Floats

    def plus(self, other: "Moments") -> "Moments":
        return Moments(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))

    @property
    def mean(self) -> Floats:
        """NaN in a domain with nobody in it."""
        return self.top / np.where(self.base > 0, self.base, np.nan)

    @property
    def scatter(self) -> Floats:
        """The variance of the total of the measure less its mean."""
        mean = self.mean
        return np.maximum(self.top_top - 2 * mean * self.top_base + mean**2 * self.base_base, 0)
