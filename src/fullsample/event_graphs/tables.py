"""One graph as tables. Situations are s0, s1, ...; stages u0, u1, ...; positions w0, w1, ..."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import polars as pl
from scipy.special import betaincinv

from fullsample.event_graphs.graph import Graph, Members, numbers, tally
from fullsample.event_graphs.tree import UNRECORDED, is_missing
from fullsample.event_graphs.wording import outcome_words, who
from fullsample.labels import domain_name
from fullsample.tables import Tables

SINK = "sink"
Row = tuple[object, ...]
_PEOPLE = {"people": int, "with_outcome": int, "share": float}


def table(name: str, columns: Mapping[str, type], rows: Iterable[Row]) -> pl.DataFrame:
    """Rows about the graph of this name."""
    return pl.DataFrame([(name, *row) for row in rows], {"name": str, **columns}, orient="row")


def shares(name: str, columns: Mapping[str, type], rows: Iterable[Row]) -> pl.DataFrame:
    """A table whose rows end with what `rate` gives."""
    return table(name, {**columns, **_PEOPLE}, rows)


def rate(graph: Graph, people: int, with_outcome: int) -> Row:
    if not graph.tree.outcome:
        return people, None, None
    return people, with_outcome, with_outcome / people if people else None


def graph_tables(name: str, section: str, zeros: str, graph: Graph) -> Tables:
    tree, stage, position = graph.tree, numbers(graph.stages), numbers(graph.positions)

    def through(members: Members) -> Row:
        return rate(graph, *tally(tree, members))

    about: dict[str, str | float] = {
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
    situations = (
        (
            f"s{i}",
            s.variable,
            domain_name(s.answers),
            f"u{stage[i]}",
            f"w{position[i]}",
            *through((i,)),
        )
        for i, s in enumerate(tree.situations)
    )
    branches = (
        (
            f"s{i}",
            label,
            _kind(label),
            e.child and f"s{e.child}",
            prior,
            *rate(graph, e.people, e.with_outcome),
        )
        for i, s in enumerate(tree.situations)
        for (label, e), prior in zip(s.edges.items(), graph.prior[i], strict=True)
    )
    stages = (
        (f"u{u}", tree.situations[m[0]].variable, len(m), who(tree, m), *through(m))
        for u, m in enumerate(graph.stages)
    )
    positions = (
        (f"w{w}", tree.situations[m[0]].variable, f"u{stage[m[0]]}", len(m), *through(m))
        for w, m in enumerate(graph.positions)
    )
    return {
        "event_graphs": shares(
            name,
            {key: type(value) for key, value in about.items()},
            [(*about.values(), *through((0,)))],
        ),
        "event_situations": shares(
            name,
            dict.fromkeys(("situation", "variable", "path", "stage", "position"), str),
            situations,
        ),
        "event_branches": shares(
            name,
            {"situation": str, "label": str, "kind": str, "child": str, "prior": float},
            branches,
        ),
        "event_stages": shares(
            name, {"stage": str, "variable": str, "situations": int, "who": str}, stages
        ),
        "event_probabilities": _probabilities(name, graph),
        "event_positions": shares(
            name, {"position": str, "variable": str, "stage": str, "situations": int}, positions
        ),
        "event_edges": table(
            name,
            dict.fromkeys(("position", "label", "kind", "target"), str)
            | {"people": int, "probability": float},
            _edges(graph),
        ),
    }


def _kind(label: str) -> str:
    return "missing" if is_missing(label) else "unrecorded" if label == UNRECORDED else "answer"


def _counts(graph: Graph, members: Members) -> list[int]:
    edges = (graph.tree.situations[i].edges.values() for i in members)
    return [sum(edge.people for edge in alike) for alike in zip(*edges, strict=True)]


def _posterior(graph: Graph, stage: Members) -> Iterator[tuple[str, float, int, float]]:
    """Each label with its prior weight, its people and the stage's whole weight."""
    prior = [sum(alike) for alike in zip(*(graph.prior[i] for i in stage), strict=True)]
    counts, labels = _counts(graph, stage), graph.tree.situations[stage[0]].edges
    whole = sum(prior) + sum(counts)
    return ((*row, whole) for row in zip(labels, prior, counts, strict=True))


def _probabilities(name: str, graph: Graph) -> pl.DataFrame:
    rows = [(f"u{u}", *row) for u, m in enumerate(graph.stages) for row in _posterior(graph, m)]
    own, whole = np.array([(prior + people, whole) for *_, prior, people, whole in rows]).T
    rest = whole - own
    limits = np.where(rest > 0, betaincinv(own, rest, [[0.025], [0.975]]), 1.0)
    figures = np.vstack([own / whole, limits]).T.tolist()
    columns = {"stage": str, "label": str, "prior": float, "people": int}
    columns |= dict.fromkeys(("probability", "lower", "upper"), float)
    return table(name, columns, ((*r[:-1], *f) for r, f in zip(rows, figures, strict=True)))


def _edges(graph: Graph) -> Iterator[Row]:
    stage, position = numbers(graph.stages), numbers(graph.positions)
    means = [[(a + n) / whole for _, a, n, whole in _posterior(graph, m)] for m in graph.stages]
    for w, members in enumerate(graph.positions):
        edges = graph.tree.situations[members[0]].edges.items()
        figures = zip(_counts(graph, members), means[stage[members[0]]], strict=True)
        for (label, edge), (people, mean) in zip(edges, figures, strict=True):
            target = f"w{position[edge.child]}" if edge.child else SINK
            yield f"w{w}", label, _kind(label), target, people, mean
