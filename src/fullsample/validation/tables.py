"""The table of scores. Simulated people are copies of participants, so a score is as sensitive as
the estimate that it is about, and is released under the same rules."""

import polars as pl

from fullsample.core import roles
from fullsample.core.table_spec import TableSpec
from fullsample.core.view import View
from fullsample.methods.correction.tables import (
    BORROWED_SUPPORT,
    BY_STATISTIC,
    ESTIMATES,
    figures,
    labels,
)
from fullsample.validation.scoring import KEYS


def _with_real_people(scores: pl.DataFrame, view: View) -> pl.DataFrame:
    real = view.tables[ESTIMATES.name].filter(scenario="weighted")
    support = real.select(*KEYS, "participants", "events", "dominance")
    assert ESTIMATES.prepare is not None
    return ESTIMATES.prepare(scores.join(support, KEYS, "left", maintain_order="left"), view)


VALIDATION = TableSpec(
    "validation",
    "Bias, error and coverage on simulated waves shaped like this one",
    {
        **labels(*KEYS, "scenario"),
        "waves": roles.figure(dtype=int),
        **figures("truth", "bias", "spread", "reported_se", "rmse", "coverage", "width"),
        **figures("bias_in_se", "bias_mc_error", "coverage_mc_error", "bias_removed"),
        **BORROWED_SUPPORT,
        "participants": roles.denominator(released=False, stored=False),
    },
    margins=BY_STATISTIC,
    prepare=_with_real_people,
)
