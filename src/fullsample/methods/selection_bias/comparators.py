"""Older indicators of non-response bias, to set beside the indices."""

import numpy as np

from fullsample.methods.selection_bias.moments import Groups, Moments
from fullsample.methods.selection_bias.regression import Regression, standardised
from fullsample.stats import fits
from fullsample.stats.types import Floats


def h1(fit: Regression, groups: Groups) -> float:
    """How far linear calibration would move the mean, in the outcome's standard deviations."""
    return float(abs(fit.slopes @ groups.gap) / np.sqrt(fit.variance))


def missing_information(fit: Regression, groups: Groups, population: float) -> float:
    """Rubin's fraction for the mean, from endless normal imputations of the non-participants."""
    selected, others, f = groups.selected, groups.others, groups.share
    residual = max(float(fit.variance - fit.slopes @ fit.covariances), 0)
    difference = others.mean - selected.mean
    leverage = (1 + difference @ selected.precision @ difference) / selected.size
    between = residual * (1 - f) * (1 / population + (1 - f) * leverage)
    variance = f * fit.variance + (1 - f) * (residual + others.variance(fit.slopes))
    variance += f * (1 - f) * (fit.slopes @ difference) ** 2
    return float(between / (between + variance / population))


def representativeness(
    sample: Moments, population: Moments, rows: Floats, count: Floats
) -> tuple[float, float] | None:
    """The R-indicator and the propensities' coefficient of variation, if their model has a fit.

    The logistic likelihood of selection depends on who took part only through the sample's totals.
    So any response with those totals gives the same fit, and nobody need be found in `rows`.
    """
    design, count = standardised(rows, sample), count * population.size / count.sum()
    totals = np.r_[sample.size, np.zeros(len(sample.mean))]
    start = np.r_[np.log(sample.size / (population.size - sample.size)), totals[1:]]
    try:
        response = design @ np.linalg.solve(fits.cross_products(design, count), totals)
        with np.errstate(over="ignore", invalid="ignore"):  # The likelihood may have no top.
            fit = fits.fit(fits.logistic, design, response, count, start=start)
    except np.linalg.LinAlgError:
        return None
    propensity = Moments.of((response - fit.residual)[:, None], count, population.size)
    spread = float(propensity.sd[0])
    return (1 - 2 * spread, spread / float(propensity.mean[0])) if fit.converged else None
