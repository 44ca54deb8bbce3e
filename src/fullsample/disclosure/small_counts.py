"""Find small counts that can be worked out from published shares.

People fall into classes by the traits that the shares count, such as "ever, but not last year".
A thin cell is a set of people and a class, or a trait, with fewer members than the threshold. A
union of cells can be under the threshold only if each is thin, so the targets are the thin cells
and their unions. A target is disclosed if the best unbiased estimate of it has a standard error
under `PROTECTION`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fullsample.disclosure.posterior import NoisyLines
from fullsample.stats.types import Floats, Ints

PROTECTION = 0.75
"""In people: the least standard error that a small count may be left with. At 0.5 / 0.674 the best
guess at it is wrong as often as right."""
_RAREST_CLASS = 0.05
"""A reader is taken to allow each class at least this share, however rare it really is."""
_MOST_SEARCHED, _DEEPEST = 150, 8


@dataclass(frozen=True, repr=False)
class ThinCells:
    """The targets. They depend on the data alone, and not on what is published."""

    sets: sparse.csr_array
    """Sets of people, by people."""
    classes: Floats
    """Sets of classes, by classes: each single class, and each trait and its complement."""
    cell_set: Ints
    cell_class: Ints
    count: Floats
    """For each thin cell: its row of `sets`, its row of `classes`, and its people."""
    unions: sparse.csr_array
    """Targets by thin cells: each alone, then those that a table's totals leave as a remainder."""

    @classmethod
    def of(
        cls,
        sets: sparse.csr_array,
        partition: Ints,
        in_class: Floats,
        classes: Floats,
        threshold: int,
    ) -> ThinCells:
        """`sets` are those of any row, withheld or not, and those of one `partition` are the groups
        of one table. `in_class` is people by classes."""
        counts, overlap = sets @ in_class @ classes.T, sparse.coo_array(sets @ sets.T)
        size = np.asarray(sets.sum(axis=1))
        nested = (overlap.data == size[overlap.col]) & (overlap.row != overlap.col)
        outer, inner = overlap.row[nested], overlap.col[nested]
        # One set less another inside it, as when an age band has moved by a year.
        left = (counts[outer] - counts[inner] < threshold) & (counts[outer] >= threshold)
        left &= (size[outer] > size[inner])[:, None]
        wanted = left.any(axis=1)
        every = sparse.vstack([sets, sets[outer[wanted]] - sets[inner[wanted]]], format="csr")
        every_count = np.vstack([counts, (counts[outer] - counts[inner])[wanted]])
        cell_set, cell_class = np.nonzero(np.vstack([counts < threshold, left[wanted]]))
        count = every_count[cell_set, cell_class]
        single = classes.sum(axis=1) == 1
        remainders = _remainders(cell_set, cell_class, single, outer, inner, partition)
        kept = [cells for cells in remainders if len(cells) > 1 and count[cells].sum() < threshold]
        members = [*np.arange(len(count))[:, None], *kept]
        starts = np.cumsum([0, *map(len, members)])
        flat = np.concatenate([np.zeros(0, np.intp), *members])
        unions = sparse.csr_array((np.ones(len(flat)), flat, starts), (len(members), len(count)))
        return cls(every, classes, cell_set, cell_class, count, unions)


def _remainders(
    cell_set: Ints,
    cell_class: Ints,
    single: Sequence[bool],
    outer: Ints,
    inner: Ints,
    partition: Ints,
) -> list[list[int]]:
    """The thin cells of one class and table within a larger set, and a set's thin classes."""
    parents: dict[int, list[int]] = {}
    for parent, child in zip(outer.tolist(), inner.tolist(), strict=True):
        parents.setdefault(child, []).append(parent)
    found: dict[tuple[int, ...], list[int]] = {}
    for cell, (own, kind) in enumerate(zip(cell_set.tolist(), cell_class.tolist(), strict=True)):
        for parent in parents.get(own, ()):
            found.setdefault((parent, partition[own], kind), []).append(cell)
            if single[kind]:
                found.setdefault((parent, partition[own]), []).append(cell)
        if single[kind]:
            found.setdefault((own,), []).append(cell)
    return [list(cells) for cells in dict.fromkeys(map(tuple, found.values()))]


