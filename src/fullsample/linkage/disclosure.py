"""What may be released about a linkage."""

import polars as pl

from fullsample.release.rules import Rule
from fullsample.report.view import View


def _steps(flow: pl.DataFrame, view: View) -> pl.DataFrame:
    """A stage is tested with the one before it, since their difference is a count too."""
    count, lost = pl.col("count"), pl.col("lost")
    return flow.with_columns(before=count + lost.fill_null(0), kept=pl.when(lost > 0).then(count))


def _unless_all(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """That everybody was linked tells nothing about anybody."""
    return table.with_columns(some=pl.when(pl.col("linked") < pl.col("respondents")).then("linked"))


RULES = {
    "link_flow": Rule(
        "People at each stage, from sampled to analysed",
        labels=("stage",),
        counts=("count",),
        people="before",
        events="kept",
        reliability=False,
        prepare=_steps,
    ),
    "link_quality": Rule(
        "Links made, and the false and missed links expected",
        labels=(),
        figures=("link_rate", "expected_precision", "expected_recall"),
        counts=("respondents", "linked"),
        people="respondents",
        events="some",
        reliability=False,
        prepare=_unless_all,
    ),
    "link_statuses": Rule(
        "Respondents by the status of their link", labels=("status",), counts=("respondents",)
    ),
    "link_probabilities": Rule(
        "Respondents by the probability of their best candidate",
        labels=("probability",),
        counts=("respondents",),
    ),
    "link_rates": Rule(
        "Link rates by group",
        labels=("variable", "level"),
        figures=("rate", "standardised_difference"),
        counts=("respondents",),
        people="respondents",
        events="some",
        together=("variable",),
        reliability=False,
        prepare=_unless_all,
    ),
    "link_model": Rule(
        "The linkage model's weights",
        labels=("field", "level"),
        figures=("m", "u", "weight"),
        people="respondents",
    ),
}
