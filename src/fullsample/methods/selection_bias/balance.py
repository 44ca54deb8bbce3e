"""Samples that match the population by construction. Their index is zero whatever their bias."""

import numpy as np
from scipy.special import chdtr

from fullsample.methods.selection_bias.coding import Coding
from fullsample.methods.selection_bias.moments import Moments
from fullsample.stats.fits import independent
from fullsample.stats.types import Flags

_WEIGHTED, _UNWEIGHTED = 1e-3, 1e-6
"""A match counts as forced if a random sample would come as close less often than this."""


def forced(sample: Moments, population: Moments, terms: Flags, weighted: bool) -> bool:
    """Whether the means of these terms agree more closely than chance allows."""
    terms = terms.copy()
    terms[terms] = independent(sample.select(terms).covariance)
    if not terms.any() or population.size <= sample.size:
        return False
    gap = (sample.mean - population.mean)[terms]
    distance = gap @ sample.select(terms).precision @ gap
    variance = 1 / sample.size - 1 / population.size
    return bool(chdtr(terms.sum(), distance / variance) < (_WEIGHTED if weighted else _UNWEIGHTED))


def matched_terms(sample: Moments, population: Moments, coding: Coding, weighted: bool) -> Flags:
    """The terms of the auxiliaries that were calibrated, or set by quota."""
    everything = np.ones(len(coding.terms), bool)
    if forced(sample, population, everything, weighted):
        return everything
    matched = ~everything
    for column in dict(coding.terms):
        terms = coding.within([column])
        matched |= terms & forced(sample, population, terms, weighted)
    return matched
