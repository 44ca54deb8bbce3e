"""What may leave of the event graphs' tables."""

from collections.abc import Mapping, Sequence

import polars as pl

from fullsample.errors import VerificationError
from fullsample.event_graphs.analysis import Analysis
from fullsample.event_graphs.audit import Audit, Blocks, pruned
from fullsample.event_graphs.counts import Counts
from fullsample.event_graphs.graph import Graph, numbers
from fullsample.release.rules import Rule
from fullsample.report.view import Row, View
from fullsample.tables import Tables, merge


def _counted(
    title: str, labels: str, figures: str = "share", counts: str = "people with_outcome"
) -> Rule:
    parts = (tuple(names.split()) for names in (f"name {labels}", figures, counts))
    return Rule(f"Event graphs: {title}", *parts, people="support", reliability=False)


_COUNTED = {
    "event_graphs": _counted(
        "the fits",
        "section variables outcome search equivalent_sample_size zeros situations stages positions",
    ),
    "event_stages": _counted("stages", "stage variable situations who"),
    "event_positions": _counted("positions", "position variable stage situations"),
    "event_probabilities": _counted(
        "the chance of each answer in a stage", "stage label", "probability lower upper", "people"
    ),
    "event_edges": _counted("edges", "position label kind target stub", "", "people"),
    "event_severity": _counted("severity at each position", "position level", counts="people"),
    "event_missing_by_severity": _counted(
        "missing answers by severity", "variable level", counts="people missing"
    ),
    "event_missing_edges": _counted("where missing edges lead", "variable position label joins"),
    "event_routes": _counted("routes of collection", "route variable stage possible_bias"),
    "event_groups": _counted("groups on the same path", "path variable group stage same_stage"),
    "event_situations": _counted("situations", "situation variable path stage position"),
    "event_branches": _counted("the tree's edges", "situation label kind child stub", "", "people"),
}
"""The tables that count people. Where two rows cannot both leave, the earlier does."""

RULES = {
    **_COUNTED,
    "event_missingness": Rule(
        "Event graphs: readings of missingness", ("name", "variable", "indicator_stages", "reading")
    ),
    "event_subsets": Rule(
        "Event graphs: variables that matter", ("name", "subset", "variable", "kept")
    ),
    "event_sensitivity": Rule(
        "Event graphs: fits under other priors",
        ("name", "prior", "equivalent_sample_size", "stages", "positions", "same_stages"),
    ),
}


def for_release(view: View, threshold: int) -> Tables:
    """The tables of the pruned graphs. `support` is null in each row that must be withheld."""
    sources: dict[str, Blocks] = {}
    audits, parts = {}, []
    for section in view.wave.event_graph:
        cells = view.tables["event_cells"].filter(section=section.name)
        shared = sources.setdefault(
            cells["source"][0], Blocks(cells["people"].to_numpy(), threshold)
        )
        analysis, graphs = Analysis.of(section, Counts(section.variables, cells)), {}
        for name, graph in analysis.fit().items():
            _is_as_stored(view, name, graph)
            graphs[name] = pruned(graph, threshold)
            audits[name] = Audit(graphs[name], analysis.model_of(name).counts, shared)
        parts.append(analysis.counted(graphs))
    tables = merge(parts)
    for name in filter(tables.__contains__, _COUNTED):
        rows = tables[name].to_dicts()
        support: list[int | None] = [None] * len(rows)
        for i in _outcome_first(rows, audits):
            if audits[rows[i]["name"]].passes(name, rows[i]):
                support[i] = rows[i]["people"]
        tables[name] = tables[name].with_columns(support=pl.Series(support, dtype=pl.Int64))
    if "event_missing_edges" in tables:  # it has a row only where somebody took the edge
        tables["event_missing_edges"] = tables["event_missing_edges"].drop_nulls("support")
    return tables


def _outcome_first(rows: Sequence[Row], audits: Mapping[str, Audit]) -> list[int]:
    """The outcome's stages are the graph's main finding, so nothing else may crowd them out."""
    return sorted(
        range(len(rows)),
        key=lambda i: rows[i].get("variable") not in audits[rows[i]["name"]].graph.tree.outcome,
    )


def _is_as_stored(view: View, name: str, graph: Graph) -> None:
    stages = [f"u{stage}" for _, stage in sorted(numbers(graph.stages).items())]
    if stages != [row["stage"] for row in view.rows("event_situations", name=name)]:
        raise VerificationError(
            f"Event graph '{name}' no longer gives its stored stages. Run the wave again."
        )
