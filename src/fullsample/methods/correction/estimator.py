"""Means of any measure in any domains, under one scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fullsample.methods.correction.absentees import Absentees, Adders, Sums
from fullsample.methods.correction.adjustment import Adjuster, Evidence
from fullsample.methods.correction.grid import Partition
from fullsample.methods.correction.measures import Measure, Moments
from fullsample.methods.correction.participants import Participants
from fullsample.methods.correction.scenarios import Scenario
from fullsample.stats.domain_variance import DomainVariance
from fullsample.stats.pooling import Adjustment, Pooled, design_adjustment, pool
from fullsample.stats.types import Floats


class Domains(NamedTuple):
    """A partition, made ready for each kind of person."""

    people: DomainVariance
    observed: DomainVariance
    absentees: Adders


class Seen(NamedTuple):
    """All that an estimate needs from the participants."""

    moments: Moments
    df: Floats
    evidence: Evidence | None
    adders: Adders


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

    def domains(self, partition: Partition) -> Domains:
        own = self.people.variance(partition)
        observed = self.adjuster.people.variance(partition) if self.adjuster else own
        return Domains(own, observed, self.absentees.adders(partition) if self.absentees else [])

    def seen(self, measure: Measure, domains: Domains) -> Seen:
        top, base = self.people.values(measure)
        df = domains.people.df(self.people.sample.listed & (base.fixed > 0))
        evidence = self.adjuster.evidence(measure, domains.observed) if self.adjuster else None
        return Seen(self.people.moments(top, base, domains.people), df, evidence, domains.absentees)

    def unseen(self, measure: Measure) -> Sums | None:
        return self.absentees.sums(measure, self.scenarios) if self.absentees else None

    def combine(self, seen: Seen, unseen: Sums | None) -> Estimates:
        moments, adjustment = seen.moments, None
        if self.absentees and unseen is not None:
            moments = moments.plus(self.absentees.moments(unseen, seen.adders))
        base = np.where(moments.base > 0, moments.base, np.nan)
        if seen.evidence is not None:
            absent = 1 - (seen.moments.base / base).mean(axis=1)
            adjustment = design_adjustment(absent, *seen.evidence)
        return Estimates(moments.mean, moments.scatter / base**2, base, seen.df, adjustment)

    def means(self, measure: Measure, partition: Partition) -> Estimates:
        return self.combine(self.seen(measure, self.domains(partition)), self.unseen(measure))

    def linearised(
        self, values: Floats, measure: Measure, slope: Floats, level: Floats, partition: Partition
    ) -> Estimates:
        """`values` of a function of means, with the variance of the total of slope * measure +
        level, which is that function to first order. `slope` and `level` are by cell."""
        line = np.nan_to_num(slope), np.nan_to_num(level)
        found = self.means(replace(measure, linear=line), partition)
        variances = np.where(np.isnan(values), np.nan, found.variances * found.base**2)
        return replace(found, values=values, variances=variances)
