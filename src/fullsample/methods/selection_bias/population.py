"""What is known of the population: from people, counts, a benchmark survey or published means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fullsample.core.errors import Faults, InputError
from fullsample.core.labels import find, fold, in_order
from fullsample.core.study import Study, weights
from fullsample.methods.selection_bias.coding import Coding, levels, match_levels
from fullsample.methods.selection_bias.moments import Moments
from fullsample.methods.selection_bias.settings import Published, SelectionBias, Truth
from fullsample.stats.types import Floats
from fullsample.stats.weights import kish

ENDLESS = 1e15
"""Stands for the size of a population of which the sample is a negligible share."""
MOST_DOMAINS = 500


@dataclass(frozen=True, repr=False)
class Population:
    """The whole population of one domain, participants included."""

    levels: Mapping[str, str]
    moments: Moments
    means_only: bool = False
    benchmark_size: float = np.inf
    truth: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)
    """The true mean and standard deviation, by variable."""
    frame: tuple[Floats, Floats] | None = None
    """Rows of auxiliaries and their counts, where the R-indicator needs them."""


def populations(
    study: Study, section: SelectionBias, survey: pl.DataFrame, coding: Coding
) -> list[Population]:
    """The whole population, then each subgroup."""
    if section.published:
        found = [_published(section, section.published, survey, coding)]
    else:
        found = _from_rows(study, section, survey, coding)
    if isinstance(section.truth, Truth):
        stated = {section.variable[0]: (section.truth.mean, section.truth.sd)}
        found[0] = replace(found[0], truth=stated)
    return found


def _from_rows(
    study: Study, section: SelectionBias, survey: pl.DataFrame, coding: Coding
) -> list[Population]:
    benchmark = study.wave.population.weight if study.wave.population else None
    weight = study.population_count or benchmark
    known = section.variable if section.truth is True else ()
    shared = list(dict.fromkeys(section.columns + section.grouping))
    rows = _complete(study.population, [*shared, *known], weight)
    match_levels(
        survey, {column: levels(rows.get_column(column), "Population") for column in shared}
    )
    people = 1.0
    if benchmark:
        people = (section.population_size or ENDLESS) / weights(rows, weight).sum()

    def describe(labels: Mapping[str, str], part: pl.DataFrame) -> Population:
        z, count = coding.matrix(part), weights(part, weight)
        size = max(count.sum() * people, 1) if benchmark else count.sum()
        truth = {name: Moments.of(weights(part, name)[:, None], count, size) for name in known}
        return Population(
            labels,
            Moments.of(z, count, size),
            benchmark_size=kish(count) if benchmark else np.inf,
            truth={name: (each.mean[0], each.sd[0]) for name, each in truth.items()},
            frame=(z, count) if section.r_indicator else None,
        )

    found = [describe({}, rows)]
    for by in dict.fromkeys(filter(None, section.by)):
        order = [in_order(rows.get_column(column).unique()) for column in by]
        parts = rows.partition_by(by, as_dict=True)
        if len(found) + len(parts) > MOST_DOMAINS + 1:
            raise InputError(f"`by` makes over {MOST_DOMAINS} subgroups. Use coarser groups.")
        for key in sorted(parts, key=lambda key: list(map(list.index, order, key))):
            found.append(describe(dict(zip(by, key, strict=True)), parts[key]))
    return found


def _complete(population: pl.DataFrame, columns: list[str], weight: str | None) -> pl.DataFrame:
    """The rows that stand for somebody, sorted so that sums do not depend on the file's order."""
    rows = population.filter(population.get_column(weight) > 0) if weight else population
    if rows.is_empty():
        raise InputError("The population holds nobody. Check its file and its counts.")
    used = [rows.get_column(name) for name in dict.fromkeys(filter(None, [*columns, weight]))]
    faults = Faults()
    for column in filter(pl.Series.has_nulls, used):
        faults.add(
            f"Population column '{column.name}' has missing values, so its mean is not known. Fill "
            "them in, give them a category in both sources, or leave the column out."
        )
    faults.raise_any()
    return in_one_order(pl.DataFrame(used))


def in_one_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(rows.columns)


def _published(
    section: SelectionBias, published: Published, survey: pl.DataFrame, coding: Coding
) -> Population:
    means: dict[tuple[str, str | None], float] = {}
    stated: dict[str, list[str] | None] = {}
    for column in section.columns:
        given = published.means[column]
        if isinstance(given, dict):
            ours = levels(survey.get_column(column), "Survey") or []
            shares = {find(label, ours) or label: share for label, share in given.items() if share}
            means |= {(column, k): share / sum(shares.values()) for k, share in shares.items()}
            stated[column] = list(shares)
        else:
            means[column, None], stated[column] = given, None
    match_levels(survey, stated)
    mean = np.array([means[term] for term in coding.terms])
    covariance = _covariance(published.covariances, coding.names)
    moments = Moments(section.population_size or ENDLESS, mean, covariance)
    return Population({}, moments, means_only=not published.covariances)


def _covariance(given: Mapping[str, Mapping[str, float]], names: list[str]) -> Floats:
    if not given:
        return np.zeros((len(names), len(names)))
    pairs = {(fold(a), fold(b)): value for a, row in given.items() for b, value in row.items()}
    pairs = {(b, a): value for (a, b), value in pairs.items()} | pairs
    keys = list(map(fold, names))
    matrix = np.array([[pairs.get((a, b), np.nan) for b in keys] for a in keys])
    if len(absent := np.argwhere(np.isnan(matrix))):
        first, second = (names[place] for place in absent[0])
        raise InputError(f"published.covariances lacks '{first}' with '{second}'. Give every pair.")
    if not (np.allclose(matrix, matrix.T) and Moments(ENDLESS, matrix[0], matrix).possible()):
        raise InputError("No population can have published.covariances. Check the figures.")
    return matrix
