"""Fit a model whose terms the user gave. What cannot be fitted is refused by name."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from fullsample.core.errors import Faults, InputError
from fullsample.methods.item_nonresponse import terms as t
from fullsample.methods.item_nonresponse.models import (
    MOST_COLUMNS,
    Model,
    Separated,
    Target,
    fit_model,
)
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.support import lopsided
from fullsample.stats import fits
from fullsample.stats.types import Floats

_REMEDY = "Merge levels, remove the term, or give candidates and let selection build the model."


def fit_given(
    target: Target, terms: Sequence[t.Term], covariates: t.Covariates, record: Record
) -> Model:
    where = f"The {target.name} model of '{record.variable}'"
    if sum(t.width(term, covariates) for term in terms) > MOST_COLUMNS:
        raise InputError(f"{where} has more than {MOST_COLUMNS:,} columns. Use fewer categories.")
    # Lower orders first, so that of two aliased columns the product goes.
    columns = [t.INTERCEPT]
    for term in sorted(terms, key=lambda term: len(term.variables)):
        columns += t.columns_of(term, covariates, centred=t.has_parents(term, terms))
    columns += t.indicators(terms, covariates)
    x = t.matrix(columns, len(target.y))

    faults = Faults()
    mains = (covariates[term.variables[0]] for term in terms if term.main)
    for level in (part for each in mains if not each.ordered for part in each.levels.values()):
        if not level.marks_gaps and (fault := lopsided(target, level.values)):
            faults.add(f"{where} cannot use {level.name}: {fault}. {_REMEDY}")
    faults.raise_any()

    distinct = fits.independent(x.T @ x)
    keep = distinct.copy()
    for j in np.flatnonzero(distinct)[1:]:
        if fault := lopsided(target, x[:, j]):
            keep[j] = False
            if columns[j].marks_gaps:
                _leave_out(target, columns[j], record)
            else:
                faults.add(f"{where} cannot use {columns[j].name}: {fault}. {_REMEDY}")
    faults.raise_any()

    for column in compress(columns, ~distinct):
        record.note(f"The {target.name} model leaves out {column.name}: other terms determine it.")
    return _fit(target, list(compress(columns, keep)), x[:, keep], record, where)


def _fit(target: Target, columns: list[t.Column], x: Floats, record: Record, where: str) -> Model:
    """Fit columns that are independent among all who were asked."""
    seen = fits.independent(fits.cross_products(x, target.weight))
    trouble, cause = list(compress(columns, ~seen)), "a pattern of its values has no answerer"
    if not trouble:
        try:
            return fit_model(target, columns, x)
        except Separated as error:
            trouble, cause = list(error.columns), "some people's values are predicted perfectly"
    ours = [column for column in trouble if column.marks_gaps]
    if not ours:
        names = ", ".join(column.name for column in trouble)
        raise InputError(f"{where} cannot use {names}: {cause}. {_REMEDY}")
    _leave_out(target, ours[-1], record)
    keep = [column != ours[-1] for column in columns]
    return _fit(target, list(compress(columns, keep)), x[:, keep], record, where)


def _leave_out(target: Target, gaps: t.Column, record: Record) -> None:
    record.warn(f"The {target.name} model leaves out {gaps.name}, which the data cannot support.")
