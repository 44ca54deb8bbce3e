"""What the missing edges suggest. Observed data cannot tell MAR from MNAR, so these are hints."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fullsample.methods.event_graphs.graph import Graph, numbers
from fullsample.methods.event_graphs.search import MergeGroup, find_stages
from fullsample.methods.event_graphs.tree import (
    UNRECORDED,
    Edge,
    Situation,
    Tree,
    is_missing,
    pooled,
)

STRONG_EVIDENCE = -3.0
"""A log Bayes factor below this is taken as a real difference. It is a convention."""

MCAR = "consistent with MCAR"
MAR = "not MCAR; consistent with MAR given the earlier variables"
RELATED = "related to the outcome: MNAR, or MAR given the outcome or a later variable"
INCONCLUSIVE = "inconclusive"
NOT_READ = "not read: that needs a later outcome, known for everyone"


@dataclass(frozen=True)
class MissingnessReading:
    variable: str
    indicator_stages: int
    """How many different chances of being missing the situations have."""
    log_bayes_factors: dict[int, float]
    """By situation, for an equal outcome rate among the missing and the observed."""
    words: str


@dataclass(frozen=True)
class Hint:
    """Where one position's missing edge leads, beside the observed ones."""

    position: int
    label: str
    edge: Edge
    joins: list[str]
    """The observed labels that lead to the same position."""
    rate: str
    """Whether its outcome rate is above, below or within the observed labels' rates."""


def outcome_is_known(tree: Tree) -> bool:
    """Whether that is so for everybody."""
    return all(tree.outcome_is_known(answers) for answers, _ in tree.paths)


def readings(graph: Graph) -> Iterator[MissingnessReading]:
    """Split each variable into "is it missing?" and its answer, and read the first part."""
    tree = graph.tree
    for variable in tree.variables:
        if not any(map(is_missing, tree.labels[variable])):
            continue
        places = [
            i for i, s in enumerate(tree.situations) if s.variable == variable and _open(tree, s)
        ]
        if not places:
            continue
        sides = np.array([_sides(tree.situations[i]) for i in places], float)
        weight = np.array([sum(graph.prior[i]) for i in places])
        indicator = MergeGroup.of(np.outer(weight, [0.5, 0.5]), sides.sum(axis=2))
        stages = int(find_stages(indicator, graph.search).max()) + 1
        if not (_before_outcome(tree, variable) and outcome_is_known(tree)):
            yield MissingnessReading(variable, stages, {}, NOT_READ)
            continue
        prior = np.outer(weight, [0.25, 0.25])
        missing, observed = MergeGroup.of(prior, sides[:, 0]), MergeGroup.of(prior, sides[:, 1])
        score = missing.score
        gains = score(missing.rows + observed.rows) - score(missing.rows) - score(observed.rows)
        both = sides.sum(axis=2).all(axis=1)
        factors = {i: float(g) for i, g, keep in zip(places, gains, both, strict=True) if keep}
        yield MissingnessReading(variable, stages, factors, _words(stages, list(factors.values())))


def _words(indicator_stages: int, factors: list[float]) -> str:
    if factors and min(factors) < STRONG_EVIDENCE:
        return RELATED
    if factors and min(factors) > 0:
        return MCAR if indicator_stages == 1 else MAR
    return INCONCLUSIVE


def _open(tree: Tree, situation: Situation) -> bool:
    """Whether the answer could be either missing or observed here."""
    labels = (x for x in tree.labels[situation.variable] if x != UNRECORDED)
    possible = (x for x in labels if tree.allows({**situation.answers, situation.variable: x}))
    return len(set(map(is_missing, possible))) == 2


def _sides(situation: Situation) -> list[list[int]]:
    """The missing, then the observed: each as people with and without the outcome."""
    recorded = [(is_missing(x), edge) for x, edge in situation.edges.items() if x != UNRECORDED]
    sides = (pooled(e for gone, e in recorded if gone == wanted) for wanted in (True, False))
    return [[side.with_outcome, side.people - side.with_outcome] for side in sides]


def _before_outcome(tree: Tree, variable: str) -> bool:
    later = tree.variables[tree.variables.index(variable) + 1 :]
    return variable not in tree.outcome and any(name in tree.outcome for name in later)


def hints(graph: Graph) -> Iterator[Hint]:
    """The paper's reading. Not joining is no evidence: the next edges may differ by design."""
    tree, position = graph.tree, numbers(graph.positions)
    for number, members in enumerate(graph.positions):
        first = tree.situations[members[0]]
        if not _before_outcome(tree, first.variable):
            continue
        edges = {x: pooled(tree.situations[i].edges[x] for i in members) for x in first.edges}
        target = {x: e.child and position[e.child] for x, e in first.edges.items()}
        observed = [x for x, e in edges.items() if e.known and not is_missing(x)]
        observed = [x for x in observed if x != UNRECORDED]
        rates = [edges[x].with_outcome / edges[x].known for x in observed]
        for label, edge in edges.items():
            if is_missing(label) and edge.known and observed:
                own = edge.with_outcome / edge.known
                rate = "above" if own > max(rates) else "below" if own < min(rates) else "within"
                joins = [x for x in observed if target[x] and target[x] == target[label]]
                yield Hint(number, label, edge, joins, rate)


def missing_by_level(tree: Tree, outcome: str) -> Iterator[tuple[str, str, int, int]]:
    """For each variable with gaps and level of the outcome: the people asked, and those missing."""
    for variable in tree.variables:
        if variable == outcome or not any(map(is_missing, tree.labels[variable])):
            continue
        asked, missing = Counter[str](), Counter[str]()
        for answers, people in tree.paths:
            if outcome in answers and answers.get(variable, UNRECORDED) != UNRECORDED:
                asked[answers[outcome]] += people
                missing[answers[outcome]] += people * is_missing(answers[variable])
        yield from ((variable, level, asked[level], missing[level]) for level in sorted(asked))
