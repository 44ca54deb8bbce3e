"""Relatives who look like a respondent, whether or not the register shows any."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fullsample.methods.linkage.fields import EXACT, MISSING, SWAPPED, Fields
from fullsample.methods.linkage.model import LookAlikes
from fullsample.readers.registers import Registers
from fullsample.stats.types import Floats

if TYPE_CHECKING:
    from fullsample.methods.linkage.chance import Chance

_HOME = "home"
"""Stands for the field that a household shares."""
_KINDS = {
    "twin": (0.02, ("surname", "birth_date", _HOME)),
    "twin elsewhere": (0.005, ("surname", "birth_date")),
    "namesake": (0.01, ("forename", "surname", "sex", _HOME)),
    "housemate": (0.5, ("surname", _HOME)),
}
"""The fewest of each kind that a person is taken to have, and the fields that they share."""
_TWINS_ALIKE = {
    "forename": {"very similar": 0.02, "similar": 0.05},
    "sex": {"exact": 2 / 3},
    "number": {"one slip": 0.5},
}
"""What is expected of twins, who may have matching names and consecutive numbers."""
_PRIOR_TWINS = 10
"""That expectation counts as this many pairs, beside those in the register."""


def _per_person(chance: Chance) -> dict[str, float]:
    """By kind, how many a person has: as the sample of neighbours shows, if that is more."""
    housemates = chance.neighbours_each * chance.neighbours.get("surname", 0)
    shown = {
        "housemate": housemates,
        "twin": housemates * chance.family.get("birth_date", 0),
        "namesake": housemates * chance.family.get("forename", 0),
    }
    return {kind: max(fewest, shown.get(kind, 0)) for kind, (fewest, _) in _KINDS.items()}


def between_twins(db: Registers, fields: Fields, place: str | None) -> dict[str, Floats]:
    """By field, u between twins at each level, and last for a missing value. It is NaN where they
    are as strangers are."""
    compared = [name for name in _TWINS_ALIKE if name in fields]
    twins = pl.DataFrame(schema=dict.fromkeys(compared, pl.Int8))
    if compared and place and {"surname", "birth_date"} <= fields.keys():
        twins = db.frame("linkage/twins", fields=fields, place=place, compared=compared)
    found = {}
    for name in compared:
        levels = fields[name].levels
        seen = np.bincount(twins[name].to_numpy() + 1, minlength=len(levels) + 1)[1:]
        prior = np.array([_TWINS_ALIKE[name].get(level, 0.0) for level in levels])
        prior[-1] = 1 - prior.sum()
        shares = (seen + _PRIOR_TWINS * prior) / (seen.sum() + _PRIOR_TWINS)
        found[name] = np.append(np.where(prior > 0, shares, np.nan), 1)
    return found


def look_alikes(
    pairs: pl.DataFrame, by_field: Mapping[str, Floats], strangers: Floats, chance: Chance
) -> list[LookAlikes]:
    """For each kind, the pairs that a relative may explain better than a stranger does."""
    found = []
    for kind, count in _per_person(chance).items():
        names = _KINDS[kind][1]
        shared = {name: (_HOME if name == chance.place else name) in names for name in by_field}
        expected = np.full(len(pairs), count / chance.people)
        for name in (name for name in shared if not shared[name]):
            u, level = by_field[name], pairs[name].to_numpy()
            if "birth_date" in names and name in chance.twins:
                between = chance.twins[name][level]
                u = np.where(np.isnan(between), u, between)
            elif _HOME in names and chance.fields[name].cleaner == "text":
                u = np.maximum(u, (level == EXACT) * (chance.family.get(name) or 1))
            expected *= u
        rows = np.flatnonzero(expected > strangers)
        found.append(LookAlikes(rows, np.array(list(shared.values())), expected[rows]))
    return found


def may_be_a_relative(fields: Fields) -> pl.Expr:
    """Whether a pair differs in just what tells relatives apart, with no number to settle it: in
    forename, in sex without the same forename, or in birth date."""

    def level(name: str) -> pl.Expr:
        return pl.col(name) if name in fields else pl.lit(MISSING)

    def differs(name: str) -> pl.Expr:
        return level(name) == len(fields[name].levels) - 1 if name in fields else pl.lit(False)

    named_alike = level("forename").is_in([EXACT, SWAPPED])
    unlike = differs("forename") | (differs("sex") & ~named_alike) | differs("birth_date")
    return unlike & (level("number") != EXACT)
