"""Rubin's rules. The last axis of an array runs over the imputations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fullsample.stats.types import Floats


class Adjustment(NamedTuple):
    """What Rubin's variance is expected to be under a design, against what it should be."""

    factor: Floats
    """The true variance over Rubin's."""
    reach: Floats
    """Rubin's total variance over its within-imputation part."""


@dataclass(frozen=True)
class Pooled:
    estimate: Floats
    se: Floats
    df: Floats
    fmi: Floats
    mc_error: Floats
    se_rubin: Floats


def pool(
    estimates: Floats, variances: Floats, df: Floats | float, adjustment: Adjustment | None = None
) -> Pooled:
    """T = U + (1 + 1/M) B, with Barnard and Rubin's degrees of freedom from the design's `df`.

    One column of estimates is taken as complete data. An `adjustment` rescales the sampling part
    of T, and leaves alone what doubt about a shift has added to B.
    """
    m = estimates.shape[-1]
    mean, within = estimates.mean(axis=-1), np.maximum(variances.mean(axis=-1), 0)
    if m == 1:
        se, zero = np.sqrt(within), np.zeros_like(mean)
        return Pooled(mean, se, df + zero, zero + np.nan, zero, zero + np.nan)
    between = estimates.var(axis=-1, ddof=1)
    total = rubin = within + (1 + 1 / m) * between
    if adjustment is not None:
        sampling = np.minimum(within + between, within * adjustment.reach)
        total = rubin + (adjustment.factor - 1) * sampling
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(between > 0, (1 + 1 / m) * between / rubin, 0)
        observed = (1 - 2 / (np.asarray(df) + 3)) * df * (1 - share)
        pooled_df = np.where(share > 0, 1 / (share**2 / (m - 1) + 1 / observed), df)
        pooled_df = np.maximum(pooled_df, np.minimum(df, 1))  # wide limits say more than none
        fmi = np.where(share > 0, share + (1 - share) * 2 / (pooled_df + 3), 0)
    return Pooled(mean, np.sqrt(total), pooled_df, fmi, np.sqrt(between / m), np.sqrt(rubin))


def design_adjustment(
    absent: Floats, raw: tuple[Floats, Floats], residual: tuple[Floats, Floats], fitted: Floats
) -> Adjustment:
    """Compare Rubin's variance with the truth when a share `absent` of the sample is imputed.

    The imputed people are analysed as a simple random sample, so Rubin's rules miss part of the
    participants' clustering and weighting; and they charge for variation between cells, which
    the population's counts have removed. `raw` and `residual` are the participants' (design,
    simple random) variances of the answer and of its residual from the cells; `fitted` is the
    design variance of the rest. The true variance is the design variance of the residual.
    """
    present = 1 - absent
    within = present**2 * raw[0] + present * absent * raw[1]
    between = absent**2 * residual[0] + present**2 * fitted + present * absent * residual[1]
    usable = (within > 0) & (residual[0] > 0)
    total = np.where(usable, within + between, 1)
    return Adjustment(np.where(usable, residual[0] / total, 1), total / np.where(usable, within, 1))
