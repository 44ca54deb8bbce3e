"""What may be released about a linkage."""

from collections.abc import Callable

import polars as pl

from fullsample.core.rules import Rule
from fullsample.core.view import View


def _steps(flow: pl.DataFrame, view: View) -> pl.DataFrame:
    """A stage is tested with the one before it, since their difference is a count too. A stage
    that lost nobody shares the fate of the last that did."""
    lost = pl.when(pl.col("lost") > 0).then("lost").forward_fill()
    count = pl.col("count")
    return flow.with_columns(before=count + lost.fill_null(0), kept=pl.when(lost > 0).then(count))


def _rates(digits: int) -> Callable[[pl.DataFrame, View], pl.DataFrame]:
    """A long rate would give away the counts that were rounded. That everybody was linked tells
    nothing about anybody."""
    some = pl.when(pl.col("linked") < pl.col("respondents")).then("linked")
    return lambda table, view: table.with_columns(pl.col(pl.Float64).round(digits), some=some)


def _parts(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Rows that add up to the respondents, and so are withheld together."""
    return table.filter(pl.col("respondents") > 0).with_columns(whole=True)


def _statuses(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """The few who gave too little to be found go in with the other unlinked."""
    status = pl.col("status").replace("too_few_identifiers", "unlinked")
    return _parts(table.group_by(status, maintain_order=True).agg(pl.sum("respondents")), view)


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
        prepare=_rates(3),
    ),
    "link_statuses": Rule(
        "Respondents by the status of their link",
        labels=("status",),
        counts=("respondents",),
        together=("whole",),
        prepare=_statuses,
    ),
    "link_probabilities": Rule(
        "Respondents by the probability of their best candidate",
        labels=("probability",),
        counts=("respondents",),
        together=("whole",),
        prepare=_parts,
    ),
    "link_rates": Rule(
        "Link rates by group",
        labels=("variable", "level"),
        figures=("rate", "standardised_difference"),
        counts=("respondents",),
        people="respondents",
        events="some",
        parts_of=("variable",),
        reliability=False,
        prepare=_rates(2),
    ),
    "link_model": Rule(
        "The linkage model's weights",
        labels=("field", "level"),
        figures=("m", "u", "weight"),
        people="respondents",
        prepare=lambda table, view: table.with_columns(pl.col(pl.Float64).round_sig_figs(2)),
    ),
}
