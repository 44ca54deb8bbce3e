"""Sets of paths in plain words."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from fullsample.core.labels import in_order
from fullsample.core.text import listed
from fullsample.methods.event_graphs.tree import Condition, Tree

MOST_CLAUSES = 12

_Clause = tuple[frozenset[str], ...]
"""For each variable, the labels allowed: none where the variable was not asked."""


def outcome_words(outcome: Condition) -> str:
    return ", or ".join(f"{name} is {listed(labels, 'or')}" for name, labels in outcome.items())


def who(tree: Tree, members: Iterable[int]) -> str:
    """Such as "sex is male and age is 20-39 or 40-59; or sex is female": these paths exactly."""
    paths = (tree.situations[i].answers for i in members)
    clauses = [tuple(frozenset([p[v]] if v in p else ()) for v in tree.variables) for p in paths]
    for column in reversed(range(len(tree.variables))):
        clauses = _joined(clauses, column)
    said = [_say(tree, clause) for clause in clauses[:MOST_CLAUSES]]
    if more := clauses[MOST_CLAUSES:]:
        said.append(f"one of {len(more)} more combinations" if more[1:] else _say(tree, more[0]))
    return "; or ".join(said)


def _joined(clauses: list[_Clause], column: int) -> list[_Clause]:
    """Clauses that differ in this column alone become one."""
    labels = defaultdict[tuple[_Clause, bool, _Clause], frozenset[str]](frozenset)
    for clause in clauses:
        labels[clause[:column], bool(clause[column]), clause[column + 1 :]] |= clause[column]
    return [(*before, joined, *after) for (before, _, after), joined in labels.items()]


def _say(tree: Tree, clause: _Clause) -> str:
    parts = [
        f"{variable} is {_either(labels)}"
        for variable, labels in zip(tree.variables, clause, strict=True)
        if 0 < len(labels) < len(tree.labels[variable])
    ]
    return listed(parts) or "everyone"


@lru_cache(1024)
def _either(labels: frozenset[str]) -> str:
    return listed(in_order(labels), "or")
