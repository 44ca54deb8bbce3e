"""u: how often a respondent agrees by chance with somebody else."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.methods.linkage.fields import EXACT, MISSING, SLIP, Fields, place_of
from fullsample.methods.linkage.heaps import Heaps, find_heaps
from fullsample.methods.linkage.inputs import Inputs
from fullsample.methods.linkage.numbers import AlikeNumbers, alike_numbers
from fullsample.methods.linkage.relatives import between_twins
from fullsample.readers.registers import Registers
from fullsample.stats.types import Flags, Floats

_STRANGERS, _PAIRS, _NEIGHBOURS, _CONTEMPORARY_PAIRS = 5_000, 40_000, 20_000, 200_000
_SAME_NUMBER = 0.01
"""The chance that somebody who is not in the register gives a number that is."""


@dataclass(frozen=True, repr=False)
class Chance:
    fields: Fields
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
    heaps: Heaps
    neighbours_each: float
    """How many other people share a person's place."""
    twins: Mapping[str, Floats]
    """By field, for each level: u between twins."""
    numbers: AlikeNumbers

    @property
    def findable(self) -> Flags:
        """Whether a respondent's identifiers are enough to single out one person."""
        together = np.prod(list(self.frequency.values()), axis=0)
        return np.asarray((together < 1) & (together * self.people <= 1))

    def of(self, pairs: pl.DataFrame) -> dict[str, Floats]:
        """By field, each pair's u between strangers."""
        respondent, found = pairs["respondent"].to_numpy(), {}
        for name, u in self.u.items():
            level = pairs[name].to_numpy()
            inexact, exact = np.append(u, 1)[level], self.frequency[name][respondent]
            if name in self.heaps.crowding:
                near = np.minimum(inexact * self.heaps.crowding[name][respondent], 1)
                inexact = np.where(level < len(u) - 1, near, inexact)
            if name == "number":
                exact, inexact = self._of_numbers(pairs, exact, inexact)
            found[name] = np.where(level == EXACT, exact, inexact)
        return found

    def between_strangers(self, pairs: pl.DataFrame, by_field: Mapping[str, Floats]) -> Floats:
        """Each pair's product of u. Neighbours share a street or a town, as others would not."""
        at_place = pairs[self.place].to_numpy() if self.place else MISSING
        near = (at_place == EXACT) | (at_place == SLIP)
        product = np.ones(len(pairs))
        for name, u in by_field.items():
            if name in self.neighbours and name != "surname":
                shared = near & (pairs[name].to_numpy() == EXACT)
                u = np.maximum(u, shared * self.neighbours[name])
            product *= u
        return product

    def _of_numbers(
        self, pairs: pl.DataFrame, exact: Floats, inexact: Floats
    ) -> tuple[Floats, Floats]:
        """Raise u where several people have a number, and where numbers follow the birth date."""
        respondent, level = pairs["respondent"].to_numpy(), pairs["number"].to_numpy()
        holders = np.bincount(respondent, level == EXACT)[respondent]  # all are candidates
        exact = np.where(holders > 1, holders / self.people, exact)
        if "birth_date" not in self.u:
            return exact, inexact
        date, alike = pairs["birth_date"].to_numpy(), self.numbers
        exact = np.maximum(exact, (date == EXACT) * _SAME_NUMBER * min(alike.same, alike.slip))
        if "one slip" in self.fields["number"].levels:
            unknown = 2 * alike.slip * typical(self.frequency)["birth_date"]
            by_date = np.array([alike.slip, alike.same, alike.same, 0, unknown])
            inexact = np.maximum(inexact, (level == SLIP) * by_date[date])
        return exact, inexact


def estimate(db: Registers, inputs: Inputs) -> Chance:
    """Estimate u for each field and level, from random pairs of a respondent and a registered
    person: (pairs at the level + 1/2) / (pairs + levels / 2). Exact agreement takes the frequency
    of the respondent's own value, and neighbours are sampled apart."""
    fields, people, respondents = inputs.fields, inputs.people, len(inputs.respondents)
    frequency = {
        name: np.where(inputs.respondents[name].is_null(), 1, _SAME_NUMBER / people)
        if name == "number"
        else db.frame("linkage/frequencies", f=field, people=people)["share"].to_numpy()
        for name, field in fields.items()
    }
    place = place_of(fields, typical(frequency))
    heaps = find_heaps(db, inputs, frequency)
    one_in = max(people // _STRANGERS, 1)
    sampled = {name: field for name, field in fields.items() if name != "number"}
    u = {}
    if sampled:
        db.rows(
            "linkage/sample",
            fields=fields,
            place=place,
            neighbours=_NEIGHBOURS,
            one_in=one_in,
            contemporary_pairs=_CONTEMPORARY_PAIRS,
            histories=inputs.histories,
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
    others = float(db.rows("linkage/neighbours_each", place=place)[0][0]) if place else 0.0
    twins, numbers = between_twins(db, fields, place), alike_numbers(db, fields)
    db.rows("linkage/drop_sample")
    return Chance(
        fields, people, u, heaps.frequency, place, neighbours, family, heaps, others, twins, numbers
    )


def typical(frequency: Mapping[str, Floats]) -> dict[str, float]:
    """By field, how often a respondent who has it agrees with a stranger."""
    return {name: float(f[f < 1].mean()) if (f < 1).any() else 1.0 for name, f in frequency.items()}
