"""Albert and Chib's probit sampler, person by person: the check on our large-sample form of it."""

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from fullsample.methods.selection_bias.proxy import ProxyParameters


class Gibbs:
    """Stands in for a `ProbitProxy` wherever its draws are taken."""

    def __init__(self, z: np.ndarray, y: np.ndarray) -> None:
        self.z, self.side = z - z.mean(axis=0), 2 * y - 1

    def draw(self, rng: np.random.Generator, draws: int, sample: object) -> ProxyParameters:
        n, burn_in = len(self.z), 200
        design = np.column_stack([np.ones(n), self.z])
        inverse = np.linalg.inv(design.T @ design)
        root, b, kept = np.linalg.cholesky(inverse), np.zeros(len(inverse)), []
        for _ in range(burn_in + draws):
            eta = design @ b
            u = eta - self.side * ndtri_exp(log_ndtr(self.side * eta) - rng.exponential(size=n))
            b = inverse @ (u @ design) + root @ rng.standard_normal(len(b))
            kept.append((b[1:], b[0], u.mean(), u @ self.z / (n - 1), u.var(ddof=1)))
        return ProxyParameters(*map(np.array, zip(*kept[burn_in:], strict=True)))
