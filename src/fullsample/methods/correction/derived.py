"""Statistics built on means: standardised figures, contrasts and quantiles."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fullsample.core.errors import SettingsError
from fullsample.core.labels import span
from fullsample.core.statistic import Statistic
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.closed_form import MeansCombined
from fullsample.methods.correction.estimands import Breakdown, Estimand, only, unnamed
from fullsample.methods.correction.estimate import Estimator
from fullsample.methods.correction.settings import Correct
from fullsample.readers.answers import known_label
from fullsample.stats.design import summing
from fullsample.stats.groupings import Grouping
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Pooled, pool
from fullsample.stats.types import Flags, Floats, Ints

# The 2013 European Standard Population (Eurostat), in five-year bands from 0-4 to 90 and over.
ESP_2013 = 100 * np.array(
    [50, 55, 55, 55, 60, 60, 65, 70, 70, 70, 70, 65, 60, 55, 50, 40, 25, 15, 10]
)


class StandardPopulation(NamedTuple):
    band: Ints
    """Each cell's band, such as its age group."""
    share: Floats
    """Each band's share of the standard population."""


def unstandardised(grid: Grid) -> StandardPopulation:
    """One band for everybody."""
    return StandardPopulation(np.zeros(len(grid), np.intp), np.ones(1))


def standard_population(grid: Grid, settings: Correct) -> StandardPopulation:
    assert settings.standardise is not None
    bands, given = grid[settings.standardise], settings.standard
    if given == "population":
        sizes = bands.totals(grid.population)
    elif given == "esp2013":
        sizes = np.array([european_standard(label) for label in bands.levels])
    else:
        named = {known_label(bands.name, key, bands.levels): size for key, size in given.items()}
        if lacking := [label for label in bands.levels if label not in named]:
            raise SettingsError(f"`standard` needs a weight for {bands.name} {', '.join(lacking)}.")
        sizes = np.array([named[label] for label in bands.levels])
    return StandardPopulation(bands.codes, sizes / sizes.sum())


def european_standard(label: str) -> float:
    """The people of an age band in `ESP_2013`, taken as evenly spread within each five years.

    A bare number is refused, since it is more often a band's code than one year of age.
    """
    by_year = np.repeat(ESP_2013 / 5, 5)
    ages = span(label)
    if ages is None or ages[0] >= len(by_year) or label.replace(".", "").isdigit():
        raise SettingsError(
            f"'{label}' is not an age band such as 20-24 or 75+. Give `standard` as weights."
        )
    return float(by_year[int(ages[0]) : int(min(ages[1] + 1, len(by_year)))].sum())


def _standardise(
    estimator: Estimator, estimand: Estimand, cells: Grouping, standard: StandardPopulation
) -> tuple[Floats, Floats, Floats]:
    """sum_b s_b R_b by domain and imputation, for band b with share s_b and mean R_b = Y_b / X_b.

    Also, by cell, the slope s_b / X_b and the intercept -s_b R_b / X_b that linearise it.
    """
    bands = len(standard.share)
    by_band = unnamed(cells.index * bands + standard.band, len(cells) * bands)
    found = estimator.means(estimand, by_band)
    values = standard.share @ found.values.reshape(len(cells), bands, -1)
    slope = standard.share[standard.band] / found.denominator.mean(axis=1)[by_band.index]
    return values, slope, -slope * found.values.mean(axis=1)[by_band.index]


def _bands_combined(cells: Grouping, standard: StandardPopulation) -> MeansCombined:
    bands, domains = len(standard.share), len(cells)
    member = summing(cells.index * bands + standard.band, domains * bands)
    shares = summing(
        np.repeat(np.arange(domains), bands), domains, np.tile(standard.share, domains)
    )
    return MeansCombined(member, shares)


def standardised(
    estimator: Estimator, estimand: Estimand, cells: Grouping, standard: StandardPopulation
) -> Pooled:
    """Directly standardised. A domain that lacks a band has no figure."""
    values, slope, intercept = _standardise(estimator, estimand, cells, standard)
    found, closed = estimator.linearised(values, estimand, slope, intercept, cells), None
    if estimator.fitted:
        linearisation = estimator.linearisation(
            estimand, _bands_combined(cells, standard), found.df
        )
        closed = linearisation.under(estimator.shifted(estimand))
    return estimator.reported(estimand, found.pooled(), closed)


class ComparedSides(NamedTuple):
    figures: Pooled
    """The group's mean, then the reference's."""
    correlation: float
    df: float
    mc_errors: Floats
    """Of their difference, and of the log of their ratio."""


