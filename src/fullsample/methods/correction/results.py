"""The rows of `estimates` and `contrasts`, for one variable under one scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.statistic import MEAN, Statistic
from fullsample.core.tables import Tables
from fullsample.methods.correction import derived
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.estimands import Breakdown, Estimand, estimands_of, only
from fullsample.methods.correction.estimate import Estimator, FixedPart
from fullsample.methods.correction.limits import limits_of
from fullsample.methods.correction.tables import CONTRASTS, ESTIMATES
from fullsample.methods.correction.totals import Participants
from fullsample.stats.groupings import Grouping
from fullsample.stats.intervals import difference_limits, interval
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Floats
from fullsample.stats.weights import dominance_by_group

FixedParts = Mapping[tuple[Statistic, int], FixedPart]
"""By statistic and place among the breakdowns."""


class RealSupport(NamedTuple):
    """By domain, the real participants behind a figure. Disclosure control counts on these."""

    participants: Floats
    events: Floats
    """Those with the trait, or with an amount above zero."""
    dominance: Floats
    """The two largest participants' share of an amount's weighted total."""
    effective: Floats
    """Kish's effective number of participants. It is in no table."""


def real_support(sample: InvitedSample, estimand: Estimand, cells: Grouping) -> RealSupport:
    observed = Participants.observed(sample, sample.weight * sample.listed)
    numerator, denominator = (z.fixed * sample.listed for z in observed.contributions(estimand))
    domain, domains = cells.index[sample.cell], len(cells)
    amount = sample.variables[estimand.variable].settings.kind == "amount"
    events = dominance = np.full(domains, np.nan)
    if amount or estimand.share:
        events = np.bincount(domain, numerator > 0, domains) * 1.0
    if amount and not estimand.share:
        dominance = dominance_by_group(numerator * sample.weight, domain, domains)
    weight = denominator * sample.weight
    total, squares = (np.bincount(domain, weight**power, domains) for power in (1, 2))
    effective = total**2 / np.where(squares > 0, squares, 1)
    return RealSupport(
        np.bincount(domain, denominator, domains) * 1.0, events, dominance, effective
    )


@dataclass(frozen=True, repr=False)
class WantedFigures:
    """Each of a variable's estimands in each of its breakdowns."""

    variable: CorrectedVariable
    estimands: list[Estimand]
    breakdowns: list[Breakdown]
    support: Mapping[tuple[Statistic, int], RealSupport]
    """By statistic and place in `breakdowns`."""

    @classmethod
    def of(
        cls, sample: InvitedSample, variable: CorrectedVariable, breakdowns: list[Breakdown]
    ) -> "WantedFigures":
        estimands = estimands_of(sample, variable)
        support = {
            (estimand.statistic, place): real_support(sample, each.restrict(estimand), each.cells)
            for estimand in estimands
            for place, each in enumerate(breakdowns)
        }
        return cls(variable, estimands, breakdowns, support)

    def restricted(self) -> list[Estimand]:
        return [each.restrict(plain) for each in self.breakdowns for plain in self.estimands]

    def domain_sizes(self) -> list[tuple[Domain, float]]:
        """Every domain, with the participants in it who answered."""
        first, sizes = self.estimands[0].statistic, list[tuple[Domain, float]]()
        for place, each in enumerate(self.breakdowns):
            sizes += zip(each.cells.domains, self.support[first, place].participants, strict=True)
        return sizes

    def fixed_parts(self, estimator: Estimator) -> FixedParts:
        found = {}
        for place, each in enumerate(self.breakdowns):
            parts = estimator.fixed_parts(list(map(each.restrict, self.estimands)), each.cells)
            for estimand, part in zip(self.estimands, parts, strict=True):
                found[estimand.statistic, place] = part
        return found


class _EstimateRows(NamedTuple):
    """One statistic in the domains of one breakdown."""

    statistic: Statistic
    domains: list[Domain]
    support: RealSupport
    pooled: Pooled
    lower: Floats
    upper: Floats

    def emptied(self) -> "_EstimateRows":
        """With no figure."""
        nothing = self.lower * np.nan
        pooled = Pooled(**dict.fromkeys(vars(self.pooled), nothing))
        return self._replace(pooled=pooled, lower=nothing, upper=nothing)

    def times(self, people: Floats) -> "_EstimateRows":
        """A total is the known population of each domain, times the mean over all its people."""
        names = "estimate", "se", "mc_error", "se_rubin"
        pooled = replace(self.pooled, **{n: getattr(self.pooled, n) * people for n in names})
        return self._replace(pooled=pooled, lower=self.lower * people, upper=self.upper * people)


def estimates_table(
    estimator: Estimator, wanted: WantedFigures, fixed: FixedParts, scenario: str
) -> Tables:
    blocks = [*_means(estimator, wanted, fixed), *_quantiles(estimator, wanted)]
    if not estimator.gives_groups(wanted.variable.name):
        blocks = [block.emptied() if block.domains[0].levels else block for block in blocks]
    domains = [domain for block in blocks for domain in block.domains]
    numbers = [
        vars(block.pooled) | {"lower": block.lower, "upper": block.upper} | block.support._asdict()
        for block in blocks
    ]
    columns = {
        "variable": [wanted.variable.name] * len(domains),
        "statistic": [block.statistic for block in blocks for _ in block.domains],
        "scenario": [scenario] * len(domains),
        "domain": domains,
        **{
            name: np.concatenate([each[name] for each in numbers])
            for name in numbers[0]
            if name != "effective"
        },
    }
    return ESTIMATES.from_columns(columns)


