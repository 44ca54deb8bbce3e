"""A model of one covariate, fitted to its distinct values rather than to every row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fullsample.methods.item_nonresponse.covariates import Covariate
from fullsample.methods.item_nonresponse.models import Separated, Target, fit_model
from fullsample.methods.item_nonresponse.terms import Column, matrix
from fullsample.stats import fits
from fullsample.stats.regression import covariance
from fullsample.stats.types import Floats


@dataclass(frozen=True)
class Marginal:
    coefficients: Floats
    covariance: Floats
    design_df: int


def marginal_fit(
    target: Target, covariate: Covariate, columns: Sequence[Column]
) -> Marginal | None:
    """On the rows where the covariate is present. None if the columns cannot be fitted."""
    weight = target.weight * (covariate.code != covariate.gap)
    x, total = matrix(columns, len(weight)), covariate.totals(weight)
    by_value = np.zeros((len(total), len(columns)))
    by_value[covariate.code] = x
    if not fits.independent(fits.cross_products(by_value, total)).all():
        return None
    mean = covariate.totals(weight * target.y) / np.where(total > 0, total, 1)
    if target.binary and (not mean.any() or (mean[total > 0] == 1).all()):
        return None
    try:
        fit = fit_model(replace(target, y=mean, weight=total), columns, by_value).fit
    except Separated:
        return None
    residual = target.y - (mean - fit.residual)[covariate.code]
    found = covariance(target.design, replace(fit, residual=residual), x, weight, weight > 0)
    return Marginal(fit.coefficients, found, target.design.df(weight > 0))
