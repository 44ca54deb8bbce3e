"""A model's terms, and the columns that stand for them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Literal

import numpy as np

from fullsample.methods.item_nonresponse.covariates import Covariate, Part
from fullsample.stats.types import Floats

Covariates = Mapping[str, Covariate]


@dataclass(frozen=True)
class Term:
    variables: tuple[str, ...]
    form: Literal["plain", "levels", "bends"] = "plain"
    """For one numeric covariate: all its levels, or those between its lowest and highest."""

    @property
    def name(self) -> str:
        return ":".join(self.variables) + ("" if self.form == "plain" else f" ({self.form})")

    @property
    def key(self) -> tuple[str, ...]:
        """The same for a:b and b:a."""
        return self.form, *sorted(self.variables)

    @property
    def main(self) -> bool:
        return len(self.variables) == 1


@dataclass(frozen=True)
class Column:
    """A product of parts, computed when it is wanted. The intercept has none."""

    parts: tuple[Part, ...] = ()

    @property
    def name(self) -> str:
        return ":".join(part.name for part in self.parts) or "(intercept)"

    @property
    def scale(self) -> float:
        return prod(part.scale for part in self.parts)

    @property
    def marks_gaps(self) -> bool:
        return any(part.marks_gaps for part in self.parts)


INTERCEPT = Column()


def matrix(columns: Sequence[Column], rows: int) -> Floats:
    x = np.empty((len(columns), rows))
    for values, column in zip(x, columns, strict=True):
        values[:] = column.parts[0].values if column.parts else 1
        for part in column.parts[1:]:
            values *= part.values
    return x.T


def unique(terms: Iterable[Term]) -> list[Term]:
    first: dict[tuple[str, ...], Term] = {}
    for term in terms:
        first.setdefault(term.key, term)
    return list(first.values())


def parts_of(term: Term, covariates: Covariates, centred: bool = True) -> list[list[Part]]:
    """Each variable's parts. Centring takes the median from a number and a level from a factor."""

    def parts(covariate: Covariate) -> list[Part]:
        if term.form == "bends":
            return [covariate.levels[k] for k in range(1, covariate.gap - 1)]
        if covariate.numeric and term.form == "plain":
            return [covariate.centred if centred else covariate.as_recorded]
        left_out = covariate.reference if centred else None
        return [part for k, part in covariate.levels.items() if k != left_out]

    return [parts(covariates[name]) for name in term.variables]


def width(term: Term, covariates: Covariates) -> int:
    return prod(map(len, parts_of(term, covariates)))


def columns_of(term: Term, covariates: Covariates, centred: bool = True) -> list[Column]:
    return [Column(parts) for parts in product(*parts_of(term, covariates, centred))]


def has_parents(term: Term, terms: Collection[Term]) -> bool:
    """Whether all lower-order terms are there, so that centring would leave the model the same."""
    keys, sizes = {each.key for each in terms}, range(1, len(term.variables))
    return all(Term(some).key in keys for k in sizes for some in combinations(term.variables, k))


def indicators(terms: Iterable[Term], covariates: Covariates) -> list[Column]:
    """A column for the gaps of each number in these terms. A factor's gaps are a level."""
    names = dict.fromkeys(name for t in terms if t.form != "levels" for name in t.variables)
    used = (covariates[name] for name in names)
    return [Column((each.gaps,)) for each in used if each.numeric and each.gaps]
