"""The rows of `estimates` and `contrasts`, for one variable under one scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.statistic import MEAN, Statistic
from fullsample.core.tables import Tables
from fullsample.methods.correction import derived
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.estimands import Breakdown, Estimand, estimands_of, only
from fullsample.methods.correction.estimate import Estimator, FixedPart
from fullsample.methods.correction.tables import CONTRASTS, ESTIMATES
from fullsample.methods.correction.totals import Participants
from fullsample.stats.groupings import Grouping
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Flags, Floats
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
    return RealSupport(np.bincount(domain, denominator, domains) * 1.0, events, dominance)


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


def estimates_table(
    estimator: Estimator, wanted: WantedFigures, fixed: FixedParts, scenario: str
) -> Tables:
    blocks = [*_means(estimator, wanted, fixed), *_quantiles(estimator, wanted)]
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
        **{name: np.concatenate([each[name] for each in numbers]) for name in numbers[0]},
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
            imputed = estimator.imputed_part(estimand) if breakdown.condition else of_everybody
            found = {mean: estimator.combine(fixed[mean, place], imputed)}
            if settings.totals:
                total = replace(mean, total=True)
                found[total] = derived.population_totals(estimator, estimand, cells)
            if settings.standardise and settings.standardise not in cells.domains[0].labels:
                standard = derived.standard_population(estimator.sample.grid, settings)
                standardised = replace(mean, standardised=True)
                found[standardised] = derived.standardised(estimator, estimand, cells, standard)
            for statistic, estimates in found.items():
                pooled, share = estimates.pooled(), plain.share and not statistic.total
                limits = interval(pooled.estimate, pooled.se, pooled.df, share)
                support = wanted.support[mean, place]
                yield _EstimateRows(statistic, cells.domains, support, pooled, *limits)


def _quantiles(estimator: Estimator, wanted: WantedFigures) -> Iterator[_EstimateRows]:
    name, probabilities = wanted.variable.name, dict.fromkeys(wanted.variable.settings.quantiles)
    for place, breakdown in enumerate(wanted.breakdowns if probabilities else ()):
        answers = derived.AnswerDistribution(estimator, name, breakdown)
        people = wanted.support[MEAN, place].participants
        for p in probabilities:
            # A quantile is somebody's answer, so it rests on those beyond it, on the thinner side.
            support = RealSupport(people, np.floor(people * min(p, 1 - p)), people * np.nan)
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
            support = _weaker_support(sample, estimand, sides)
            for standardised, standard in standards.items():
                statistic = replace(plain.statistic, standardised=standardised)
                found = derived.contrasts(estimator, estimand, *sides, standard)
                for contrast, estimates in found.items():
                    figures = _contrast_figures(estimates.pooled(), logged=contrast == "ratio")
                    labels = {"statistic": statistic, "contrast": contrast, **names}
                    rows.append(labels | figures | support)
    return CONTRASTS.from_rows(rows, variable=settings.variable, scenario=scenario)


def _contrast_figures(pooled: Pooled, *, logged: bool) -> dict[str, float]:
    """A ratio was pooled as its log. Its errors come back by the delta method."""
    figures = np.array([pooled.estimate, *interval(pooled.estimate, pooled.se, pooled.df)])[:, 0]
    estimate, lower, upper = np.exp(figures) if logged else figures
    scale = estimate if logged else 1
    return {
        "estimate": estimate,
        "se": pooled.se[0] * scale,
        "lower": lower,
        "upper": upper,
        "df": pooled.df[0],
        "mc_error": pooled.mc_error[0] * scale,
    }


def _weaker_support(
    sample: InvitedSample, estimand: Estimand, sides: tuple[Flags, Flags]
) -> dict[str, Any]:
    """The smaller group; for a share, the rarest of the trait and its absence in either."""
    supports = [real_support(sample, estimand, only(cells)) for cells in sides]
    people, events, dominance = np.array(supports)[:, :, 0].T
    rarest = (np.minimum(events, people - events) if estimand.share else events).min()
    return {
        "participants": int(people.min()),
        "events": None if np.isnan(rarest) else int(rarest),
        "dominance": dominance.max(),
    }
