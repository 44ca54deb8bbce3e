"""Weights raked to the population's margins: the cross-check on imputation."""

from dataclasses import dataclass, replace

import numpy as np

from fullsample.core.labels import domain_name
from fullsample.core.tables import Note
from fullsample.methods.correction.absent import rake
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.measures import Moments
from fullsample.methods.correction.participants import Participants, observed
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats import fits
from fullsample.stats.design import summing
from fullsample.stats.domain_variance import DomainVariance, Rows
from fullsample.stats.types import Floats


@dataclass(frozen=True, repr=False)
class Raked(Participants):
    """Variances are those of the residuals from a regression on the margins X:

    V(z - X b) = V(z) - 2 Cov(z, X) b + b' V(X) b
    """

    x: Floats
    """Cells by margins."""
    inverse: Floats
    """Of X'WX."""
    x_variance: Floats
    x_lever: Floats
    """By row: z @ x_lever is the design covariance of the totals of z and of weight * X."""

    def moments(self, top: Rows, base: Rows, variance: DomainVariance) -> Moments:
        plain, sample = super().moments(top, base, variance), self.sample
        domain = np.zeros(len(sample.grid), np.intp)
        domain[sample.cell] = variance.domain

        def regressed(values: Rows) -> tuple[Floats, Floats]:
            z = values.fixed * self.weight.fixed
            slopes = summing(domain, variance.domains, sample.by_cell(z)) @ self.x @ self.inverse
            return slopes, summing(variance.domain, variance.domains, z) @ self.x_lever

        def explained(a: tuple[Floats, Floats], b: tuple[Floats, Floats]) -> Floats:
            both = np.vecdot(a[0], b[1] - b[0] @ self.x_variance) + np.vecdot(a[1], b[0])
            return np.asarray(both[:, None])

        a, b = regressed(top), regressed(base)
        return plain._replace(
            top_top=plain.top_top - explained(a, a),
            top_base=plain.top_base - explained(a, b),
            base_base=plain.base_base - explained(b, b),
        )


def raked(sample: Sample, variable: Variable) -> tuple[Raked, list[Note]]:
    """Rake those who answered to each demographic and to the joint outcomes, within `within`."""
    grid, design, notes = sample.grid, sample.design, list[Note]()
    weight = sample.published * (sample.linked & ~np.isnan(variable.values))
    held = sample.by_cell(weight)
    tables = [(column,) for column in grid.demographics] + [grid.outcomes]
    margins = [_merged(grid, columns, held, variable.name, notes) for columns in tables]
    people = grid.population * sample.invited / grid.population.sum()
    table = held[None] * sample.invited / max(held.sum(), 1e-300)
    [gap] = rake(table, [(member, people[None] @ member) for member in margins], 1e-6, np.inf)
    weight = weight * (table[0] / np.where(held > 0, held, 1))[sample.cell]

    x = np.hstack(margins)
    x = x[:, fits.independent(fits.cross_products(x, table[0]))]
    if np.count_nonzero(weight) < 3 * x.shape[1]:  # the residuals would hide most of the error
        text = "There are too few answers for so many margins, so there are no raked figures."
        weight, notes = 0 * weight, [Note(variable.name, text, "warning")]
    elif gap > 0.5:
        text = "The raked weights could not meet every margin: too few cells hold participants."
        notes.append(Note(variable.name, text, "warning"))
    root = design.root(design.totals(x[sample.cell], weight))
    lever = root * np.sqrt(design.scale * design.inflation())[design.stratum, None]
    x_variance = root.T @ root
    if grid.sampled:  # the margins have a sampling error of their own
        x_variance += fits.cross_products(x, people * sample.absent.typical_weight)
    inverse = np.linalg.inv(fits.cross_products(x, table[0]))
    found = Raked(
        **vars(observed(sample, weight)),
        x=x,
        inverse=inverse,
        x_variance=x_variance,
        x_lever=lever[design.psu],
    )
    return found, notes


def _merged(
    grid: Grid, columns: tuple[str, ...], held: Floats, subject: str, notes: list[Note]
) -> Floats:
    """Cells by levels, where a level with no participant has joined its nearest neighbour."""
    partition = grid.partition(grid.within + columns)
    member = partition.member
    filled, size = member @ held > 0, member @ grid.population
    example = member.argmax(axis=1)
    codes = np.array(
        [grid.codes[c][example] * (1000 if c in grid.within else 1) for c in grid.within + columns]
    )
    home = np.arange(len(member))
    for level in np.flatnonzero(~filled):
        distance = np.abs(codes - codes[:, [level]]).sum(axis=0)
        home[level] = np.lexsort([size, distance, ~filled])[0]
        empty, joined = (domain_name(partition.labels[i]) for i in (level, home[level]))
        notes.append(Note(subject, f"For the raked weights, {empty} was merged with {joined}."))
    return replace(partition, group=home[partition.group]).member[filled].T
