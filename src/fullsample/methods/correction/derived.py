"""Statistics built on means: totals, standardised figures, contrasts and quantiles."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fullsample.core.errors import SettingsError
from fullsample.methods.correction.estimator import Estimates, Estimator
from fullsample.methods.correction.grid import Grid, Partition, known_label
from fullsample.methods.correction.measures import Grouping, Measure, only
from fullsample.methods.correction.settings import Correct
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Flags, Floats, Ints

# The 2013 European Standard Population (Eurostat), in five-year bands from 0-4 to 90 and over.
ESP_2013 = 100 * np.array(
    [50, 55, 55, 55, 60, 60, 65, 70, 70, 70, 70, 65, 60, 55, 50, 40, 25, 15, 10]
)


def totals(estimator: Estimator, measure: Measure, partition: Partition) -> Estimates:
    found = estimator.means(replace(measure, diluted=True), partition)
    people = np.bincount(partition.group, estimator.people.sample.grid.population)[:, None]
    return replace(found, values=found.values * people, variances=found.variances * people**2)


class Standard(NamedTuple):
    band: Ints
    """By cell."""
    share: Floats
    """By band."""


def unstandardised(grid: Grid) -> Standard:
    return Standard(np.zeros(len(grid), np.intp), np.ones(1))


def standard(grid: Grid, settings: Correct) -> Standard:
    assert settings.standardise is not None
    column, given = settings.standardise, settings.standard
    labels = grid.levels[column]
    if given == "population":
        weights = np.bincount(grid.codes[column], grid.population)
    elif given == "esp2013":
        weights = np.array([_european(label) for label in labels], float)
    else:
        spelt = {known_label(column, label, labels): weight for label, weight in given.items()}
        if lacking := [label for label in labels if label not in spelt]:
            raise SettingsError(f"`standard` needs a weight for {column} {', '.join(lacking)}.")
        weights = np.array([spelt[label] for label in labels])
    return Standard(grid.codes[column], weights / weights.sum())


def _european(label: str) -> float:
    """A band that is not whole five-year bands takes them in proportion to its years."""
    ages = [int(age) for age in re.findall(r"\d+", label)]
    if len(ages) == 1 and re.search(r"\+|over|older|plus", label, re.IGNORECASE):
        ages.append(94)
    if len(ages) != 2 or not ages[0] <= min(ages[1], 94):
        raise SettingsError(
            f"'{label}' is not an age band such as 20-24 or 75+. Give `standard` as weights."
        )
    return float(np.repeat(ESP_2013, 5)[ages[0] : ages[1] + 1].sum() / 5)


def _standardised(
    estimator: Estimator, measure: Measure, partition: Partition, by: Standard
) -> tuple[Floats, Floats, Floats]:
    """Values by domain and imputation; and by cell, the slope and level that linearise them."""
    bands = len(by.share)
    fine = Partition(partition.group * bands + by.band, [{}] * (len(partition.labels) * bands))
    found = estimator.means(measure, fine)
    values = by.share @ found.values.reshape(len(partition.labels), bands, -1)
    slope = by.share[by.band] / found.base.mean(axis=1)[fine.group]
    return values, slope, -slope * found.values.mean(axis=1)[fine.group]


def standardised(
    estimator: Estimator, measure: Measure, partition: Partition, by: Standard
) -> Estimates:
    """Standardised within each imputation. A domain that lacks a band has no figure."""
    values, slope, level = _standardised(estimator, measure, partition, by)
    return estimator.linearised(values, measure, slope, level, partition)


def contrasts(
    estimator: Estimator, measure: Measure, group: Flags, reference: Flags, by: Standard
) -> dict[str, Estimates]:
    """The difference, and the log of the ratio. Only the first domain of each is meant."""
    sides = []
    for cells in (group, reference):
        values, *line = _standardised(estimator, measure, only(cells), by)
        sides.append((values[0], np.where(cells, line, 0)))
    (a, line_a), (b, line_b) = sides
    both = only(group | reference)
    log_a, log_b = (np.log(np.where(values > 0, values, np.nan)) for values in (a, b))
    lines = {
        "difference": (a - b, line_a - line_b),
        "ratio": (log_a - log_b, line_a / np.exp(log_a.mean()) - line_b / np.exp(log_b.mean())),
    }
    return {
        name: estimator.linearised(np.array([values, values]), measure, line[0], line[1], both)
        for name, (values, line) in lines.items()
    }


class Distribution:
    """One variable's weighted answers, over all the completed data sets together."""

    def __init__(self, estimator: Estimator, name: str, grouping: Grouping) -> None:
        people, absentees, sample = estimator.people, estimator.absentees, estimator.people.sample
        measure = grouping.restrict(Measure(name, "mean"))
        top, base = people.values(measure)
        imputations = people.weight.varying.shape[1]
        values = [top.fixed, top.varying.ravel()]
        cells = [sample.cell, np.repeat(sample.cell[people.varying], imputations)]
        varying = people.weight.varying * base.varying
        weights = [people.weight.fixed * base.fixed * imputations, varying.ravel()]
        if absentees:
            kind, scenarios = absentees.kind, estimator.scenarios
            inside = [absentees.answers(n, scenarios[n]) == k for n, k in grouping.condition]
            values.append(absentees.answers(name, scenarios[name]))
            cells.append(sample.absent.cell[kind])
            weights.append(sample.absent.weight[kind] * np.all(inside, axis=0))
        value, weight = np.concatenate(values), np.concatenate(weights)
        domain = grouping.partition.group[np.concatenate(cells)].astype(np.int16)
        order = np.flatnonzero(weight)
        order = order[np.argsort(value[order])]
        order = order[np.argsort(domain[order], kind="stable")]
        self._values = np.append(value[order], np.nan)
        self._running = np.concatenate([[0], np.cumsum(weight[order])])
        self._edges = np.searchsorted(domain[order], np.arange(len(grouping.labels) + 1))

    def at(self, share: Floats | float) -> Floats:
        """By domain: the least answer at or below which that share of the weight lies."""
        first, last = self._edges[:-1], self._edges[1:]
        low, high = self._running[first], self._running[last]
        wanted = low + (high - low) * (share - 1e-12)
        place = np.clip(np.searchsorted(self._running[1:], wanted), first, last - 1)
        return np.where((last > first) & ~np.isnan(wanted), self._values[place], np.nan)


def quantile(
    estimator: Estimator, name: str, grouping: Grouping, answers: Distribution, share: float
) -> tuple[Pooled, Floats, Floats]:
    """Woodruff's method: an interval for the share below the quantile, read back as answers."""
    value, partition = answers.at(share), grouping.partition
    beyond = grouping.restrict(Measure(name, "", True, above=value[partition.group]))
    found = estimator.means(beyond, partition).pooled()
    limits = interval(share, found.se, found.df)
    lower, upper = map(answers.at, limits)
    slope = (upper - lower) / np.where(found.se > 0, limits[1] - limits[0], np.nan)
    errors = {key: getattr(found, key) * slope for key in ("se", "mc_error", "se_rubin")}
    return replace(found, estimate=value, **errors), lower, upper
