"""Pool the estimates of multiply imputed data. An array's last axis runs over the imputations."""

from dataclasses import dataclass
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
    """The standard error by Rubin's rules."""


class RubinComponents(NamedTuple):
    estimate: Floats
    within: Floats
    between: Floats
    total: Floats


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


def pool(estimates: Floats, variances: Floats, df: Floats | float) -> Pooled:
    """Rubin's rules, with Barnard and Rubin's degrees of freedom from the design's `df`.

    One column of estimates is taken as complete data. Estimates that are the same in every
    imputation keep the design's degrees of freedom.
    """
    m = estimates.shape[-1]
    if m == 1:
        se, zero = np.sqrt(np.maximum(variances[..., 0], 0)), np.zeros(estimates.shape[:-1])
        return Pooled(estimates[..., 0], se, df + zero, zero + np.nan, zero, zero + np.nan)
    return from_components(*rubin(estimates, variances)[:3], m, df)


def from_components(
    estimate: Floats, within: Floats, between: Floats, m: int, df: Floats | float
) -> Pooled:
    """The same for m imputations, from their variances within and between."""
    total = within + (1 + 1 / m) * between + 0 * estimate
    with np.errstate(divide="ignore", invalid="ignore"):
        lam = np.where(between > 0, (1 + 1 / m) * between / total, 0)
        pooled_df = np.where(lam > 0, barnard_rubin_df(m, lam, df), df)
        pooled_df = np.maximum(pooled_df, np.minimum(df, 1))  # wide limits say more than none
        fmi = np.where(lam > 0, lam + (1 - lam) * 2 / (pooled_df + 3), 0)
    se = np.sqrt(total)
    return Pooled(estimate, se, pooled_df, fmi, np.sqrt(between / m), se)
