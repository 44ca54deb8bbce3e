"""A penalised proxy, for many auxiliaries. Cross-validation chooses the penalty.

On standardised columns and outcome it minimises
RSS / 2n + penalty * (alpha * |b|_1 + (1 - alpha) * |b|^2 / 2), with a free intercept.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fullsample.methods.selection_bias.folds import held_out_products, predict
from fullsample.methods.selection_bias.moments import Moments
from fullsample.methods.selection_bias.regression import standardised
from fullsample.stats.types import Floats, Ints

_PATH = 30
_STEPS = 300
_PULL = 0.3
"""How hard ADMM pulls its two copies of the slopes together. It affects only the speed."""


@dataclass(frozen=True)
class Net:
    slopes: Floats
    """On the columns' own scale."""
    out_of_fold: Floats
    """Each person's cross-validated proxy, up to origin and unit."""
    alpha: float
    penalty: float
    """In the outcome's unit."""


def elastic_net(
    z: Floats,
    y: Floats,
    weight: Floats,
    folds: Ints,
    alphas: Sequence[float],
    penalty: float | None = None,
) -> Net:
    joint = np.column_stack([z, y])
    moments = Moments.of(joint, weight, len(y))
    x, unit = standardised(joint, moments), moments.sd[-1]
    largest = np.abs(moments.covariance[-1, :-1] / moments.sd[:-1]).max() / unit
    path = np.geomspace(1, 1e-3 if len(y) > 2 * z.shape[1] else 1e-2, _PATH) * largest
    pairs = [(a, p) for a in alphas for p in (path / a if penalty is None else [penalty / unit])]
    alpha, strength = np.array(pairs).T

    fitted, loss = [], np.zeros(len(pairs))
    for fold in folds:
        held = held_out_products(x, weight, fold)
        fitted.append(_fit_all(held.sum(axis=0) - held, strength * alpha, strength * (1 - alpha)))
        error = np.concatenate([fitted[-1], -np.ones_like(fitted[-1][:, :1])], axis=1)
        loss += (error * (held @ error)).sum(axis=(0, 1))
    best = loss.argmin()
    chosen = [each[..., best] for each in fitted]
    start = np.concatenate(chosen).mean(axis=0)[1:]
    slopes = _fit_once(moments, alpha[best], strength[best], start) * unit / moments.sd[:-1]
    return Net(slopes, predict(x[:, :-1], chosen, folds), alpha[best], strength[best] * unit)


def _fit_all(products: Floats, lasso: Floats, ridge: Floats) -> Floats:
    """Coefficients by fold, column and penalty, from each fold's products of (1, z, y).

    Over-relaxed alternating directions (ADMM), so that all penalties share one matrix inverse.
    """
    products = products / products[:, :1, :1]
    mean = products[:, 1:, :1]
    centred = products[:, 1:, 1:] - mean * mean.mT
    gram, target = centred[:, :-1, :-1], centred[:, :-1, -1:]
    inverse = np.linalg.inv(gram + _PULL * np.eye(gram.shape[1]))
    base, edge = inverse @ target, lasso / _PULL
    slopes = dual = np.zeros((*gram.shape[:2], len(lasso)))
    for _ in range(_STEPS):
        step = base + _PULL * (inverse @ (slopes - dual)) - slopes
        moved = slopes + dual + 1.7 * step
        slopes = (moved - np.clip(moved, -edge, edge)) / (1 + ridge / _PULL)
        dual = moved - slopes
        if np.abs(step).max() < 1e-5:
            break
    return np.concatenate([mean[:, -1:] - mean[:, :-1].mT @ slopes, slopes], axis=1)


def _fit_once(moments: Moments, alpha: float, penalty: float, start: Floats) -> Floats:
    """The whole sample's standardised slopes, fitted to a few rows with the sample's products."""
    from statsmodels.regression.linear_model import OLS

    correlation = moments.covariance / np.outer(moments.sd, moments.sd)
    values, vectors = np.linalg.eigh(correlation * (1 - 1 / moments.size) * len(correlation))
    rows = (vectors * np.sqrt(np.maximum(values, 0))).T
    fit = OLS(rows[:, -1], rows[:, :-1], hasconst=False).fit_regularized(
        alpha=penalty, L1_wt=alpha, start_params=start, maxiter=200, cnvrg_tol=1e-6
    )
    return np.asarray(fit.params)
