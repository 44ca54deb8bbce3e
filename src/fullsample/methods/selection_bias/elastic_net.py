"""A penalised proxy, for many auxiliaries: the elastic net of Zou and Hastie (2005).

On standardised columns and outcome, with a free intercept, it minimises

    RSS / 2n + penalty * (alpha * |b|_1 + (1 - alpha) * |b|^2 / 2)

by scikit-learn's coordinate descent. Cross-validation chooses alpha and the penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fullsample.methods.selection_bias.cross_validation import held_out_products, predict
from fullsample.methods.selection_bias.moments import WeightedMoments
from fullsample.methods.selection_bias.proxy import standardised
from fullsample.stats.fits import cross_products
from fullsample.stats.types import Floats, Ints

_PENALTIES_TRIED = 30
_FOLD_TOLERANCE, _FINAL_TOLERANCE = 1e-4, 1e-8
"""The duality gap at which a fit stops, as a share of the outcome's variance."""


@dataclass(frozen=True)
class PenalisedProxy:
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
    *,
    alphas: Sequence[float],
    penalty: float | None = None,
) -> PenalisedProxy:
    """The fit whose alpha and penalty have the least squared error out of fold."""
    joint = np.column_stack([z, y])
    moments = WeightedMoments.of(joint, weight, len(y))
    x, unit = standardised(joint, moments), moments.sd[-1]
    grid = [
        (alpha, _penalties(moments) / alpha if penalty is None else np.array([penalty / unit]))
        for alpha in alphas
    ]
    by_repeat, errors = zip(*(_cross_validated(x, weight, f, grid) for f in folds), strict=True)
    best = int(np.sum(errors, axis=0).argmin())
    alpha, chosen = [(alpha, each) for alpha, path in grid for each in path][best]
    whole = _path(cross_products(x, weight), alpha, np.array([chosen]), _FINAL_TOLERANCE)
    out_of_fold = predict(x[:, :-1], [each[..., best] for each in by_repeat], folds)
    return PenalisedProxy(whole[1:, 0] * unit / moments.sd[:-1], out_of_fold, alpha, chosen * unit)


def _penalties(joint: WeightedMoments) -> Floats:
    """For the lasso: down from the largest correlation with y, at which every slope is 0
    (Friedman, Hastie and Tibshirani, 2010). With few people to a column they stop sooner."""
    largest = np.abs(joint.covariance[-1, :-1] / joint.sd[:-1]).max() / joint.sd[-1]
    least = 1e-3 if joint.size > 2 * (len(joint.mean) - 1) else 1e-2
    return np.asarray(np.geomspace(1, least, _PENALTIES_TRIED) * largest)


def _cross_validated(
    x: Floats, weight: Floats, fold: Ints, grid: Sequence[tuple[float, Floats]]
) -> tuple[Floats, Floats]:
    """For one repeat: coefficients by fold, column and grid point, and each point's held-out RSS.

    x holds (1, z, y). With e = (b, -1), a fold's RSS is e' X'WX e over its own people.
    """
    held = held_out_products(x, weight, fold)
    fitted = np.stack(
        [
            np.hstack([_path(kept, alpha, path, _FOLD_TOLERANCE) for alpha, path in grid])
            for kept in held.sum(axis=0) - held
        ]
    )
    e = np.concatenate([fitted, -np.ones_like(fitted[:, :1])], axis=1)
    return fitted, (e * (held @ e)).sum(axis=(0, 1))


def _path(products: Floats, alpha: float, penalties: Floats, tolerance: float) -> Floats:
    """The intercept and slopes at each of these falling penalties, from X'WX for X = (1, z, y)."""
    from sklearn.linear_model import enet_path

    mean = products[0, 1:] / products[0, 0]
    covariance = products[1:, 1:] / products[0, 0] - np.outer(mean, mean)
    np.fill_diagonal(covariance, covariance.diagonal().clip(0))
    # Given the products, the solver reads only X's shape and y'y. With n = 1 they are covariances.
    _, slopes, _ = enet_path(
        np.zeros((1, len(mean) - 1), order="F"),
        np.sqrt(covariance[-1, -1:]),
        precompute=np.ascontiguousarray(covariance[:-1, :-1]),
        Xy=covariance[-1, :-1],
        l1_ratio=alpha,
        alphas=penalties,
        tol=tolerance,
        max_iter=100_000,
        check_input=False,
    )
    return np.vstack([mean[-1] - mean[:-1] @ slopes, slopes])
