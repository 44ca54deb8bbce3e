"""One graph as tables. Situations are s0, s1, ...; stages u0, u1, ...; positions w0, w1, ..."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl
from scipy.special import betaincinv

from fullsample.core.labels import domain_name
from fullsample.core.tables import Tables
from fullsample.methods.event_graphs.graph import Graph, Members, numbers, tally
from fullsample.methods.event_graphs.tree import UNRECORDED, is_missing
from fullsample.methods.event_graphs.wording import outcome_words, who

SINK = "sink"
Row = tuple[object, ...]


def table(name: str, columns: Mapping[str, type], rows: Iterable[Row]) -> pl.DataFrame:
    """Rows about the graph of this name."""
    return pl.DataFrame([(name, *row) for row in rows], {"name": str, **columns}, orient="row")


def shares(name: str, columns: Mapping[str, type], rows: Iterable[Row]) -> pl.DataFrame:
    """A table whose rows end with what `rate` gives."""
    return table(name, {**columns, "people": int, "with_outcome": int, "share": float}, rows)


def rate(graph: Graph, people: int, with_outcome: int) -> Row:
    if not graph.tree.outcome:
        return people, None, None
    return people, with_outcome, with_outcome / people if people else None


def through(graph: Graph, *members: int) -> Row:
    return rate(graph, *tally(graph.tree, members))


def graph_tables(name: str, section: str, zeros: str, graph: Graph) -> Tables:
    tree, stage = graph.tree, numbers(graph.stages)
    about = {
        "section": section,
        "variables": ", ".join(tree.variables),
        "outcome": outcome_words(tree.outcome),
        "search": graph.search,
        "equivalent_sample_size": graph.equivalent_sample_size,
        "zeros": zeros,
        "log_score": graph.log_score,
        "objective": graph.objective,
        "situations": len(tree.situations),
        "stages": len(graph.stages),
        "positions": len(graph.positions),
    }
    kinds = {key: type(value) for key, value in about.items()}
    stages = (
        (f"u{u}", tree.situations[m[0]].variable, len(m), who(tree, m), *through(graph, *m))
        for u, m in enumerate(graph.stages)
    )
    positions = (
        (f"w{w}", tree.situations[m[0]].variable, f"u{stage[m[0]]}", len(m), *through(graph, *m))
        for w, m in enumerate(graph.positions)
    )
    return {
        "event_graphs": shares(name, kinds, [(*about.values(), *through(graph, 0))]),
        "event_situations": shares(name, _SITUATION, _situations(graph)),
        "event_branches": shares(name, _BRANCH, _branches(graph)),
        "event_stages": shares(name, _STAGE, stages),
        "event_probabilities": table(name, _PROBABILITY, _probabilities(graph)),
        "event_positions": shares(name, _POSITION, positions),
        "event_edges": table(name, _EDGE, _edges(graph)),
    }


_SITUATION = {"situation": str, "variable": str, "path": str, "stage": str, "position": str}
_BRANCH = {"situation": str, "label": str, "kind": str, "child": str, "stub": bool, "prior": float}
_STAGE = {"stage": str, "variable": str, "situations": int, "who": str}
_POSITION = {"position": str, "variable": str, "stage": str, "situations": int}
_EDGE = {"position": str, "label": str, "kind": str, "target": str, "stub": bool, "people": int}
_PROBABILITY = {"stage": str, "label": str, "prior": float, "people": int}
_PROBABILITY |= {"probability": float, "lower": float, "upper": float}


def _kind(label: str) -> str:
    return "missing" if is_missing(label) else "unrecorded" if label == UNRECORDED else "answer"


def _situations(graph: Graph) -> Iterator[Row]:
    stage, position = numbers(graph.stages), numbers(graph.positions)
    for i, situation in enumerate(graph.tree.situations):
        places = domain_name(situation.answers), f"u{stage[i]}", f"w{position[i]}"
        yield f"s{i}", situation.variable, *places, *through(graph, i)


def _branches(graph: Graph) -> Iterator[Row]:
    for i, situation in enumerate(graph.tree.situations):
        for (label, edge), prior in zip(situation.edges.items(), graph.prior[i], strict=True):
            child = edge.child and f"s{edge.child}"
            figures = rate(graph, edge.people, edge.with_outcome)
            yield f"s{i}", label, _kind(label), child, edge.stub, prior, *figures


def _people(graph: Graph, members: Members, label: str) -> int:
    return sum(graph.tree.situations[i].edges[label].people for i in members)


def _probabilities(graph: Graph) -> Iterator[Row]:
    """Each label's posterior is a beta distribution: its mean and 95% limits."""
    for u, members in enumerate(graph.stages):
        labels = list(graph.tree.situations[members[0]].edges)
        prior = np.sum([graph.prior[i] for i in members], axis=0)
        people = [_people(graph, members, label) for label in labels]
        own = prior + people
        rest = own.sum() - own
        limits = np.where(rest > 0, betaincinv(own, rest, [[0.025], [0.975]]), 1.0)
        figures = (own / own.sum()).tolist(), *limits.tolist()
        yield from zip(
            [f"u{u}"] * len(labels), labels, prior.tolist(), people, *figures, strict=True
        )


def _edges(graph: Graph) -> Iterator[Row]:
    situations, position = graph.tree.situations, numbers(graph.positions)
    for w, members in enumerate(graph.positions):
        for label, edge in situations[members[0]].edges.items():
            target = f"w{position[edge.child]}" if edge.child else SINK
            stub = all(situations[i].edges[label].stub for i in members)
            yield f"w{w}", label, _kind(label), target, stub, _people(graph, members, label)
