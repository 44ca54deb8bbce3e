"""Lay real people out by the domains and traits that some claims name."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import fold
from fullsample.disclosure.claims import Claim, Levels, Topic
from fullsample.disclosure.guard import Guard, Pair
from fullsample.stats.types import Floats, Ints

MOST_WORK = 100_000_000
"""Figures times atoms. A guard holds a number for each, at worst."""


class Crowd:
    """Those who answered `variable`, or with none everybody, seen through `claims`."""

    def __init__(self, people: pl.DataFrame, variable: str | None, claims: Iterable[Claim]) -> None:
        claims = [claim for claim in claims if claim.levels is not None]
        answers = people.get_column(variable, default=None) if variable is not None else None
        self.people = people if answers is None else people.filter(answers.is_not_null())
        self._sums_answers = variable is not None
        keys = {key: 0 for claim in claims for key in self._keys(claim)}
        self._domain = {key: place for place, key in enumerate(keys)}
        self._cell, self._domains = self._lay_out_domains()

        self._trait, places = dict[Topic, int](), {np.ones(len(self.people), bool).tobytes(): 0}
        for topic in {claim.topic: 0 for claim in claims} if answers is not None else ():
            assert answers is not None
            if (mask := numerator(topic, answers.drop_nulls())) is not None:
                self._trait[topic] = places.setdefault(mask.to_numpy().tobytes(), len(places))
        masks = [np.frombuffer(each, bool) for each in places]
        kind, first = _classes(masks)
        self._traits = np.array([mask[first] for mask in masks], float)
        self._atom = self._cell * len(first) + kind
        if len(set(claims)) * self._domains.shape[1] * len(first) > MOST_WORK:
            raise InputError(
                f"'{variable or 'The wave'}' is reported for too many groups to check that none "
                "can be worked out from the others. Release a version with fewer in `by`."
            )

    def holds(self, claim: Claim) -> bool:
        """Whether anybody is in the claim's domain."""
        return any(self._domains[self._domain[key]].any() for key in self._keys(claim))

    def members(self, claim: Claim) -> pl.DataFrame:
        """The people in the claim's domain."""
        return self.people.filter(self._domains[self._domain[claim.levels, None]][self._cell] > 0)

    def pairs(self, claim: Claim) -> list[Pair]:
        """The sets whose sums a claim publishes: its base, then any numerator."""
        traits = sorted({0, self._trait.get(claim.topic, 0)})
        return [(self._domain[key], trait) for key in self._keys(claim) for trait in traits]

    def guard(self, mass: Floats, few: int, limit: float = 1, zeros: bool = True) -> Guard:
        return Guard(self._domains, self._traits, self._atom, mass, few, limit, zeros)

    def _keys(self, claim: Claim) -> list[tuple[Levels | None, str | None]]:
        """A standardised figure is a second sum over its domain, with other weights."""
        over = [claim.topic.over] if claim.topic.over and self._sums_answers else []
        return [] if claim.levels is None else [(claim.levels, each) for each in (None, *over)]

    def _lay_out_domains(self) -> tuple[Ints, Floats]:
        """Each person's cell, and each domain's cells."""
        named = {column for levels, _ in self._domain for column, _ in levels or ()}
        named |= {over for _, over in self._domain if over}
        labels = {
            column: self.people[column].cast(pl.String)
            for column in sorted(named & set(self.people.columns))
        }
        codes = [each.rank("dense").fill_null(0).to_numpy() for each in labels.values()]
        cell, first = _classes([np.zeros(len(self.people), int), *codes])
        folded = {
            column: np.array([label and fold(label) for label in each.gather(first)], object)
            for column, each in labels.items()
        }
        domains = np.ones((len(self._domain), len(first)))
        for (levels, over), place in self._domain.items():
            for column, label in levels or ():
                domains[place] *= folded.get(column) == label
            if over in folded:
                domains[place] *= _unrelated_weights(sorted(levels or ()), folded[over])
        return cell, domains


def _unrelated_weights(domain: object, bands: Iterable[object]) -> Floats:
    """Stand in for a standard's weights, which differ by domain and scenario. Whether sums can be
    solved for a group depends on which weights are free, and not on their size."""
    digests = (sha256(repr((domain, band)).encode()).digest() for band in bands)
    return np.array([1 + int.from_bytes(each[:4]) / 2**32 for each in digests])


def numerator(topic: Topic, answers: pl.Series) -> pl.Series | None:
    if topic.trait:
        return topic.trait(dict(topic.detail), answers)
    return answers == answers[0] if answers.n_unique() == 2 else None


def as_domains(claim: Claim, answers: pl.Series) -> list[Claim]:
    """A share's numerator as domains: the claim's own, narrowed to each level that counts."""
    labels = answers.drop_nulls().unique().sort()
    if claim.levels is None or (mask := numerator(claim.topic, labels)) is None:
        return []
    counted = labels.filter(mask).cast(pl.String)
    return [Claim(Topic(), claim.levels | {(answers.name, fold(each))}) for each in counted]


def _classes(columns: Sequence[np.ndarray]) -> tuple[Ints, Ints]:
    """Number the distinct rows. Gives each row's number, and one row of each."""
    number = first = np.zeros(len(columns[0]), np.intp)
    for column in columns:
        mixed = number * (int(column.max(initial=0)) + 1) + column
        _, first, number = np.unique(mixed, return_index=True, return_inverse=True)
    return number, first
