"""The terms on offer to selection: covariates, their bends and their products."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from fullsample.core.errors import InputError
from fullsample.methods.item_nonresponse import terms as t
from fullsample.methods.item_nonresponse.covariates import Covariate
from fullsample.methods.item_nonresponse.marginal import marginal_fit
from fullsample.methods.item_nonresponse.models import Target
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.support import supported
from fullsample.stats.regression import Test, residual_df, wald

BEND_THRESHOLD = 0.05
MOST_CANDIDATE_COLUMNS = 5000
MOST_CANDIDATE_CELLS = 750_000_000
"""People times candidate columns."""
_AUTOMATIC_SHARE = 0.2
"""The part of those limits that products nobody asked for may take."""


def offered(
    target: Target, section: ItemNonresponse, covariates: t.Covariates, record: Record
) -> list[t.Term]:
    named = t.unique(map(t.Term, section.candidates))
    mains = [term.variables[0] for term in named if term.main]
    bends = (
        list(_bends(target, [covariates[name] for name in mains], record))
        if section.nonlinear
        else []
    )
    most = min(MOST_CANDIDATE_COLUMNS, MOST_CANDIDATE_CELLS // len(target.y))
    if section.products is None and len(mains) == len(named):
        products = _pairs(mains, covariates, most * _AUTOMATIC_SHARE, record)
    else:
        products = [t.Term(pair) for pair in product(*section.products or [(), ()])]
    terms = t.unique([*named, *bends, *products])
    if sum(t.width(term, covariates) for term in terms) > most:
        raise InputError(
            f"The candidates for '{section.variable}' make more than {most:,} "
            "columns. Give fewer products, or covariates with fewer categories."
        )
    return terms


def _pairs(names: list[str], covariates: t.Covariates, most: float, record: Record) -> list[t.Term]:
    """Every product of two, or as many as the limit allows: the narrowest, then the earliest."""
    pairs = sorted(map(t.Term, combinations(names, 2)), key=lambda p: t.width(p, covariates))
    room = np.cumsum([t.width(pair, covariates) for pair in pairs]) <= most
    if not room.all():
        record.note(
            "The candidates have too many products to try them all. Those with the fewest levels "
            "and the earliest covariates were tried; `products` names others."
        )
    return pairs[: room.sum()]


def _bends(target: Target, covariates: list[Covariate], record: Record) -> Iterator[t.Term]:
    for covariate in (each for each in covariates if each.ordered):
        name = covariate.name
        bend = t.Term((name,), "bends") if covariate.discrete else t.Term((name, name))
        extra = supported(target, t.columns_of(bend, {name: covariate}), bend.main)
        test = _beyond_a_line(target, covariate, extra) if extra else None
        bent = test is not None and test.p < BEND_THRESHOLD
        record.step("bend offered" if bent else "no bend found", bend.name, test)
        if bent:
            yield bend


def _beyond_a_line(target: Target, covariate: Covariate, extra: list[t.Column]) -> Test | None:
    found = marginal_fit(target, covariate, [t.INTERCEPT, t.Column((covariate.centred,)), *extra])
    if found is None:
        return None
    df = residual_df(found.design_df, len(found.coefficients))
    return wald(found.coefficients[2:], found.covariance[2:, 2:], df)
