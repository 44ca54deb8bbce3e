"""The weights that an adjusted estimator gives each participant, as nearly as a reader could tell.

A reader who knows the groups' sizes and the population's counts can rake. A model-based estimator
goes a little further towards each cell's own count. So it is taken as the raked weights, moved
part of the way to the cells and varied by a few per cent, which makes it an equation of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from fullsample.core.margins import MarginTable, population_size
from fullsample.core.standard_tables import BENCHMARK_WEIGHT
from fullsample.core.sums import Weighting
from fullsample.stats.calibration_weights import Adjustment, calibrate
from fullsample.stats.factors import combinations, dense_ranks
from fullsample.stats.streams import stream
from fullsample.stats.types import Flags, Floats, Ints

_SWEEPS = 8
_HALF_WAY_AT = 10
"""A cell of this many participants is moved half of the way, on the log scale, to its count."""
_VARIATION = 0.05
_BANDS = 5
"""A number with more values than this is raked in as many bands of equal size."""


def adjusted_weights(
    weighting: Weighting,
    weight: Floats,
    people: pl.DataFrame,
    answered: Flags,
    population: pl.DataFrame | None,
    published: Sequence[MarginTable] = (),
) -> Floats:
    """By iterative proportional fitting (Deming and Stephan, 1940), for every row of `people`.

    A wave that has `published` margins is raked to those, whatever the estimator's own are.
    """
    if weighting.own_share < 1:
        *others, last = weighting.margins
        outcomes = set(last).difference(*others)
        full = replace(weighting, own_share=1)
        whole = adjusted_weights(full, weight, people, answered, population, published)
        plain = [table for table in published if outcomes.isdisjoint(table.columns)]
        first = replace(full, margins=tuple(others), model=None)
        first_margins = plain if any(table.whole for table in plain) else []
        before = adjusted_weights(first, weight, people, answered, population, first_margins)
        before = before * whole.sum() / (before.sum() or 1)
        return np.asarray(before + weighting.own_share * (whole - before))
    columns = list(dict.fromkeys(c for margin in weighting.margins for c in margin if c in people))
    if weighting.adjusted_to == "population" and population is not None:
        both = pl.concat([frame[columns].cast(pl.String) for frame in (people, population)])
        counts = population.get_column(BENCHMARK_WEIGHT, default=population["count"])
        wanted = np.r_[np.zeros(len(people)), counts.to_numpy()]
    else:  # With no population table, all that is left is the variation from cell to cell.
        both, wanted = people[columns], weight
    codes = {column: _codes(both[column]) for column in columns}
    rows = len(wanted)

    def groups(margin: tuple[str, ...] | list[str]) -> tuple[Ints, Floats]:
        group, first = combinations([codes[c] for c in margin if c in codes], rows)
        return group[: len(people)], np.bincount(group, wanted, len(first)) * 1.0

    def shortfall(group: Ints, target: Floats) -> Floats:
        held = np.bincount(group, weight * answered, len(target))
        scale = held.sum() / (target.sum() or 1)
        usable = held * target > 0
        return np.asarray(np.divide(target * scale, held, out=np.ones(len(held)), where=usable))

    margins = [groups(margin) for margin in weighting.margins]
    if weighting.adjusted_to == "population" and published:
        margins = [*(margins if population is not None else ()), *_levels(published, people)]
    gaps = np.array([people[c].cast(pl.Float64).to_numpy() - x for c, x in weighting.means]).T
    for _ in range(_SWEEPS):
        for group, target in margins:
            weight = weight * shortfall(group, target)[group]
        if gaps.size:
            weight = weight * _tilt(gaps, weight * answered)
    if weighting.adjusted_to == "population" and published and population is None:
        wanted = weight  # The cells' counts are no more than the raked weights' sums.
    if weighting.model:
        cell, target = groups(columns)
        size = np.bincount(cell, answered, len(target))
        variation = stream(0, weighting.model).uniform(-_VARIATION, _VARIATION, len(target))
        factor = shortfall(cell, target) ** (size / (size + _HALF_WAY_AT)) * (1 + variation)
        weight = weight * factor[cell]
    return weight


def _tilt(gaps: Floats, weight: Floats) -> Floats:
    """exp(x b), at which the weighted mean of each column of gaps from a target is zero."""
    gaps = np.nan_to_num(gaps)
    spread = gaps.std(axis=0)
    x = sparse.csr_array(np.column_stack([np.ones(len(gaps)), gaps / np.where(spread, spread, 1)]))
    totals = np.r_[weight.sum(), 0 * spread]
    return np.asarray(calibrate(weight[None], x, totals, Adjustment())[0])


def _levels(tables: Sequence[MarginTable], people: pl.DataFrame) -> Iterator[tuple[Ints, Floats]]:
    """Each person's group and each group's count. Those outside a `where` are the first group."""
    total = population_size(tables)
    for table in tables:
        rest = 0 if table.whole else max(total - table.people.sum(), 0)
        yield table.level_of(people) + 1, np.r_[rest, table.people]


def _codes(values: pl.Series) -> Ints:
    if values.dtype == pl.String or values.n_unique() <= _BANDS:
        return dense_ranks(values.cast(pl.String).fill_null(""))
    ranks = values.rank("min").fill_null(0).to_numpy()
    return np.asarray(np.ceil(ranks * _BANDS / len(values)), np.intp)