@dataclass(frozen=True, repr=False)
class CountSearch:
    """A search of the thin cells, given some published lines."""

    thin: ThinCells
    lines: sparse.csr_array
    traits: Floats
    """Lines by classes: 1 where the line counts the class."""
    noise: Floats
    shares: Floats
    """Each class's share of everybody."""
    threshold: int
    people: Floats
    """How many people each column stands for."""

    def disclosing_lines(self, weightings: Sequence[Floats]) -> Iterator[Ints]:
        """For each target that is disclosed under any of these weights, the lines that do it."""
        thin = self.thin
        if not len(thin.count):
            return
        solver = NoisyLines(self._covariance(self.lines, self.traits), self.noise)
        classes = thin.classes[thin.cell_class]
        for weight in weightings:
            cells = sparse.csr_array(thin.sets @ sparse.diags_array(weight))[thin.cell_set]
            shared = self._covariance(self.lines, self.traits, cells, classes).tocsc()
            prior = self._covariance(cells, classes)
            targets = sparse.csc_array(shared @ thin.unions.T)
            own = np.asarray((thin.unions @ prior).multiply(thin.unions).sum(axis=1))
            members = thin.unions @ thin.sets[thin.cell_set].sum(axis=1)
            typical = thin.unions @ cells.sum(axis=1) / np.maximum(members, 1)
            explained = solver.explained(targets)
            disclosed = _disclosed(own, explained, typical)
            for target in np.flatnonzero(disclosed):
                yield solver.culprits(targets[:, [target]].toarray()[:, 0])
            if not disclosed.any():
                share = (explained / np.maximum(own, 1e-300))[: len(thin.count)]
                tied = np.argsort(-share, kind="stable")[:_MOST_SEARCHED]
                tied = tied[share[tied] > 0.1]
                block = shared[:, tied].toarray()
                known = block.T @ solver.solve(block)
                scale = float(typical[tied].max(initial=1))
                for union in self._unions(prior[tied][:, tied].toarray(), known, tied, scale):
                    yield solver.culprits(block @ union)

    def _unions(self, prior: Floats, known: Floats, cells: Ints, scale: float) -> Iterator[Floats]:
        """From each thin cell, keep adding the one that leaves the least doubt about their sum."""
        count, doubt = self.thin.count[cells], prior - known
        member, growing = np.eye(len(cells)), np.ones(len(cells), bool)
        for _ in range(_DEEPEST if len(cells) > 1 else 0):
            added = 2 * member @ doubt + np.diag(doubt)
            added[(member > 0) | ((member @ count)[:, None] + count >= self.threshold)] = np.inf
            growing &= np.isfinite(added.min(axis=1))
            member[growing, added.argmin(axis=1)[growing]] = 1
            own, explained = (np.einsum("ij,ij->i", member @ m, member) for m in (prior, known))
            found = growing & _disclosed(own, explained, scale)
            yield from np.unique(member[found], axis=0)
            growing &= ~found
            if not growing.any():
                return

    @cached_property
    def _class_covariance(self) -> Floats:
        """Of one person's class: diag(p) - pp', as for one multinomial draw."""
        p = np.maximum(self.shares, _RAREST_CLASS)
        p = p / p.sum()
        return np.asarray(np.diag(p) - np.outer(p, p))

    def _covariance(
        self,
        sums: sparse.csr_array,
        counted: Floats,
        others: sparse.csr_array | None = None,
        theirs: Floats | None = None,
    ) -> sparse.csr_array:
        """Between counts: the overlap of their people, times the covariance of their classes."""
        others, theirs = (sums, counted) if others is None or theirs is None else (others, theirs)
        overlap = sparse.coo_array(sums @ sparse.diags_array(self.people) @ others.T)
        left = (counted @ self._class_covariance)[overlap.row]
        overlap.data = overlap.data * np.einsum("ij,ij->i", left, theirs[overlap.col])
        return overlap.tocsr()


def _disclosed(prior: Floats, explained: Floats, weight: Floats | float) -> np.ndarray:
    """Whether the unbiased estimate's variance, prior * (prior - explained) / explained, is under
    that of `PROTECTION` people of this weight."""
    return np.asarray(
        (prior > 1e-12) & (prior * (prior - explained) < (PROTECTION * weight) ** 2 * explained)
    )
