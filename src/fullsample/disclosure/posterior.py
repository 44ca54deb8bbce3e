"""What a reader can learn from rounded sums, by the best linear unbiased combination of them.

The unknown answers y have a prior covariance, and each published figure is a line f_j'y plus a
rounding error of variance s_j^2. With K the lines' prior covariance and A = K + diag(s^2), a
target g'y whose covariance with the lines is b has its variance lowered by b'A^-1 b, and its best
estimate weighs the lines by A^-1 b (Rao, 1973, section 4a.11).
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import splu

from fullsample.stats.types import Floats, Ints

_LARGEST_DENSE = 1200
_CHUNK = 20_000_000
"""The most numbers to hold in a block of solutions."""
_MATTERS = 0.15
"""A line takes part in a disclosure if its weight is at least this share of the largest."""


class NoisyLines:
    """Solves with A. Many groups make it large but sparse, since few of them overlap."""

    def __init__(self, covariance: sparse.csr_array, noise: Floats) -> None:
        self.size = len(noise)
        floor = 1e-10 * covariance.diagonal() + 1e-300
        matrix = covariance + sparse.diags_array(noise**2 + floor)
        self.solve: Callable[[Floats], Floats]
        if self.size <= _LARGEST_DENSE:
            factor = linalg.cho_factor(matrix.toarray(), check_finite=False)
            self.solve = lambda right: linalg.cho_solve(factor, right, check_finite=False)
        else:
            options = {"SymmetricMode": True}
            self.solve = splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0, options=options).solve

    def explained(self, covariances: sparse.csc_array) -> Floats:
        """b'A^-1 b for each column b."""
        step, found = max(_CHUNK // self.size, 1), [np.zeros(0)]
        for start in range(0, covariances.shape[1], step):
            block = covariances[:, start : start + step].toarray()
            found.append(np.einsum("ij,ij->j", block, self.solve(block)))
        return np.concatenate(found)

    def culprits(self, covariance: Floats) -> Ints:
        """The lines from which a target with this covariance is worked out."""
        weight = np.abs(self.solve(covariance))
        return np.flatnonzero(weight >= _MATTERS * weight.max())


def stacked(vectors: Sequence[tuple[Ints, Floats]], people: int) -> sparse.csr_array:
    """A row for each vector, which is given as its people and their coefficients."""
    starts = np.cumsum([0, *(len(members) for members, _ in vectors)])
    members, values = (np.concatenate(part) for part in zip(*vectors, strict=True))
    return sparse.csr_array((values, members, starts), shape=(len(vectors), people))
