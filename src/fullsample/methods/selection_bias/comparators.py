"""Older indicators of non-response bias, to set beside the indices."""

import numpy as np

from fullsample.methods.selection_bias.moments import MixturePatterns, WeightedMoments
from fullsample.methods.selection_bias.proxy import ProxyParameters, standardised
from fullsample.stats import fits
from fullsample.stats.types import Floats


def h1(fit: ProxyParameters, patterns: MixturePatterns) -> float:
    """H1 = |b'D| / sd(y) of Sarndal and Lundstrom (2010), for the difference D in the auxiliaries'
    means: how far linear calibration would move the mean, in standard deviations."""
    return float(abs(fit.slopes @ patterns.difference) / np.sqrt(fit.variance))


def missing_information(
    fit: ProxyParameters, patterns: MixturePatterns, population: float
) -> float:
    """The fraction B / (B + U) of Rubin (1987), for endless normal imputations of the rest.

    With s^2 the residual variance and h the leverage of the rest's mean auxiliaries, the
    variance between imputations is B = s^2 (1 - f) (1 / N + (1 - f) h). U is the completed
    population's variance of y, over N.
    """
    selected, non_selected, f = patterns.selected, patterns.non_selected, patterns.share
    residual = max(float(fit.variance - fit.slopes @ fit.covariances), 0)
    difference = non_selected.mean - selected.mean
    leverage = (1 + difference @ selected.precision @ difference) / selected.size
    between = residual * (1 - f) * (1 / population + (1 - f) * leverage)
    variance = f * fit.variance + (1 - f) * (residual + non_selected.variance(fit.slopes))
    variance += f * (1 - f) * (fit.slopes @ difference) ** 2
    return float(between / (between + variance / population))


def r_indicator(
    sample: WeightedMoments, population: WeightedMoments, rows: Floats, count: Floats
) -> tuple[float, float] | None:
    """R = 1 - 2 sd(p) (Schouten, Cobben and Bethlehem, 2009) and sd(p) / mean(p), for the chances
    p of selection under a logistic model. None if that model has no fit.

    The logistic likelihood of selection depends on who took part only through the sample's totals.
    So any response with those totals gives the same fit, and nobody need be found in `rows`.
    """
    design, count = standardised(rows, sample), count * population.size / count.sum()
    totals = np.r_[sample.size, np.zeros(len(sample.mean))]
    start = np.r_[np.log(sample.size / (population.size - sample.size)), totals[1:]]
    try:
        response = design @ np.linalg.solve(fits.cross_products(design, count), totals)
        with np.errstate(over="ignore", invalid="ignore"):  # The likelihood may have no top.
            fit = fits.maximum_likelihood(
                fits.logistic, design, response, count, start=start, steps=50
            )
    except (np.linalg.LinAlgError, fits.Separation):
        return None
    propensity = WeightedMoments.of((response - fit.residual)[:, None], count, population.size)
    spread = float(propensity.sd[0])
    return 1 - 2 * spread, spread / float(propensity.mean[0])
