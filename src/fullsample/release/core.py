"""Disclosure rules for the tables that belong to no method."""

from fullsample.release.population import named
from fullsample.release.rules import Rule

RULES = {
    "population": Rule(
        "People in the population, by cell", ("domain",), counts=("count",), prepare=named
    ),
    "checks": Rule("Checks on the inputs", ("check", "status", "description", "reason")),
    "notes": Rule(
        "Fallbacks and warnings", ("method", "subject", "level", "note"), counts=("count",)
    ),
}
