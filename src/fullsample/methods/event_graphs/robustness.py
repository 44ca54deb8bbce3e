"""How far a graph's stages depend on its prior."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from fullsample.core.tables import Tables
from fullsample.methods.event_graphs.graph import Belief, Graph, classes, fit, numbers
from fullsample.methods.event_graphs.tables import SENSITIVITY, STAGE_PAIRS, Cells, table
from fullsample.methods.event_graphs.wording import who

USUAL_SWEEP = (0.25, 4, 16, 64)
"""Multiples of the graph's own equivalent sample size."""


def robustness_tables(
    name: str, graph: Graph, beliefs: Sequence[Belief], sweep: bool | Sequence[float]
) -> Tables:
    """Fresh fits at each size in the sweep and, for an informed graph, under the default prior."""
    own = graph.equivalent_sample_size
    sizes = [own * times for times in USUAL_SWEEP] if sweep is True else sweep or []
    swept = [
        graph if size == own else fit(graph.tree, graph.search, size, beliefs)
        for size in sorted({own, *sizes})
    ]
    rows = [_against(graph, other, "informed" if beliefs else "equal") for other in swept]
    if beliefs:
        rows.append(_against(graph, fit(graph.tree, graph.search), "equal"))
    tables = table(SENSITIVITY, name, rows)
    if sweep:
        tables |= _pairs(name, graph, swept)
    return tables


def _against(graph: Graph, other: Graph, prior: str) -> Cells:
    kept = set(other.stages)
    changed = ", ".join(f"u{u}" for u, stage in enumerate(graph.stages) if stage not in kept)
    sizes = len(other.stages), len(other.positions)
    return (
        prior,
        other.equivalent_sample_size,
        other.log_score,
        *sizes,
        not changed,
        changed or None,
    )


def _pairs(name: str, graph: Graph, fits: Sequence[Graph]) -> Tables:
    """A block is the situations that share a stage in every fit, so pairs of blocks say it all."""
    tree, stagings = graph.tree, [numbers(each.stages) for each in fits]
    keys = [tuple(staging[i] for staging in stagings) for i in range(len(tree.situations))]
    blocks = classes(keys)
    words = [(" ".join(f"s{i}" for i in block), who(tree, block)) for block in blocks]
    rows = []
    for a, b in combinations_with_replacement(range(len(blocks)), 2):
        first, second = blocks[a][0], blocks[b][0]
        together = sum(u == v for u, v in zip(keys[first], keys[second], strict=True))
        if together and (a != b or len(blocks[a]) > 1):
            rows.append(
                (tree.situations[first].variable, *words[a], *words[b], together / len(fits))
            )
    return table(STAGE_PAIRS, name, rows)
