"""Design-based inference for a weighted fit: the sandwich covariance, and Wald tests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fullsample.stats.fits import Fit
from fullsample.stats.replicates import AnyDesign, JoinedDesign
from fullsample.stats.types import Flags, Floats


def covariance(
    design: AnyDesign | JoinedDesign, fit: Fit, x: Floats, weight: Floats, rows: Flags | None = None
) -> Floats:
    """A^-1 V(weight * residual * x) A^-1, for one exact fit to all the design's rows.

    A is the information and V the design's variance of a total (Binder, 1983).
    Leave a row out by a weight of 0. `rows` are those in use, for the `average` rule.
    """
    root = design.root(design.totals(x, weight * fit.residual), rows)
    return sandwich(fit.information, root)


def sandwich(information: Floats, root: Floats) -> Floats:
    """The same from `Design.root` of the scores' cluster totals."""
    half = np.linalg.inv(information) @ root.T
    return half @ half.T


def residual_df(design_df: int, coefficients: int) -> int:
    """What a model leaves of the design's degrees of freedom. The intercept costs none."""
    return design_df + 1 - coefficients


@dataclass(frozen=True)
class FTest:
    """An F statistic on (`terms`, `df`) degrees of freedom."""

    statistic: float
    terms: int
    df: float

    @property
    def log_p(self) -> float:
        return float(log_tail(self.statistic, self.terms, self.df))

    @property
    def p(self) -> float:
        return float(np.exp(self.log_p))


def wald(estimates: Floats, covariance: Floats, df: float) -> FTest:
    """The Wald test that all k estimates b are 0: F = b' V^-1 b / k, on (k, df) degrees of freedom.

    NaN where df < 1 or their covariance V is singular.
    """
    terms, se = len(estimates), np.sqrt(np.diag(covariance))
    if df >= 1 and (se > 0).all():
        values, vectors = np.linalg.eigh(covariance / np.outer(se, se))
        if values[0] > 1e-12:
            return FTest(float(((estimates / se) @ vectors) ** 2 @ (1 / values)) / terms, terms, df)
    return FTest(np.nan, terms, df)


def log_tail(statistic: ArrayLike, terms: ArrayLike, df: ArrayLike) -> Floats:
    """log P(F > statistic), which still ranks tests where p underflows. NaN where df < 1."""
    a, b = np.where(np.greater_equal(df, 1), df, np.nan) / 2, np.divide(terms, 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        x = a / (a + b * statistic)
        p = special.betainc(a, b, x)
        # The incomplete beta function's series, summed as if it were geometric.
        first = a * np.log(x) + b * np.log1p(-x) - np.log(a) - special.betaln(a, b)
        tiny = first - np.log1p(-x * (a + b) / (a + 1))
        return np.asarray(np.where(p > 1e-300, np.log(p), tiny))
