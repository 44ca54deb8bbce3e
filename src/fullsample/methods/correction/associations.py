"""Regression coefficients, fitted to each completed data set and pooled."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fullsample.core.tables import Note
from fullsample.methods.correction.completed import Completed, completed
from fullsample.methods.correction.estimator import Estimator
from fullsample.methods.correction.participants import observed
from fullsample.methods.correction.predictors import term
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.methods.correction.settings import Association
from fullsample.stats import fits, regression
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Adjustment, design_adjustment, pool
from fullsample.stats.types import Flags, Floats


class _Model(NamedTuple):
    names: list[str]
    x: Floats
    y: Floats
    rows: Flags
    """Those with every value."""


def _model(sample: Sample, variable: Variable, asked: Association, data: Completed) -> _Model:
    terms = [term(sample, name, data.cell, data.values) for name in asked.terms]
    x = np.hstack([np.ones((len(data.cell), 1)), *(columns for _, columns in terms)])
    used = [data.values[n] for n in (variable.name, *asked.columns) if n in data.values]
    rows = ~np.isnan(used).any(axis=0) & (data.weight > 0)
    if sample.grid.needs_link(asked.columns):
        rows[: len(sample.cell)] &= ~sample.unlinked
    names = ["intercept", *(name for names, _ in terms for name in names)]
    return _Model(names, np.nan_to_num(x), np.nan_to_num(data.values[variable.name]), rows)


def association(
    estimator: Estimator, variable: Variable, asked: Association, scenario: str
) -> tuple[pl.DataFrame, list[Note]]:
    sample, binary = estimator.people.sample, variable.settings.kind == "binary"
    family, title = fits.logistic if binary else fits.linear, " + ".join(asked.terms)
    own = next(completed(Estimator(observed(sample, sample.weight * sample.listed))))
    seen = _model(sample, variable, asked, own)
    real = seen.rows
    keep = fits.independent(fits.cross_products(seen.x, real * 1.0))
    notes = [
        Note(
            variable.name,
            f"The regression on {title} drops {name}, which adds nothing new.",
        )
        for name, kept in zip(seen.names, keep, strict=True)
        if not kept
    ]

    estimates, variances, start = [], [], None
    for data in completed(estimator):
        model = _model(sample, variable, asked, data)
        x = model.x[:, keep]
        found = _fit(family, x, model.y, data.weight * model.rows, start)
        if found is None:
            text = f"The regression on {title} has no finite solution. Merge its thin levels."
            return pl.DataFrame(), [*notes, Note(variable.name, text, "warning")]
        start = found.coefficients
        estimates.append(start)
        spread = regression.covariance(data.design, found, x, data.root_weight * model.rows)
        variances.append(np.diag(spread))

    adjustment = None
    if estimator.adjuster:
        adjustment = _adjustment(sample, family, seen._replace(x=seen.x[:, keep]), start)
    df = regression.residual_df(sample.design.df(real), int(keep.sum()))
    pooled = pool(np.transpose(estimates), np.transpose(variances), max(df, 0), adjustment)
    lower, upper = interval(pooled.estimate, pooled.se, pooled.df)
    sides = [seen.y == 0, seen.y == 1] if binary else [np.ones(len(real), bool)]
    # A coefficient compares those who have its term with those who have no term at all.
    has = seen.x[:, keep] != 0
    indicators = np.isin(seen.x[:, keep], (0, 1)).all(axis=0) & ~has.all(axis=0)
    reference = ~has[:, indicators].any(axis=1, keepdims=True) & np.ones_like(has)
    support = [(real & side) @ who.astype(int) for side in sides for who in (has, reference)]
    table = {
        "variable": variable.name,
        "model": title,
        "family": "logistic" if binary else "linear",
        "scenario": scenario,
        "term": [name for name, kept in zip(seen.names, keep, strict=True) if kept],
        **vars(pooled),
        "lower": lower,
        "upper": upper,
        "participants": real.sum(),
        "term_participants": np.min(support, axis=0),
        "parameters": keep.sum(),
    }
    return pl.DataFrame(table, nan_to_null=True), notes


def _fit(
    family: fits.Family, x: Floats, y: Floats, weight: Floats, start: Floats | None
) -> fits.Fit | None:
    try:
        found = fits.maximum_likelihood(family, x, y, weight, start=start, tolerance=1e-7)
    except fits.Separation:
        return None
    return found if found.converged else None


def _adjustment(
    sample: Sample, family: fits.Family, model: _Model, start: Floats | None
) -> Adjustment | None:
    """From the influence of each complete participant on the coefficients."""
    weight = sample.weight * model.rows
    if (found := _fit(family, model.x, model.y, weight, start)) is None:
        return None
    influence = found.residual[:, None] * model.x @ np.linalg.inv(found.information)
    design = sample.design.variance(weight[:, None] * influence)
    both = design, sample.absent.typical_weight * weight @ influence**2
    return design_adjustment(np.array(1 - sample.response), both, both, 0 * design)
