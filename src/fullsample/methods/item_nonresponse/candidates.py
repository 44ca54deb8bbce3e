"""The terms on offer to selection: covariates, their bends and their products."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from fullsample.core.errors import InputError
from fullsample.methods.item_nonresponse.models import ModelData, marginal_fit
from fullsample.methods.item_nonresponse.support import supported
from fullsample.methods.item_nonresponse.terms import Term, unique
from fullsample.stats.covariates import Covariate
from fullsample.stats.regression import FTest, residual_df, wald

BEND_THRESHOLD = 0.05
MOST_CANDIDATE_COLUMNS = 5000
MOST_CANDIDATE_CELLS = 750_000_000
"""People times candidate columns."""


@dataclass(frozen=True)
class Bend:
    """A term that lets a number's effect depart from a straight line, and the test of that."""

    term: Term
    test: FTest | None

    @property
    def found(self) -> bool:
        return self.test is not None and self.test.p < BEND_THRESHOLD


@dataclass(frozen=True)
class Offer:
    terms: list[Term]
    bends: list[Bend]
    """All that were tested."""


def offer(
    data: ModelData,
    named: Sequence[Term],
    *,
    products: Sequence[Sequence[str]] | None,
    nonlinear: bool,
) -> Offer:
    """The named terms, the bends that their numbers show, and products of two covariates.

    `products` holds two lists to cross. No product is offered unasked: among so many, selection
    finds chance ones, which makes the estimate noisier.
    """
    covariates = data.covariates
    mains = [term.variables[0] for term in named if term.main]
    numbers = [covariates[name] for name in mains if nonlinear and covariates[name].ordered]
    bends = [_bend(data, covariate) for covariate in numbers]
    most = min(MOST_CANDIDATE_COLUMNS, MOST_CANDIDATE_CELLS // len(data.y))
    pairs = [Term(pair) for pair in product(*products or [(), ()])]
    terms = unique([*named, *(bend.term for bend in bends if bend.found), *pairs])
    if sum(term.width(covariates) for term in terms) > most:
        raise InputError(
            f"The candidates for '{data.variable}' make more than {most:,} "
            "columns. Give fewer products, or covariates with fewer categories."
        )
    return Offer(terms, bends)


def _bend(data: ModelData, covariate: Covariate) -> Bend:
    """The Wald test of a square, or of a few values' inner levels, beside the straight line."""
    name = covariate.name
    term = Term((name,), "bends") if covariate.discrete else Term((name, name))
    extra = supported(data, term.regressors(data.covariates), main=term.main)
    fit = marginal_fit(data, covariate, extra) if extra else None
    if fit is None:
        return Bend(term, None)
    df = residual_df(fit.design_df, len(fit.coefficients))
    return Bend(term, wald(fit.coefficients[2:], fit.covariance[2:, 2:], df))
