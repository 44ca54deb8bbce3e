"""A quantile and its limits are each one person's answer, so they leave only when rounded."""

import math

import numpy as np
import polars as pl

from fullsample.core.rounding import round_steps
from fullsample.core.sums import Sum
from fullsample.core.view import Row, View
from fullsample.disclosure.participants import RealPeople
from fullsample.stats.types import Floats

_KEYS = ["variable", "statistic", "domain"]


def rounded_quantiles(
    table: pl.DataFrame, own: pl.DataFrame, view: View, threshold: int
) -> pl.DataFrame:
    """A table of estimates, with its quantiles rounded until `threshold` people share each.

    `own` are its rows of quantiles that are participants' own answers; other rows of the same
    variable, statistic and domain are rounded alike. Adds `rounded_to`, and `[beyond]`: the fewest
    participants at or outside either limit, since a limit may be the largest answer of all.
    """
    people = RealPeople(view)
    asked = own.group_by(_KEYS).agg(
        pl.col("estimate").drop_nulls(), pl.min("lower"), pl.max("upper")
    )
    found = []
    for row in asked.iter_rows(named=True):
        total = Sum(row["variable"], view.glossary.domain(row["domain"]), consenters_only=True)
        answers = people.numbers(total.variable)[people.members(total)]
        found.append((*(row[key] for key in _KEYS), *_protect(answers, row, threshold)))
    schema = dict.fromkeys(_KEYS, pl.String) | {"rounded_to": pl.Float64, "[beyond]": pl.Int64}
    table = table.join(
        pl.DataFrame(found, schema, orient="row"), _KEYS, "left", maintain_order="left"
    )
    step = pl.col("rounded_to")
    rounded = {
        "estimate": (pl.col("estimate") / step).round() * step,
        "lower": (pl.col("lower") / step + 1e-9).floor() * step,
        "upper": (pl.col("upper") / step - 1e-9).ceil() * step,
        # The errors are multiples of the distance between the limits.
        **{name: pl.col(name).round_sig_figs(2) for name in ("se", "se_rubin", "mc_error")},
    }
    return table.with_columns(
        pl.when(step.is_null()).then(name).otherwise(value).alias(name)
        for name, value in rounded.items()
    )


def _protect(answers: Floats, row: Row, threshold: int) -> tuple[float | None, int]:
    if len(answers) < threshold or not row["estimate"]:
        return None, 0
    outside = [len(answers)]
    if row["lower"] is not None and row["upper"] is not None:
        outside = [(answers <= row["lower"]).sum(), (answers >= row["upper"]).sum()]
    return _step(answers, np.array(row["estimate"]), threshold), int(min(outside))


def _step(answers: Floats, quantiles: Floats, threshold: int) -> float:
    """The finest round step at which each quantile is the rounded answer of enough people."""
    finest = math.floor(math.log10(np.abs(quantiles).max() or np.abs(answers).max() or 1)) - 2
    return next(
        step
        for step in round_steps(finest)
        if (np.round(answers / step) == np.round(quantiles / step)[:, None]).sum(axis=1).min()
        >= threshold
    )
