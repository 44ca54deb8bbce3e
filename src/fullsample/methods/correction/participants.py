"""The participants' part of an estimate. No scenario changes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.grid import Partition
from fullsample.methods.correction.measures import Measure, Moments
from fullsample.methods.correction.sample import Sample
from fullsample.stats.domain_variance import DomainVariance, Rows
from fullsample.stats.types import Floats, Ints


def each(function: Callable[..., Floats], *values: Rows) -> Rows:
    """Apply a function to the fixed rows and to the varying ones."""
    return Rows(*(function(*parts) for parts in zip(*values, strict=True)))


@dataclass(frozen=True, repr=False)
class Participants:
    sample: Sample
    varying: Ints
    """The rows whose answers or presence differ between imputations."""
    weight: Rows
    root_weight: Rows
    """For variances: k resampled copies of a cluster add k times its square, not k squared."""
    answers: Mapping[str, Rows]
    """NaN where there is none."""

    def variance(self, partition: Partition) -> DomainVariance:
        domain = partition.group[self.sample.cell]
        return DomainVariance(self.sample.design, domain, len(partition.labels), self.varying)

    def by_row(self, by_cell: Floats) -> Rows:
        values = by_cell[self.sample.cell]
        return Rows(values, values[self.varying, None])

    def values(self, measure: Measure) -> tuple[Rows, Rows]:
        """Each row's measure and its place in the base, both zero outside the base."""
        answers = self.answers[measure.variable]
        base = inside = each(lambda y: 1.0 - np.isnan(y), answers)
        if measure.by_outcome:
            base = inside = base._replace(fixed=base.fixed * ~self.sample.unlinked)
        for name, level in measure.condition:
            inside = each(lambda b, z, level=level: b * (z == level), inside, self.answers[name])
            base = each(lambda b, z: b * ~np.isnan(z), base, self.answers[name])
        base = base if measure.diluted else inside
        if measure.above is None:
            top = each(lambda y: measure.of(y, None), answers)
        else:
            top = each(measure.of, answers, self.by_row(measure.above))
        top = each(lambda t, b: np.where(b > 0, t, 0), top, inside)
        if measure.linear is not None:
            line = map(self.by_row, measure.linear)
            top = each(lambda t, b, slope, level: slope * t + level * b, top, base, *line)
        return top, base

    def moments(self, top: Rows, base: Rows, variance: DomainVariance) -> Moments:
        sums = (variance.sums(each(np.multiply, z, self.weight)) for z in (top, base))
        a, b = (variance.totals(each(np.multiply, z, self.root_weight)) for z in (top, base))
        return Moments(*sums, *(variance.covariance(*pair) for pair in ((a, a), (a, b), (b, b))))


def observed(sample: Sample, weight: Floats) -> Participants:
    """The answers as they were given, under these weights."""
    nobody = np.empty((0, 1))
    answers = {name: Rows(variable.values, nobody) for name, variable in sample.variables.items()}
    weights = Rows(weight, nobody)
    return Participants(sample, np.empty(0, np.intp), weights, weights, answers)


def imputed(sample: Sample, draws: Draws) -> Participants:
    """With their own gaps filled, and present as often as each imputation has them."""
    gaps = {name: np.isnan(variable.values) for name, variable in sample.variables.items()}
    varies = np.any(list(gaps.values()), axis=0)
    if draws.copies is not None:
        varies |= (draws.copies != 1).any(axis=0)
    varying = np.flatnonzero(varies)
    once = np.ones((len(varying), len(draws.counts)))
    copies = once if draws.copies is None else draws.copies[:, varying].T
    answers = {}
    for name, variable in sample.variables.items():
        filled = variable.values[varying, None] * once
        filled[gaps[name][varying]] = draws.imputed[name].filled.T
        answers[name] = Rows(variable.values, filled)
    fixed, weight = sample.weight * ~varies, sample.weight[varying, None]
    root = np.sqrt(copies) if sample.settings.method == "paper" else copies
    weights = Rows(fixed, weight * copies), Rows(fixed, weight * root)
    return Participants(sample, varying, *weights, answers)
