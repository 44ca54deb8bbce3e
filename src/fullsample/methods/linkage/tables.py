"""The linkage's tables, and what may be released of them."""

from collections.abc import Callable

import polars as pl

from fullsample.core import roles
from fullsample.core.table_spec import TableSpec
from fullsample.core.view import View
from fullsample.report.formats import percent, places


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


FLOW = TableSpec(
    "link_flow",
    "People at each stage, from sampled to analysed",
    {
        "stage": roles.label(),
        "count": roles.count(),
        "lost": roles.internal(int),
        "before": roles.denominator(released=False, stored=False),
        "kept": roles.numerator(stored=False),
    },
    reliability=False,
    prepare=_steps,
)
QUALITY = TableSpec(
    "link_quality",
    "Links made, and the false and missed links expected",
    {
        "respondents": roles.denominator(),
        "linked": roles.count(),
        "link_rate": roles.figure(),
        **dict.fromkeys(("expected_false", "expected_missed"), roles.internal()),
        **dict.fromkeys(("expected_precision", "expected_recall"), roles.figure()),
        **dict.fromkeys(("conflicts", "exact", "by_reviewer"), roles.internal(int)),
        "some": roles.numerator(stored=False),
    },
    reliability=False,
    prepare=_rates(3),
)
STATUSES = TableSpec(
    "link_statuses",
    "Respondents by the status of their link",
    {"status": roles.label(), "respondents": roles.count()},
    together=("whole",),
    prepare=_statuses,
)
PROBABILITIES = TableSpec(
    "link_probabilities",
    "Respondents by the probability of their best candidate",
    {"probability": roles.label(), "respondents": roles.count()},
    together=("whole",),
    prepare=_parts,
)
RATES = TableSpec(
    "link_rates",
    "Link rates by group",
    {
        **dict.fromkeys(("variable", "level"), roles.label()),
        "respondents": roles.denominator(),
        "linked": roles.internal(int),
        "rate": roles.share(heading="Linked", style=percent),
        "standardised_difference": roles.figure(style=places(2)),
        "some": roles.numerator(stored=False),
    },
    parts_of=("variable",),
    reliability=False,
    prepare=_rates(2),
)
MODEL = TableSpec(
    "link_model",
    "The linkage model's weights",
    {
        **dict.fromkeys(("field", "level"), roles.label()),
        "m": roles.figure(heading="m"),
        "u": roles.figure(heading="u"),
        "weight": roles.figure(heading="Weight (bits)", style=places(1)),
        **dict.fromkeys(("u_neighbours", "u_family"), roles.internal()),
        "respondents": roles.denominator(released=False),
    },
    prepare=lambda table, view: table.with_columns(pl.col(pl.Float64).round_sig_figs(2)),
)

FIELDS = TableSpec(
    "link_fields",
    "Completeness of the identifiers",
    {
        **dict.fromkeys(("field", "file"), roles.label()),
        "people": roles.count(),
        "missing": roles.count(heading="Missing or unusable"),
        "distinct_values": roles.count(),
    },
    released=False,
)
BLOCKS = TableSpec(
    "link_blocks",
    "Candidate pairs",
    {
        "pass": roles.label(dtype=int),
        "rule": roles.label(heading="Agreeing on"),
        "pairs": roles.count(),
    },
    released=False,
)
FIT = TableSpec(
    "link_fit",
    "How the model's fit ended",
    {
        "in_register": roles.internal(),
        "rounds": roles.internal(int),
        "converged": roles.internal(bool),
        **dict.fromkeys(("pairs", "respondents"), roles.internal(int)),
    },
    released=False,
)

_PAIR = dict.fromkeys(("respondent_id", "person_id"), roles.internal(str))
CANDIDATES = TableSpec(
    "link_candidates",
    "Each person whom a respondent may be",
    {**_PAIR, "probability": roles.internal()},
    restricted=True,
)
LINKS = TableSpec(
    "links",
    "Each respondent's link",
    {
        **CANDIDATES.columns,
        "status": roles.internal(str),
        **dict.fromkeys(("linked", "no_events", "conflict"), roles.internal(bool)),
        "basis": roles.internal(str),
    },
    restricted=True,
)
REVIEW = TableSpec("link_review", "Pairs for clerical review", _PAIR, restricted=True)
"""Its other columns depend on the fields that are compared: see `review`."""

TABLES = [
    *(FLOW, QUALITY, STATUSES, PROBABILITIES, RATES, MODEL, FIELDS, BLOCKS, FIT),
    *(LINKS, CANDIDATES, REVIEW),
]
