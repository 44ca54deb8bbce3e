"""Simulated people are copies of participants, so a score is as sensitive as its estimate."""

from dataclasses import replace

import polars as pl

from fullsample.core.view import View
from fullsample.methods.correction import disclosure
from fullsample.validation.scoring import KEYS

_ESTIMATES = disclosure.RULES["estimates"]


def _with_real_people(scores: pl.DataFrame, view: View) -> pl.DataFrame:
    real = view.tables["estimates"].filter(scenario="weighted")
    support = real.select(*KEYS, "participants", "events", "dominance")
    assert _ESTIMATES.prepare is not None
    return _ESTIMATES.prepare(scores.join(support, KEYS, "left", maintain_order="left"), view)


RULES = {
    "validation": replace(
        _ESTIMATES,
        title="Bias, error and coverage on simulated waves shaped like this one",
        figures=(
            *("waves", "truth", "bias", "bias_mc_error", "bias_in_se", "bias_removed"),
            *("spread", "reported_se", "rmse", "coverage", "coverage_mc_error", "width"),
        ),
        counts=(),
        prepare=_with_real_people,
    )
}