def compared(
    estimator: Estimator,
    estimand: Estimand,
    sides: tuple[Flags, Flags],
    standard: StandardPopulation,
) -> ComparedSides:
    """The means a and b of two sets of cells, which may overlap or share clusters. Their
    correlation is (V(a) + V(b) - V(a - b)) / (2 sqrt(V(a) V(b)))."""
    values, lines = list[Floats](), list[Floats]()
    for cells in sides:
        value, *line = _standardise(estimator, estimand, only(cells), standard)
        values, lines = [*values, value[0]], [*lines, np.where(cells, line, 0)]
    (a, b), gap = values, lines[0] - lines[1]
    wanted = zip((a, b, a - b), (*lines, gap), (*sides, sides[0] | sides[1]), strict=True)
    found = [
        estimator.linearised(np.array([value, value]), estimand, line[0], line[1], only(cells))
        for value, line, cells in wanted
    ]
    df = np.array([each.df[0] for each in found])
    pooled = pool(np.array([a, b, a - b]), np.array([each.variances[0] for each in found]), df)
    variances, closed = pooled.se**2, None
    if estimator.fitted:
        member = [
            (standard.band == k) & cells for cells in sides for k in range(len(standard.share))
        ]
        weights = np.kron([[1, 0], [0, 1], [1, -1]], standard.share)
        means = MeansCombined(sparse.csr_array(np.array(member, float)), sparse.csr_array(weights))
        closed = estimator.linearisation(estimand, means, df).under(estimator.shifted(estimand))
        variances = closed.unshrunk
    pooled = estimator.reported(estimand, pooled, closed)
    product = 2 * np.sqrt(variances[0] * variances[1])
    correlation = (variances[0] + variances[1] - variances[2]) / product if product > 0 else 0.0
    figures = Pooled(**{name: column[:2] for name, column in vars(pooled).items()})
    mc_errors = np.array([pooled.mc_error[2], 0.0])
    if mc_errors[0] > 0 and (a * b > 0).all():
        mc_errors[1] = np.log(a / b).std(ddof=1) / np.sqrt(len(a))
    return ComparedSides(figures, float(np.clip(correlation, -1, 1)), pooled.df[2], mc_errors)


class AnswerDistribution:
    """One variable's weighted answers in each domain, over all the completed data sets together.

    They are sorted once, since every quantile reads the distribution three times.
    """

    def __init__(self, estimator: Estimator, name: str, breakdown: Breakdown) -> None:
        people, records = estimator.participants, estimator.non_participants
        sample, imputations = estimator.sample, people.weight.varying.shape[1]
        answer, counted = people.contributions(breakdown.restrict(Estimand(name)))
        values = [answer.fixed, answer.varying.ravel()]
        cells = [sample.cell, np.repeat(sample.cell[people.varying], imputations)]
        varying = people.weight.varying * counted.varying
        masses = [people.weight.fixed * counted.fixed * imputations, varying.ravel()]
        if records:
            profile, scenarios = records.profile, estimator.scenarios
            inside = [records.answers(n, scenarios[n]) == k for n, k in breakdown.condition]
            values.append(records.answers(name, scenarios[name]))
            cells.append(sample.non_participants.cell[profile])
            masses.append(sample.non_participants.weight[profile] * np.all(inside, axis=0))
        value, weight = np.concatenate(values), np.concatenate(masses)
        domain = breakdown.cells.index[np.concatenate(cells)].astype(np.int16)
        order = np.flatnonzero(weight)
        order = order[np.argsort(value[order])]
        order = order[np.argsort(domain[order], kind="stable")]
        self._values = np.append(value[order], np.nan)
        self._running = np.concatenate([[0], np.cumsum(weight[order])])
        self._edges = np.searchsorted(domain[order], np.arange(len(breakdown.cells) + 1))

    def at(self, share: Floats | float) -> Floats:
        """By domain: the least answer at or below which that share of the weight lies."""
        first, last = self._edges[:-1], self._edges[1:]
        low, high = self._running[first], self._running[last]
        wanted = low + (high - low) * (share - 1e-12)
        place = np.clip(np.searchsorted(self._running[1:], wanted), first, last - 1)
        return np.where((last > first) & ~np.isnan(wanted), self._values[place], np.nan)


def quantile(
    estimator: Estimator,
    name: str,
    breakdown: Breakdown,
    answers: AnswerDistribution,
    probability: float,
) -> tuple[Pooled, Floats, Floats]:
    """A quantile F^-1(p), with the limits F^-1(p -+ t se) of Woodruff (1952).

    se is that of the share beyond the quantile. The quantile's own is its limits' distance / 2t.
    """
    value, cells = answers.at(probability), breakdown.cells
    beyond = Estimand(
        name, Statistic("quantile", probability=probability), True, value[cells.index]
    )
    beyond = breakdown.restrict(beyond)
    if estimator.fitted:  # a copy, since this estimand's thresholds are for these domains alone
        estimator = replace(estimator, forms={beyond.key: estimator.form(beyond)})
    [fixed] = estimator.fixed_parts([beyond], cells)
    imputed = estimator.imputed_part(beyond)
    pooled = estimator.combine(fixed, imputed).pooled()
    closed = fixed.linearisation.under(estimator.shifted(beyond)) if fixed.linearisation else None
    found = replace(estimator.reported(beyond, pooled, closed), mc_error=pooled.mc_error)
    limits = interval(probability, found.se, found.df)
    lower, upper = map(answers.at, limits)
    slope = (upper - lower) / np.where(found.se > 0, limits[1] - limits[0], np.nan)
    errors = {key: getattr(found, key) * slope for key in ("se", "mc_error", "se_rubin")}
    return replace(found, estimate=value, **errors), lower, upper
