"""The `trend` and `changes` tables, from each wave's estimates."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from fullsample.core.labels import fold
from fullsample.core.tables import Tables
from fullsample.core.text import listed
from fullsample.core.view import CAUTION, MARKER, Row
from fullsample.report.formats import known
from fullsample.stats.intervals import interval
from fullsample.trends.definitions import Definitions, differences
from fullsample.trends.series import Point

KEYS = ("variable", "statistic", "scenario", "domain")
_FIGURES = dict.fromkeys(("estimate", "se", "lower", "upper"), pl.Float64)
_TREND = {
    **dict.fromkeys((*KEYS, "wave"), pl.String),
    "version": pl.Int64,
    "period": pl.Float64,
    **_FIGURES,
    **dict.fromkeys(("break", MARKER), pl.String),
}
_CHANGES = {
    **dict.fromkeys((*KEYS, "from", "to"), pl.String),
    **_FIGURES,
    MARKER: pl.String,
}


def trend_tables(points: Sequence[Point], estimates: Sequence[pl.DataFrame]) -> Tables:
    """Given cleared estimates, the tables hold nothing that those do not already give away.

    `trend` has a row for each figure and wave; `break` says what changed since the wave before.
    `changes` goes from each wave to the next, and from end to end, but never across a break.
    """
    trend, changes = [], []
    for rows in _lines(points, estimates):
        runs: list[list[Row]] = []
        for row in rows:
            if not runs or row["break"]:
                runs.append([])
            if known(row["estimate"]):
                runs[-1].append(row)
        for run in runs:
            pairs = [*pairwise(run), *([(run[0], run[-1])] if len(run) > 2 else [])]
            changes += [_step(*pair) for pair in pairs]
        trend += rows
    return {"trend": _frame(trend, _TREND), "changes": _frame(changes, _CHANGES)}


def _lines(points: Sequence[Point], estimates: Sequence[pl.DataFrame]) -> list[list[Row]]:
    """Each figure's rows in time order, under its first spelling."""
    lines: dict[tuple[str, ...], list[dict[str, Any]]] = defaultdict(list)
    for point, table in zip(points, estimates, strict=True):
        definitions = Definitions(point)
        place = {"wave": point.version.wave, "version": point.version.version}
        for row in table.iter_rows(named=True):
            line = lines[
                row["variable"], fold(row["statistic"]), row["scenario"], fold(row["domain"])
            ]
            aspects = definitions.of(row["variable"], row["statistic"], row["scenario"])
            changed = differences(line[-1]["aspects"], aspects) if line else []
            own = {key: row.get(key) for key in (*_FIGURES, "df", MARKER)}
            own |= {key: (line[0] if line else row)[key] for key in KEYS}
            own |= {"period": point.period, "aspects": aspects, "break": listed(changed) or None}
            line.append(place | own)
    return [list(line) for line in lines.values()]


def _step(before: Row, after: Row) -> Row:
    marker = CAUTION if CAUTION in (before[MARKER], after[MARKER]) else None
    ends = {"from": before["wave"], "to": after["wave"], MARKER: marker}
    return {key: after[key] for key in KEYS} | ends | change(before, after)


def change(before: Row, after: Row) -> dict[str, float]:
    """The later estimate less the earlier, for waves that are independent samples.

    se^2 = se_1^2 + se_2^2, and df = se^4 / (se_1^4 / df_1 + se_2^4 / df_2) (Satterthwaite, 1946).
    """
    errors, df = (np.array([before[key], after[key]], float) for key in ("se", "df"))
    estimate, se = after["estimate"] - before["estimate"], float(np.hypot(*errors))
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = se**4 / (errors**4 / np.where(np.isnan(df), np.inf, df)).sum()
    lower, upper = interval(estimate, se, pooled if se else np.inf)
    return {"estimate": estimate, "se": se, "lower": float(lower), "upper": float(upper)}


def _frame(rows: list[Row], schema: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({key: [row[key] for row in rows] for key in schema}, schema).fill_nan(None)
