"""Pool the estimates of multiply imputed data. An array's last axis runs over the imputations."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fullsample.stats.types import Floats


@dataclass(frozen=True)
class Pooled:
    estimate: Floats
    se: Floats
    df: Floats
    fmi: Floats
    """The fraction of missing information."""
    mc_error: Floats
    """The standard error of the estimate that is due to the number of imputations."""
    se_rubin: Floats
    """The standard error by Rubin's rules, before any adjustment for the design."""


class RubinComponents(NamedTuple):
    estimate: Floats
    within: Floats
    between: Floats
    total: Floats


class DesignAdjustment(NamedTuple):
    """What Rubin's variance is expected to be under a design, against what it should be."""

    factor: Floats
    """The true variance over Rubin's."""
    total_over_within: Floats
    """The expected (U + B) / U, were sampling the only source of B."""


class VariancePair(NamedTuple):
    """The variance of one total among the participants, computed in two ways."""

    design: Floats
    simple: Floats
    """As if they were a simple random sample."""


def rubin(estimates: Floats, variances: Floats) -> RubinComponents:
    """Rubin's (1987) rules for M estimates Q_m with variances U_m:

    Q = mean(Q_m)    U = mean(U_m)    B = sum((Q_m - Q)^2) / (M - 1)    T = U + (1 + 1/M) B
    """
    m = estimates.shape[-1]
    within, between = np.maximum(variances.mean(axis=-1), 0), estimates.var(axis=-1, ddof=1)
    return RubinComponents(estimates.mean(axis=-1), within, between, within + (1 + 1 / m) * between)


def barnard_rubin_df(m: int, lam: Floats, df_complete: Floats | float) -> Floats:
    """The degrees of freedom of Barnard and Rubin (1999), where lam = (1 + 1/M) B / T:

        df_old = (M - 1) / lam^2
        df_observed = (df_complete + 1) / (df_complete + 3) * df_complete * (1 - lam)
        df = 1 / (1 / df_old + 1 / df_observed)

    `df_complete` may be infinite.
    """
    df_observed = (1 - 2 / (np.asarray(df_complete) + 3)) * df_complete * (1 - lam)
    return np.asarray(1 / (lam**2 / (m - 1) + 1 / df_observed))


def pool(
    estimates: Floats,
    variances: Floats,
    df: Floats | float,
    *,
    adjustment: DesignAdjustment | None = None,
) -> Pooled:
    """Rubin's rules, with Barnard and Rubin's degrees of freedom from the design's `df`.

    One column of estimates is taken as complete data. Estimates that are the same in every
    imputation keep the design's degrees of freedom.
    """
    m = estimates.shape[-1]
    if m == 1:
        se, zero = np.sqrt(np.maximum(variances[..., 0], 0)), np.zeros(estimates.shape[:-1])
        return Pooled(estimates[..., 0], se, df + zero, zero + np.nan, zero, zero + np.nan)
    parts = rubin(estimates, variances)
    with np.errstate(divide="ignore", invalid="ignore"):
        lam = np.where(parts.between > 0, (1 + 1 / m) * parts.between / parts.total, 0)
        pooled_df = np.where(lam > 0, barnard_rubin_df(m, lam, df), df)
        pooled_df = np.maximum(pooled_df, np.minimum(df, 1))  # wide limits say more than none
        fmi = np.where(lam > 0, lam + (1 - lam) * 2 / (pooled_df + 3), 0)
    se = np.sqrt(parts.total)
    pooled = Pooled(parts.estimate, se, pooled_df, fmi, np.sqrt(parts.between / m), se)
    if adjustment is None:
        return pooled
    return replace(pooled, se=np.sqrt(adjust_for_design(parts, adjustment)))


def adjust_for_design(parts: RubinComponents, adjustment: DesignAdjustment) -> Floats:
    """Rescale the sampling part S of Rubin's T. This adjustment is our own.

        T' = T + (factor - 1) S,    S = min(U + B, U * total_over_within)

    The cap on S leaves alone what doubt about a delta has added to B.
    """
    sampling = np.minimum(parts.within + parts.between, parts.within * adjustment.total_over_within)
    return parts.total + (adjustment.factor - 1) * sampling


def design_adjustment(
    imputed: Floats, answer: VariancePair, residual: VariancePair, fitted: Floats
) -> DesignAdjustment:
    """Compare Rubin's variance with the truth when a share q of the sample is `imputed`.

    The imputed people are analysed as a simple random sample, so Rubin's rules miss part of the
    participants' clustering and weighting; and they charge for variation between cells, which
    the population's counts have removed. Split the answer y into a part f that the cells explain
    and a residual e. With D a design variance (`fitted` is D(f)), R a simple random one, and
    p = 1 - q:

        E[U] = p^2 D(y) + p q R(y)
        E[B] = q^2 D(e) + p^2 D(f) + p q R(e)
        factor = D(e) / (E[U] + E[B])
    """
    p, q = 1 - imputed, imputed
    within = p**2 * answer.design + p * q * answer.simple
    between = q**2 * residual.design + p**2 * fitted + p * q * residual.simple
    usable = (within > 0) & (residual.design > 0)
    total = np.where(usable, within + between, 1)
    factor = np.where(usable, residual.design / total, 1)
    return DesignAdjustment(factor, total / np.where(usable, within, 1))