def _means(
    estimator: Estimator, wanted: WantedFigures, fixed: FixedParts
) -> Iterator[_EstimateRows]:
    """Each mean, followed by its total and its standardised form where those are asked for."""
    settings = wanted.variable.settings
    for plain in wanted.estimands:
        mean, of_everybody = plain.statistic, estimator.imputed_part(plain)
        for place, breakdown in enumerate(wanted.breakdowns):
            estimand, cells = breakdown.restrict(plain), breakdown.cells
            imputed = (
                of_everybody if estimand.key == plain.key else estimator.imputed_part(estimand)
            )
            figure, support = (
                estimator.finish(estimand, fixed[mean, place], imputed),
                wanted.support[mean, place],
            )

            rows = partial(_with_limits, estimator, cells.domains, support)
            yield rows(mean, estimand, figure)
            if settings.totals:
                whole = replace(estimand, whole_denominator=True)
                figure = estimator.figure(whole, cells) if breakdown.condition else figure
                people = np.bincount(cells.index, estimator.sample.grid.population) * 1.0
                yield rows(replace(mean, total=True), whole, figure).times(people)
            if settings.standardise and settings.standardise not in cells.domains[0].labels:
                standard = derived.standard_population(estimator.sample.grid, settings)
                figure = derived.standardised(estimator, estimand, cells, standard)
                yield rows(replace(mean, standardised=True), estimand, figure)


def _with_limits(
    estimator: Estimator,
    domains: list[Domain],
    support: RealSupport,
    statistic: Statistic,
    estimand: Estimand,
    figure: Pooled,
) -> _EstimateRows:
    limits = limits_of(estimator, estimand, figure, support.effective)
    return _EstimateRows(statistic, domains, support, figure, *limits)


def _quantiles(estimator: Estimator, wanted: WantedFigures) -> Iterator[_EstimateRows]:
    name, probabilities = wanted.variable.name, dict.fromkeys(wanted.variable.settings.quantiles)
    for place, breakdown in enumerate(wanted.breakdowns if probabilities else ()):
        answers = derived.AnswerDistribution(estimator, name, breakdown)
        people = wanted.support[MEAN, place].participants
        for p in probabilities:
            # A quantile is somebody's answer, so it rests on those beyond it, on the thinner side.
            support = RealSupport(people, np.floor(people * min(p, 1 - p)), people * np.nan, people)
            figures = derived.quantile(estimator, name, breakdown, answers, p)
            statistic = Statistic("quantile", probability=p)
            yield _EstimateRows(statistic, breakdown.cells.domains, support, *figures)


def contrasts_table(estimator: Estimator, wanted: WantedFigures, scenario: str) -> Tables:
    sample, settings = estimator.sample, wanted.variable.settings
    grid, rows = sample.grid, []
    for pair in settings.compare:
        sides = grid.select(pair.where), grid.select(pair.reference)
        names = {"domain": grid.domain(pair.where), "reference": grid.domain(pair.reference)}
        standards = {False: derived.unstandardised(grid)}
        if settings.standardise and settings.standardise not in {*pair.where, *pair.reference}:
            standards[True] = derived.standard_population(grid, settings)
        for plain in wanted.estimands:
            estimand = replace(plain, by_outcome=grid.needs_link([*pair.where, *pair.reference]))
            supports = np.array([real_support(sample, estimand, only(c)) for c in sides])[:, :, 0].T
            support = RealSupport(*supports)
            for standardised, standard in standards.items():
                statistic = replace(plain.statistic, standardised=standardised)
                found = derived.compared(estimator, estimand, sides, standard)
                limits = limits_of(estimator, estimand, found.figures, support.effective)
                for contrast, figures in _contrast_figures(found, *limits).items():
                    labels = {"statistic": statistic, "contrast": contrast, **names}
                    rows.append(labels | figures | _weaker_support(support, estimand))
    return CONTRASTS.from_rows(rows, variable=settings.variable, scenario=scenario)


def _contrast_figures(
    sides: derived.ComparedSides, lower: Floats, upper: Floats
) -> dict[str, dict[str, float]]:
    """The difference, and the ratio as the difference of the logs. Limits are recovered from the
    two sides' own; where one of those has no log, the ratio's are by the delta method."""
    figures, rho = sides.figures, sides.correlation
    plain = np.column_stack([figures.estimate, lower, upper])
    logs, found = np.log(np.where(plain > 0, plain, np.nan)), {}
    scales = {"difference": (plain, figures.se), "ratio": (logs, figures.se / np.exp(logs[:, 0]))}
    for (name, ((a, b), errors)), mc_error in zip(scales.items(), sides.mc_errors, strict=True):
        se = np.sqrt(np.maximum(errors @ errors - 2 * rho * errors.prod(), 0))
        ends = np.array([a[0] - b[0], *difference_limits(a, b, rho)])
        if name == "ratio":
            if np.isnan(ends[1:]).any() and not np.isnan(plain).any():
                ends[1:] = interval(ends[0], se, sides.df)
            ends = np.exp(np.minimum(ends, 700))
            se, mc_error = se * ends[0], mc_error * ends[0]
        found[name] = dict(zip(("estimate", "lower", "upper"), ends, strict=True))
        found[name] |= {"se": se, "df": sides.df, "mc_error": mc_error}
    return found


def _weaker_support(sides: RealSupport, estimand: Estimand) -> dict[str, Any]:
    """The smaller group; for a share, the rarest of the trait and its absence in either."""
    people, events, dominance, _ = sides
    rarest = (np.minimum(events, people - events) if estimand.share else events).min()
    return {
        "participants": int(people.min()),
        "events": None if np.isnan(rarest) else int(rarest),
        "dominance": dominance.max(),
    }
