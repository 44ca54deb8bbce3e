"""Means of any measure in any domains, under one scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fullsample.correction.absentees import Absentees, Sums
from fullsample.correction.adjustment import Adjuster, Evidence
from fullsample.correction.grid import Partition
from fullsample.correction.measures import Measure, Moments
from fullsample.correction.participants import Participants
from fullsample.correction.scenarios import Scenario
from fullsample.stats.domains import DomainVariance
from fullsample.stats.pooling import Adjustment, Pooled, design_adjustment, pool
from fullsample.stats.types import Floats


class Seen(NamedTuple):
    """All that an estimate needs from the participants."""

    moments: Moments
    df: Floats
    evidence: Evidence | None


@dataclass(frozen=True)
class Estimates:
    """By domain, and by imputation where it matters."""

    values: Floats
    variances: Floats
    base: Floats
    df: Floats
    adjustment: Adjustment | None

    def pooled(self) -> Pooled:
        return pool(self.values, self.variances, self.df, self.adjustment)


@dataclass(frozen=True, repr=False)
class Estimator:
    """Without absentees, the weights alone stand for them."""

    people: Participants
    absentees: Absentees | None = None
    adjuster: Adjuster | None = None
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    """By variable."""

    def variances(self, partition: Partition) -> tuple[DomainVariance, DomainVariance]:
        """For the people, and for the adjuster's."""
        own = self.people.variance(partition)
        return own, self.adjuster.people.variance(partition) if self.adjuster else own

    def seen(self, measure: Measure, variances: tuple[DomainVariance, DomainVariance]) -> Seen:
        people, sample = self.people, self.people.sample
        top, base = people.values(measure)
        answered = sample.listed & (base.fixed > 0)
        evidence = self.adjuster.evidence(measure, variances[1]) if self.adjuster else None
        return Seen(people.moments(top, base, variances[0]), variances[0].df(answered), evidence)

    def unseen(self, measure: Measure) -> Sums | None:
        return self.absentees.sums(measure, self.scenarios) if self.absentees else None

    def combine(self, seen: Seen, unseen: Sums | None, partition: Partition) -> Estimates:
        moments, adjustment = seen.moments, None
        if self.absentees and unseen is not None:
            moments = moments.plus(self.absentees.moments(unseen, partition))
        base = np.where(moments.base > 0, moments.base, np.nan)
        if seen.evidence is not None:
            absent = 1 - (seen.moments.base / base).mean(axis=1)
            adjustment = design_adjustment(absent, *seen.evidence)
        return Estimates(moments.mean, moments.scatter / base**2, base, seen.df, adjustment)

    def means(self, measure: Measure, partition: Partition) -> Estimates:
        seen = self.seen(measure, self.variances(partition))
        return self.combine(seen, self.unseen(measure), partition)

    def linearised(
        self, values: Floats, measure: Measure, slope: Floats, level: Floats, partition: Partition
    ) -> Estimates:
        """`values` of a function of means, with the variance of the total of slope * measure +
        level, which is that function to first order. `slope` and `level` are by cell."""
        line = np.nan_to_num(slope), np.nan_to_num(level)
        found = self.means(replace(measure, linear=line), partition)
        variances = np.where(np.isnan(values), np.nan, found.variances * found.base**2)
        return replace(found, values=values, variances=variances)
