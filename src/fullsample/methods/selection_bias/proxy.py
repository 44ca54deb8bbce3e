"""Fit and judge the proxy, and make from it the model that gives the indices."""

import numpy as np

from fullsample.methods.selection_bias import folds
from fullsample.methods.selection_bias.coefficients import Coefficients, Given, Partial
from fullsample.methods.selection_bias.means import Mean
from fullsample.methods.selection_bias.moments import Groups
from fullsample.methods.selection_bias.problem import SPARE, Problem, Undefined
from fullsample.methods.selection_bias.proportions import Proportion, biserial
from fullsample.methods.selection_bias.regression import Linear, Probit, standardised
from fullsample.stats.fits import independent
from fullsample.stats.types import Floats

Model = Mean | Proportion | Coefficients


def build(problem: Problem) -> Model:
    section, sample = problem.context.section, problem.sample
    regression = Linear.fit(sample.joint) if section.kind == "continuous" else _probit(problem)
    fit = regression.fitted
    x: Floats = sample.z @ fit.slopes + (fit.proxy_mean - fit.slopes @ sample.moments.mean)
    if np.ptp(x) < 1e-9 * np.sqrt(fit.variance):
        raise Undefined("the proxy is too weak: the auxiliaries do not predict the variable.")
    groups = problem.groups().worth(sample.effective_size(x))
    if groups.selected.size < len(fit.slopes) + SPARE / 2:
        raise Undefined("the weights or clusters leave too small an effective sample.")
    if groups.others.size < 2:
        raise Undefined("the benchmark survey has too few people to describe the population.")
    if section.predictors:
        return _coefficients(problem, regression, groups)

    if section.refitted:
        x = _out_of_fold(problem, regression)
    if isinstance(regression, Linear):
        return Mean(regression, groups, sample.correlation(x))
    mean = float(np.average(x, weights=sample.weight))
    variance = float(np.average((x - mean) ** 2, weights=sample.weight))
    correlation = biserial(x, sample.y, sample.weight)
    return Proportion(regression, groups, correlation, sample.joint.mean[-1], mean, variance)


def _probit(problem: Problem) -> Probit:
    sample = problem.sample
    fit = Probit.fit(sample.z, sample.y, sample.weight, sample.moments)
    if fit.complete:
        raise Undefined(
            "the auxiliaries predict every answer exactly (complete separation). Name fewer, and "
            "none from which the variable was made."
        )
    if fit.separating.any():
        problem.context.note(
            f"Separation: some values of {problem.coding.columns(fit.separating)} go with only "
            "one answer. A weak prior keeps the probit fit finite. Merge rare categories."
        )
    return fit


def _out_of_fold(problem: Problem, regression: Linear | Probit, first: int = 0) -> Floats:
    """The cross-validated predictor, made of the design's columns from `first` on."""
    sample, fold = problem.sample, problem.folds()
    if isinstance(regression, Linear):
        design = standardised(sample.z, sample.moments)
        fits = folds.refit_linear(design, sample.y - sample.joint.mean[-1], sample.weight, fold)
    else:
        design, eta = regression.design, regression.newton.eta
        fits = folds.refit_probit(design, sample.y, sample.weight, fold, eta, regression.penalty)
    return folds.predict(design[:, first:], [each[:, first:] for each in fits], fold)


def _coefficients(problem: Problem, regression: Linear | Probit, groups: Groups) -> Coefficients:
    section, sample, fit = problem.context.section, problem.sample, regression.fitted
    width = int(problem.coding.within(section.predictors).sum())
    others = groups.others.select(slice(width))
    if not width or others.size < width + 3 or not independent(others.covariance).all():
        raise Undefined("its model cannot be fitted to the non-participants' predictors.")
    partial = Partial.of(fit, groups, width)
    if min(partial.x.residual, partial.y.residual) < 1e-12 * fit.variance:
        raise Undefined("the proxy is too weak: the auxiliaries add nothing to the predictors.")
    correlation, observed = partial.correlation, partial.y.coefficients
    if section.refitted:
        # For a binary outcome, the latent correlation is shrunk as the observed one is.
        fitted = sample.z[:, width:] @ fit.slopes[width:]
        unseen = _out_of_fold(problem, regression, first=width + 1)
        correlation *= sample.correlation(unseen, width) / sample.correlation(fitted, width)
    if isinstance(regression, Probit):
        predictors = sample.moments.select(slice(width))
        own = Probit.fit(sample.z[:, :width], sample.y, sample.weight, predictors).fitted
        observed = Given.of(predictors, own.mean, own.covariances, own.variance).coefficients
    return Coefficients(regression, groups, min(correlation, 1), observed)
