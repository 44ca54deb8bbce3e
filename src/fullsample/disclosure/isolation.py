"""Find combinations of published sums that rest on a few people, or are dominated by them.

Let H be the share of each person's variance and covariance that the lines explain. If some
combination of the lines involves only the people S, then H restricted to S has the eigenvalue 1,
less what rounding hides. For one group of n people and any k of them that eigenvalue is k/n, so a
limit on it is the usual threshold rule. If people's variances are their contributions to a total,
it is the share of the k largest, and a limit on it is the usual dominance rule.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from fullsample.disclosure.posterior import NoisyLines
from fullsample.stats.types import Floats, Ints


def isolating_lines(
    lines: sparse.csr_array, noise: Floats, variance: Floats, *, few: int, limit: float
) -> Iterator[Ints]:
    """For each set of `few` people whose eigenvalue reaches `limit`, the lines that isolate it.

    `lines` has a column for each person, whose answer has the prior `variance`. Such a set holds
    somebody whose own leverage H_ii is limit / few or more, and its other members are those whose
    answers the lines tie most closely to that person's.
    """
    scaled = sparse.csr_array(lines @ sparse.diags_array(np.sqrt(variance)))
    solver, by_person = NoisyLines(scaled @ scaled.T, noise), scaled.tocsc()
    leverage = _leverages(solver, by_person)
    suspects = np.flatnonzero(leverage >= limit / few - 1e-9)
    for person in _without_twins(suspects, leverage, by_person):
        ties = np.abs(solver.solve(by_person[:, [person]].toarray())[:, 0] @ scaled)
        ties[person] = np.inf
        together = by_person[:, np.argpartition(ties, -min(few, len(ties)))[-few:]].toarray()
        values, vectors = np.linalg.eigh(together.T @ solver.solve(together))
        if values[-1] >= limit:
            yield solver.culprits(together @ vectors[:, -1])


def _leverages(solver: NoisyLines, by_person: sparse.csc_array) -> Floats:
    """Each person's f'A^-1 f, through one inverse, since people far outnumber lines."""
    inverse, people = solver.solve(np.eye(solver.size)), by_person.T.tocsr()
    step = max(10_000_000 // solver.size, 1)
    blocks = (people[start : start + step] for start in range(0, people.shape[0], step))
    return np.concatenate([block.multiply(block @ inverse).sum(axis=1) for block in blocks])


def _without_twins(suspects: Ints, leverage: Floats, by_person: sparse.csc_array) -> Iterator[int]:
    """One suspect for each leverage and set of lines, the highest first. The others are alike."""
    seen = set()
    for person in suspects[np.argsort(-leverage[suspects], kind="stable")]:
        own = by_person.indices[by_person.indptr[person] : by_person.indptr[person + 1]]
        if (key := (round(float(leverage[person]), 3), own.tobytes())) not in seen:
            seen.add(key)
            yield int(person)
