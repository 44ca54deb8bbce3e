"""The columns of this method's tables. Each starts with `variable`."""

from collections.abc import Iterable

import polars as pl

from fullsample.core import frames

Row = frames.Row


def _columns(text: str = "", figures: str = "", counts: str = "") -> dict[str, type]:
    kinds = ((f"variable {text}", str), (figures, float), (counts, int))
    return {name: kind for names, kind in kinds for name in names.split()}


SCHEMAS = {
    "item_nonresponse": _columns(
        "estimator domain kind", "estimate se lower upper dominance", "df asked answered events"
    ),
    "item_tests": _columns(
        "domain estimator model", "difference se statistic p paper_statistic", "answered events"
    ),
    "item_differences": _columns("estimator domain reference", "estimate se lower upper"),
    "item_models": _columns("model column centred_at", "coefficient se"),
    "item_steps": _columns("model action term", "statistic p", "step columns df"),
    "item_comparison": _columns(
        "covariate level statistic remark",
        "among_answered among_skipped odds_ratio se_log lower upper "
        "weighted_answered weighted_skipped",
        "answered skipped",
    ),
    "item_weights": _columns(
        figures="share_answering weighted_share_answering weight_ratio kish_before kish_after "
        "largest_share propensity_min_all propensity_p1_all propensity_p5_all propensity_p50_all "
        "propensity_min_answered propensity_p1_answered propensity_p5_answered "
        "propensity_p50_answered",
        counts="answered skipped",
    ),
    "item_balance": _columns("covariate level", "before after", "answered skipped"),
    "item_overlap": _columns("band", "among_answered among_skipped", "answered skipped"),
}


def frame(table: str, variable: str, rows: Iterable[Row]) -> pl.DataFrame:
    return frames.frame([{"variable": variable} | row for row in rows], SCHEMAS[table])
