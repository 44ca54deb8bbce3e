"""The tables that belong to no method. `notes` is in `fullsample.core.notes`."""

from fullsample.core import roles
from fullsample.core.table_spec import TableSpec

CHECKS = TableSpec(
    "checks",
    "Checks on the inputs",
    {
        "check": roles.label(),
        "status": roles.label(),
        "description": roles.label(),
        "detail": roles.internal(str),
        "remedy": roles.internal(str),
        "reason": roles.label(),
    },
)

_MEASURES = {
    **dict.fromkeys(("input", "measure", "column", "label"), roles.internal(str)),
    **dict.fromkeys(("value", "se"), roles.internal(float)),
}
DELIVERIES = TableSpec(
    "deliveries", "The rows, totals and rates of each input", _MEASURES, released=False
)
DELIVERIES_BEFORE = TableSpec(
    "deliveries_before",
    "Those of the version before, if a drift was excused",
    _MEASURES,
    released=False,
)

MARGINS = TableSpec(
    "margins",
    "The published tables, and how far each was scaled to agree with those before it",
    {
        "margin": roles.label(heading="Table"),
        "variables": roles.label(heading="By"),
        "among": roles.label(heading="Counts"),
        "total": roles.denominator(heading="Its own total"),
        "used": roles.count(heading="Total used"),
        "difference": roles.figure(),
        "largest_change": roles.figure(),
    },
    reliability=False,
)
ASSOCIATIONS_KNOWN = TableSpec(
    "margin_associations",
    "Associations that the tables give, and those taken from the participants",
    {"variables": roles.label(), "known": roles.label(), "margin": roles.label()},
)
MARGIN_COUNTS = TableSpec(
    "margin_counts",
    "People in each level of each table, once they agree",
    {
        "margin": roles.internal(str),
        "level": roles.internal(int),
        "domain": roles.internal(str),
        "count": roles.internal(float),
    },
    released=False,
)
MARGIN_LABELS = TableSpec(
    "margin_labels",
    "Where each of the survey's labels is in each table",
    {
        **dict.fromkeys(("margin", "column", "label"), roles.internal(str)),
        "place": roles.internal(int),
        "partial": roles.internal(bool),
    },
    released=False,
)

BENCHMARK_WEIGHT = "[weight]"
"""A column of `population` where that is a benchmark survey, whose `count` is of its own people."""
POPULATION = TableSpec(
    "population",
    "People in the population, by cell",
    {
        "cells": roles.GROUPING_COLUMNS,
        "count": roles.count(),
        "domain": roles.label(stored=False),
    },
)
"""Its labels are the columns of [cells]. A release names each cell as a domain."""
