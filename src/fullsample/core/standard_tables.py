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
