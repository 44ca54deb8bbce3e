"""The tables that describe the records and the outcomes derived from them."""

import polars as pl

from fullsample.core import roles
from fullsample.core.table_spec import TableSpec
from fullsample.report.formats import percent, places

FILES = TableSpec(
    "record_files",
    "The rows of each file of records, and those that could not be used",
    {"file": roles.label(), **dict.fromkeys(("rows", "no_id", "no_date"), roles.count())},
    released=False,
)
CODES = TableSpec(
    "record_codes",
    "The codes and days that define each outcome",
    {
        **dict.fromkeys(("outcome", "file"), roles.label()),
        **dict.fromkeys(("first_day", "last_day"), roles.label(dtype=pl.Date)),
        **dict.fromkeys(("system", "code", "label", "source"), roles.label()),
    },
)
OUTCOMES = TableSpec(
    "record_outcomes",
    "People with each outcome, unweighted",
    {
        "outcome": roles.label(),
        "group": roles.label(heading="Among"),
        "people": roles.denominator(),
        "with_outcome": roles.numerator(),
        "share": roles.figure(heading="With the outcome", style=percent),
        "years": roles.figure(heading="Mean years covered", style=places(1)),
    },
    released=False,  # Its rows differ from one another by a handful of people.
)
