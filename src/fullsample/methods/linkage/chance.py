"""u: how often a respondent agrees by chance with somebody else."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.methods.linkage.fields import EXACT, MISSING, SLIP, place_of
from fullsample.methods.linkage.inputs import Inputs
from fullsample.readers.registers import Registers
from fullsample.stats.types import Flags, Floats

_STRANGERS, _PAIRS, _NEIGHBOURS = 5_000, 40_000, 20_000
_SAME_NUMBER = 0.01
"""The chance that somebody who is not in the register gives a number that is."""


@dataclass(frozen=True, repr=False)
class Chance:
    people: int
    u: Mapping[str, Floats]
    """By field, for each level."""
    frequency: Mapping[str, Floats]
    """By field, for each respondent: u of exact agreement on their own value. 1 if missing."""
    place: str | None
    neighbours: Mapping[str, float]
    """By field, the agreement of two people in one place."""
    family: Mapping[str, float]
    """By field, the agreement of two people with one place and one surname."""

    @property
    def findable(self) -> Flags:
        """Whether a respondent's identifiers are enough to single out one person."""
        together = np.prod(list(self.frequency.values()), axis=0)
        return np.asarray((together < 1) & (together * self.people <= 1))

    def of(self, pairs: pl.DataFrame) -> Floats:
        """Each pair's product of u. A household shares values that strangers would not."""
        respondent = pairs["respondent"].to_numpy()
        level = {name: pairs[name].to_numpy() for name in self.u}
        absent = np.full(len(pairs), MISSING)
        near = np.isin(level.get(self.place or "", absent), (EXACT, SLIP))
        related = near & (level.get("surname", absent) == EXACT)
        product = np.ones(len(pairs))
        for name, u in self.u.items():
            exact = np.maximum(
                self.frequency[name][respondent], near * self.neighbours.get(name, 0)
            )
            exact = np.maximum(exact, related * self.family.get(name, 0))
            if name == "number":  # everyone who has the respondent's number is a candidate
                holders = np.bincount(respondent, level[name] == EXACT)[respondent]
                exact = np.where(holders > 1, holders / self.people, exact)
            product *= np.where(level[name] == EXACT, exact, np.append(u, 1)[level[name]])
        return product


def estimate(db: Registers, inputs: Inputs) -> Chance:
    """Estimate u for each field and level, from random pairs of a respondent and a registered
    person: (pairs at the level + 1/2) / (pairs + levels / 2). Exact agreement takes the frequency
    of the respondent's own value, and neighbours are sampled apart."""
    fields, people, respondents = inputs.fields, inputs.people, len(inputs.respondents)
    frequency = {
        name: np.where(inputs.respondents[name].is_null(), 1, _SAME_NUMBER / people)
        if name == "number"
        else db.frame("linkage/frequencies", f=field)["share"].to_numpy()
        for name, field in fields.items()
    }
    place = place_of(fields, typical(frequency))
    one_in = max(people // _STRANGERS, 1)
    sampled = {name: field for name, field in fields.items() if name != "number"}
    u = {}
    if sampled:
        db.rows(
            "linkage/sample", fields=sampled, place=place, neighbours=_NEIGHBOURS, one_in=one_in
        )
        each = min(respondents, _PAIRS * one_in // people)
        pairs = db.frame(
            "linkage/chance_levels", fields=sampled, each=each, respondents=respondents
        )
        for name, field in sampled.items():
            counts = np.bincount(pairs[name].to_numpy() + 1, minlength=len(field.levels) + 1)[1:]
            u[name] = (counts + 0.5) / (counts + 0.5).sum()
    if "number" in fields:  # too rare to sample
        alike = np.array([_SAME_NUMBER, 1])[: len(fields["number"].levels) - 1] / (people + 2)
        u["number"] = np.append(alike, 1 - alike.sum())

    def agreement(field: str, *given: str) -> float:
        [(pairs, agreeing)] = db.rows("linkage/neighbour_pairs", field=field, given=given)
        return float(agreeing / (pairs + 1))

    neighbours, family = {}, {}
    for name in fields if place else ():
        assert place
        if name != place and (name == "surname" or fields[name].cleaner == "text"):
            neighbours[name] = agreement(name, place)
        if "surname" in fields and name not in (place, "surname", "sex", "number"):
            family[name] = agreement(name, place, "surname")
    db.rows("linkage/drop_sample")
    return Chance(people, u, frequency, place, neighbours, family)


def typical(frequency: Mapping[str, Floats]) -> dict[str, float]:
    """By field, how often a respondent who has it agrees with a stranger."""
    return {name: float(f[f < 1].mean()) if (f < 1).any() else 1.0 for name, f in frequency.items()}
