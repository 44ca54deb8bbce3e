"""Compare many waves' estimates with the truth."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.simulation import Universe
from fullsample.stats.types import Floats, Ints

KEYS = ("variable", "statistic", "domain")
TRUTH = {**dict.fromkeys(KEYS, pl.String), "truth": pl.Float64}
NOTABLE = 0.5
"""A bias of this many standard errors is worth removing."""


def domains(universe: Universe, by: Sequence[Sequence[str]]) -> Iterator[tuple[Ints, list[str]]]:
    """For the whole population, then each grouping: each person's domain, and their names."""
    for columns in dict.fromkeys([(), *map(tuple, by)]):
        group = universe.groups(columns)
        first = np.unique(group, return_index=True)[1]
        labels = ({c: str(universe.people[c][int(row)]) for c in columns} for row in first)
        yield group, [Domain.of(each).name for each in labels]


def true_means(
    universe: Universe, variable: str, values: dict[str, Floats], by: Sequence[Sequence[str]]
) -> pl.DataFrame:
    """By statistic and domain, the population's mean of that statistic's values."""
    rows = []
    for group, names in domains(universe, by):
        people = np.bincount(group, universe.size)
        for statistic, value in values.items():
            means = np.bincount(group, value * universe.size) / people
            rows += [(variable, statistic, *pair) for pair in zip(names, means, strict=True)]
    return pl.DataFrame(rows, schema=TRUTH, orient="row")


def score(estimates: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """One row for each figure and scenario, from the stacked `estimates` of many waves.

    `bias_in_se` is the bias over the estimates' true standard error, which is their spread across
    waves. `bias_removed` is the part of the survey-weighted bias that is gone, where that bias is
    notable. An estimate without an interval counts as one that missed.
    """
    difference = pl.col("estimate") - pl.col("truth")
    exact = difference.abs() <= 1e-7 * pl.col("truth").abs()  # as a margin that was raked to is
    error = pl.when(exact).then(0.0).otherwise(difference)
    covered = exact | pl.col("truth").is_between("lower", "upper").fill_null(False)
    waves, spread, coverage = pl.col("waves"), pl.col("spread"), pl.col("coverage")
    scores = (
        estimates.select(*KEYS, "scenario", "estimate", "se", "lower", "upper")
        .drop_nulls("estimate")
        .join(truth, on=KEYS, maintain_order="left")
        .group_by(*KEYS, "scenario", maintain_order=True)
        .agg(
            pl.len().cast(pl.Int64).alias("waves"),
            pl.col("truth").first(),
            bias=error.mean(),
            spread=error.std(),
            reported_se=(pl.col("se") ** 2).mean().sqrt(),
            rmse=(error**2).mean().sqrt(),
            coverage=covered.mean(),
            width=(pl.col("upper") - pl.col("lower")).mean(),
        )
        .with_columns(
            bias_in_se=pl.when(spread > 0).then(pl.col("bias") / spread),
            bias_mc_error=spread / waves.sqrt(),
            coverage_mc_error=(coverage * (1 - coverage) / waves).sqrt(),
        )
    )
    weighted = (pl.col("scenario") == "weighted") & (pl.col("bias_in_se").abs() > NOTABLE)
    before = pl.col("bias").filter(weighted).first().over(KEYS).abs()
    return scores.with_columns(bias_removed=1 - pl.col("bias").abs() / before)
