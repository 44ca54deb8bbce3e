"""Decide whether one more sum can be published, given all those published so far.

A published figure is, at worst, an exact sum over a set of people. Whatever can be worked out
from such sums is a vector in the span of the sets' indicators. If that vector involves only the
people S, their leverages (the diagonal of the projection on the span) add up to at least 1. So
while the `few` largest leverages add up to less than 1, no combination rests on so few people.
For one set of n people each leverage is 1/n, and this is the usual threshold rule. When people
count by their contribution to a total, it is the usual dominance rule.
"""

from collections.abc import Callable, Iterable

import numpy as np

from fullsample.stats.types import Floats, Ints

Pair = tuple[int, int]
"""A set of people: those in a domain who have a trait."""

_NOBODY = 1e-6
"""The mass of an imaginary person in each atom, who makes a sum over nobody disclosive too."""


class DifferencingAudit:
    """People lie in atoms: a cell, of which domains are made, by a class, of which traits are.

    `domains` are weights over cells, and `traits` indicators over classes, one to a row.
    """

    def __init__(
        self,
        domains: Floats,
        traits: Floats,
        atom: Ints,
        mass: Floats,
        few: int,
        limit: float = 1,
        zeros: bool = True,
    ) -> None:
        self._domains, self._traits, self._few, self._limit = domains, traits, few, limit
        self._grid = domains.shape[1], traits.shape[1]
        self._nobody = _NOBODY * zeros
        weight = np.bincount(atom, mass, self._grid[0] * self._grid[1]) + self._nobody
        self._root = np.sqrt(weight)
        self._inverse = np.divide(1, weight, out=np.zeros_like(weight), where=weight > 0)
        largest = _largest(atom, mass, few)
        self._atom, self._mass = atom[largest], mass[largest]
        self._basis, self._rank = np.empty((8, len(weight))), 0
        self._leverage = np.zeros_like(weight)
        self._unexplained = domains**2 @ weight.reshape(self._grid) @ traits.T
        self._hidden = np.zeros(self._unexplained.shape, bool)

    def hide(self, pairs: Iterable[Pair]) -> None:
        """Keep these sets' sums from being worked out, however many people they hold."""
        for pair in pairs:
            self._hidden[pair] = self._unexplained[pair] > _NOBODY / 100

    def offer(self, pairs: Iterable[Pair]) -> Callable[[], None] | None:
        """None if these sums are unsafe; else the call that records them as published."""
        rank, leverage, unexplained = self._rank, self._leverage, self._unexplained
        for pair in pairs:
            if unexplained[pair] < _NOBODY / 100:
                continue
            vector = np.outer(self._domains[pair[0]], self._traits[pair[1]]).ravel() * self._root
            for _ in range(2):  # Once leaves rounding error as large as the imaginary people.
                vector -= (self._basis[:rank] @ vector) @ self._basis[:rank]
            if (length := np.linalg.norm(vector)) < _NOBODY:
                continue
            if rank == len(self._basis):
                self._basis = np.vstack([self._basis, np.empty_like(self._basis)])
            self._basis[rank] = vector = vector / length
            rank += 1
            leverage = leverage + vector**2 * self._inverse
            unexplained = unexplained - self._sums(vector * self._root) ** 2
        if rank > self._rank and self._discloses(leverage, unexplained):
            return None

        def record() -> None:
            self._rank, self._leverage, self._unexplained = rank, leverage, unexplained

        return record

    def _discloses(self, leverage: Floats, unexplained: Floats) -> bool:
        each = self._mass * leverage[self._atom]
        if len(each) > self._few:
            each = np.partition(each, -self._few)[-self._few :]
        singled_out = each.sum() + self._nobody * leverage.sum() >= self._limit - 1e-9
        return bool(singled_out or (unexplained[self._hidden] < _NOBODY / 100).any())

    def _sums(self, by_atom: Floats) -> Floats:
        """The sum over every domain by every trait."""
        return self._domains @ by_atom.reshape(self._grid) @ self._traits.T


def _largest(atom: Ints, mass: Floats, few: int) -> Ints:
    """The people who are among the `few` heaviest of their atom."""
    order = np.lexsort((-mass, atom))
    place = np.arange(len(atom)) - np.searchsorted(atom[order], atom[order])
    return order[place < few]
