"""A model's terms, and the regressors that stand for them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Literal

from fullsample.stats.covariates import Covariate, Level
from fullsample.stats.factors import MISSING
from fullsample.stats.terms import Regressor

Covariates = Mapping[str, Covariate]


@dataclass(frozen=True)
class Term:
    """A product of covariates. It enters and leaves a model whole."""

    variables: tuple[str, ...]
    form: Literal["plain", "levels", "bends"] = "plain"
    """For one numeric covariate: all its levels, or those between its lowest and highest."""

    @classmethod
    def grouping(cls, covariate: Covariate) -> "Term":
        """The term that fits each of a covariate's values a level of its own."""
        return cls((covariate.name,), "levels" if covariate.ordered else "plain")

    @property
    def name(self) -> str:
        return ":".join(self.variables) + ("" if self.form == "plain" else f" ({self.form})")

    @property
    def key(self) -> tuple[str, ...]:
        """The same for a:b and b:a."""
        return self.form, *sorted(self.variables)

    @property
    def main(self) -> bool:
        """Whether it is a main effect, and so no product."""
        return len(self.variables) == 1

    def regressors(self, covariates: Covariates, *, centred: bool = True) -> list[Regressor]:
        """Centring takes the median from a number, and the commonest level from a factor."""
        levels = (self._levels(covariates[name], centred) for name in self.variables)
        return [
            Regressor(tuple(zip(self.variables, each, strict=True)), centred)
            for each in product(*levels)
        ]

    def width(self, covariates: Covariates) -> int:
        """The number of its centred regressors, without listing them."""
        return prod(len(self._levels(covariates[name], True)) for name in self.variables)

    def has_parents(self, terms: Collection["Term"]) -> bool:
        """Whether all lower-order terms are there, so that centring leaves the model the same."""
        keys, orders = {each.key for each in terms}, range(1, len(self.variables))
        parents = (Term(some) for k in orders for some in combinations(self.variables, k))
        return all(parent.key in keys for parent in parents)

    def _levels(self, covariate: Covariate, centred: bool) -> list[Level | None]:
        if self.form == "bends":
            return list(covariate.factor.levels[1:-1])
        if covariate.numeric and self.form == "plain":
            return [None]
        return [each for each in covariate.levels if not centred or each != covariate.reference]


def unique(terms: Iterable[Term]) -> list[Term]:
    """The first spelling of each term."""
    first: dict[tuple[str, ...], Term] = {}
    for term in terms:
        first.setdefault(term.key, term)
    return list(first.values())


def missing_indicators(terms: Iterable[Term], covariates: Covariates) -> list[Regressor]:
    """One for each number in these terms that has missing values. A factor's are a level."""
    names = dict.fromkeys(name for t in terms if t.form != "levels" for name in t.variables)
    numbers = (covariates[name] for name in names if covariates[name].numeric)
    return [Regressor(((each.name, MISSING),)) for each in numbers if each.missing_rows]
