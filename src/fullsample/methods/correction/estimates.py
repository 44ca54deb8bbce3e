"""The `estimates` table for one variable under one scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from fullsample.core.labels import domain_name
from fullsample.methods.correction import derived
from fullsample.methods.correction.estimator import Estimator, Seen
from fullsample.methods.correction.measures import Grouping, Measure, measures
from fullsample.methods.correction.participants import observed
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Floats

FIGURES = ("estimate", "se", "lower", "upper", "df", "fmi", "mc_error", "se_rubin")
COUNTS = ("participants", "events")
OWN = ("variable", "statistic", "scenario", "domain", *FIGURES, *COUNTS, "dominance")


class Support(NamedTuple):
    """By domain, the real participants behind a figure. Disclosure control counts on these."""

    participants: Floats
    events: Floats
    """Those with the trait, or with an amount above zero."""
    dominance: Floats
    """The two largest participants' share of an amount's weighted total."""


@dataclass(frozen=True, repr=False)
class Questions:
    """What is asked of one variable. Keys are a statistic and a place in `groupings`."""

    variable: Variable
    measures: list[Measure]
    groupings: list[Grouping]
    support: Mapping[tuple[str, int], Support]

    @classmethod
    def of(cls, sample: Sample, variable: Variable, groupings: list[Grouping]) -> "Questions":
        asked = measures(sample, variable)
        support = {
            (measure.statistic, place): support_of(sample, variable, measure, grouping)
            for measure in asked
            for place, grouping in enumerate(groupings)
        }
        return cls(variable, asked, groupings, support)

    def seen(self, estimator: Estimator) -> dict[tuple[str, int], Seen]:
        found = {}
        for place, grouping in enumerate(self.groupings):
            domains = estimator.domains(grouping.partition)
            for measure in self.measures:
                found[measure.statistic, place] = estimator.seen(
                    grouping.restrict(measure), domains
                )
        return found


def support_of(sample: Sample, variable: Variable, measure: Measure, grouping: Grouping) -> Support:
    people = observed(sample, sample.weight * sample.listed)
    top, base = (rows.fixed * sample.listed for rows in people.values(grouping.restrict(measure)))
    domain, domains = grouping.partition.group[sample.cell], len(grouping.labels)
    unknown, amount = np.full(domains, np.nan), variable.settings.kind == "amount"
    events = np.bincount(domain, top > 0, domains) if amount or measure.share else unknown
    dominance = unknown
    if amount and not measure.share:
        parts, first, second = top * sample.weight, np.zeros(domains), np.zeros(domains)
        np.maximum.at(first, domain, parts)
        largest = parts == first[domain]
        np.maximum.at(second, domain, parts * ~largest)
        second = np.where(np.bincount(domain, largest, domains) > 1, first, second)
        total = np.bincount(domain, parts, domains)
        dominance = (first + second) / np.where(total > 0, total, np.nan)
    return Support(np.bincount(domain, base, domains) * 1.0, events * 1.0, dominance)


class _Block(NamedTuple):
    statistic: str
    grouping: Grouping
    support: Support
    pooled: Pooled
    lower: Floats
    upper: Floats


def _block(
    statistic: str, grouping: Grouping, support: Support, pooled: Pooled, share: bool
) -> _Block:
    limits = interval(pooled.estimate, pooled.se, pooled.df, share)
    return _Block(statistic, grouping, support, pooled, *limits)


def _blocks(
    estimator: Estimator, questions: Questions, seen: Mapping[tuple[str, int], Seen]
) -> Iterator[_Block]:
    variable, settings = questions.variable, questions.variable.settings
    for plain in questions.measures:
        name, everybody = plain.statistic, estimator.unseen(plain)
        for place, grouping in enumerate(questions.groupings):
            measure, partition = grouping.restrict(plain), grouping.partition
            unseen = estimator.unseen(measure) if grouping.condition else everybody
            support = questions.support[name, place]
            found = estimator.combine(seen[name, place], unseen)
            yield _block(name, grouping, support, found.pooled(), plain.share)
            if settings.totals:
                total = "total" if name == "mean" else f"total_{name.removeprefix('share_')}"
                found = derived.totals(estimator, measure, partition)
                yield _block(total, grouping, support, found.pooled(), False)
            if settings.standardise and settings.standardise not in grouping.labels[0]:
                standard = derived.standard(estimator.people.sample.grid, settings)
                found = derived.standardised(estimator, measure, partition, standard)
                yield _block(f"standardised_{name}", grouping, support, found.pooled(), plain.share)
    for place, grouping in enumerate(questions.groupings if settings.quantiles else ()):
        answers = derived.Distribution(estimator, variable.name, grouping)
        for share in dict.fromkeys(settings.quantiles):
            support = questions.support["mean", place]
            # A quantile is somebody's answer, so it rests on those beyond it, on the thinner side.
            beyond = np.floor(support.participants * min(share, 1 - share))
            support = support._replace(events=beyond, dominance=beyond * np.nan)
            figures = derived.quantile(estimator, variable.name, grouping, answers, share)
            yield _Block(f"quantile_{share:.15g}", grouping, support, *figures)


def estimates_table(
    estimator: Estimator, questions: Questions, seen: Mapping[tuple[str, int], Seen], scenario: str
) -> pl.DataFrame:
    blocks = list(_blocks(estimator, questions, seen))
    places = [labels for block in blocks for labels in block.grouping.labels]
    numbers = [
        vars(block.pooled) | {"lower": block.lower, "upper": block.upper} | block.support._asdict()
        for block in blocks
    ]
    text: dict[str, list[str | None]] = {
        "variable": [questions.variable.name] * len(places),
        "statistic": [block.statistic for block in blocks for _ in block.grouping.labels],
        "scenario": [scenario] * len(places),
        "domain": [domain_name(labels) for labels in places],
    }
    for column in dict.fromkeys(column for labels in places for column in labels):
        text[f"by_{column}" if column in OWN else column] = [each.get(column) for each in places]
    columns = [pl.Series(name, values, pl.String) for name, values in text.items()]
    for name in OWN[4:]:
        values = pl.Series(
            name, np.concatenate([each[name] for each in numbers]) * 1.0, nan_to_null=True
        )
        columns.append(values.cast(pl.Int64) if name in COUNTS else values)
    return pl.DataFrame(columns)
