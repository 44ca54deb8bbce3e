"""The membership matrix: which real people each aggregate sums over."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import fold
from fullsample.disclosure.aggregates import Aggregate, Levels, Quantity
from fullsample.disclosure.differencing import DifferencingAudit, Pair
from fullsample.stats.factors import combinations
from fullsample.stats.types import Floats, Ints

MOST_WORK = 100_000_000
"""Figures times atoms. An audit holds a number for each, at worst."""


class Membership:
    """Those who answered `variable`, or with none everybody, seen through `aggregates`."""

    def __init__(
        self, people: pl.DataFrame, variable: str | None, aggregates: Iterable[Aggregate]
    ) -> None:
        aggregates = [aggregate for aggregate in aggregates if aggregate.levels is not None]
        answers = people.get_column(variable, default=None) if variable is not None else None
        self.people = people if answers is None else people.filter(answers.is_not_null())
        self._sums_answers = variable is not None
        keys = {key: 0 for aggregate in aggregates for key in self._keys(aggregate)}
        self._domain = {key: place for place, key in enumerate(keys)}
        self._cell, self._domains = self._lay_out_domains()

        self._trait, places = dict[Quantity, int](), {np.ones(len(self.people), bool).tobytes(): 0}
        for quantity in (
            {aggregate.quantity: 0 for aggregate in aggregates} if answers is not None else ()
        ):
            assert answers is not None
            if (mask := numerator(quantity, answers.drop_nulls())) is not None:
                self._trait[quantity] = places.setdefault(mask.to_numpy().tobytes(), len(places))
        masks = [np.frombuffer(each, bool) for each in places]
        kind, first = combinations([mask.astype(np.intp) for mask in masks], len(self.people))
        self._traits = np.array([mask[first] for mask in masks], float)
        self._atom = self._cell * len(first) + kind
        if len(set(aggregates)) * self._domains.shape[1] * len(first) > MOST_WORK:
            raise InputError(
                f"'{variable or 'The wave'}' is reported for too many groups to check that none "
                "can be worked out from the others. Release a version with fewer in `by`."
            )

    def holds(self, aggregate: Aggregate) -> bool:
        """Whether anybody is in the aggregate's domain."""
        return any(self._domains[self._domain[key]].any() for key in self._keys(aggregate))

    def members(self, aggregate: Aggregate) -> pl.DataFrame:
        """The people in the aggregate's domain."""
        return self.people.filter(
            self._domains[self._domain[aggregate.levels, None]][self._cell] > 0
        )

    def pairs(self, aggregate: Aggregate) -> list[Pair]:
        """The sets whose sums an aggregate publishes: its base, then any numerator."""
        traits = sorted({0, self._trait.get(aggregate.quantity, 0)})
        return [(self._domain[key], trait) for key in self._keys(aggregate) for trait in traits]

    def audit(
        self, mass: Floats, few: int, limit: float = 1, zeros: bool = True
    ) -> DifferencingAudit:
        return DifferencingAudit(self._domains, self._traits, self._atom, mass, few, limit, zeros)

    def _keys(self, aggregate: Aggregate) -> list[tuple[Levels | None, str | None]]:
        """A standardised figure is a second sum over its domain, with other weights."""
        over = [aggregate.quantity.over] if aggregate.quantity.over and self._sums_answers else []
        return (
            [] if aggregate.levels is None else [(aggregate.levels, each) for each in (None, *over)]
        )

    def _lay_out_domains(self) -> tuple[Ints, Floats]:
        """Each person's cell, and each domain's cells."""
        named = {column for levels, _ in self._domain for column, _ in levels or ()}
        named |= {over for _, over in self._domain if over}
        labels = {
            column: self.people[column].cast(pl.String)
            for column in sorted(named & set(self.people.columns))
        }
        codes = [each.rank("dense").fill_null(0).cast(int).to_numpy() for each in labels.values()]
        cell, first = combinations(codes, len(self.people))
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


def numerator(quantity: Quantity, answers: pl.Series) -> pl.Series | None:
    if quantity.trait:
        return quantity.trait(dict(quantity.detail), answers)
    return answers == answers[0] if answers.n_unique() == 2 else None


def as_domains(aggregate: Aggregate, answers: pl.Series) -> list[Aggregate]:
    """A share's numerator as domains: the aggregate's own, narrowed to each level that counts."""
    labels = answers.drop_nulls().unique().sort()
    if aggregate.levels is None or (mask := numerator(aggregate.quantity, labels)) is None:
        return []
    counted = labels.filter(mask).cast(pl.String)
    return [
        Aggregate(Quantity(), aggregate.levels | {(answers.name, fold(each))}) for each in counted
    ]
