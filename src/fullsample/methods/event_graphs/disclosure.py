"""What may leave of the event graphs' tables."""

from collections import defaultdict

import polars as pl

from fullsample.core.errors import VerificationError
from fullsample.core.rules import Rule
from fullsample.core.tables import Tables, merge
from fullsample.core.view import View
from fullsample.methods.event_graphs.analysis import Analysis
from fullsample.methods.event_graphs.audit import Audit, Blocks, with_empty_twins
from fullsample.methods.event_graphs.counts import Counts
from fullsample.methods.event_graphs.graph import Graph, numbers
from fullsample.methods.event_graphs.settings import EventGraph


def _counted(
    title: str, labels: str, figures: str = "share", counts: str = "people with_outcome"
) -> Rule:
    return Rule(
        f"Event graphs: {title}",
        labels=("name", *labels.split()),
        figures=tuple(figures.split()),
        counts=tuple(counts.split()),
        people="support",
        reliability=False,
    )


_COUNTED = {
    "event_graphs": _counted(
        "the fits",
        "section variables outcome search equivalent_sample_size zeros situations stages positions",
    ),
    "event_positions": _counted("positions", "position variable stage situations"),
    "event_probabilities": _counted(
        "the chance of each answer in a stage", "stage label", "probability lower upper", "people"
    ),
    "event_edges": _counted("edges", "position label kind target stub", "", "people"),
    "event_stages": _counted("stages", "stage variable situations who"),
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
    sources: dict[str, list[tuple[EventGraph, Counts]]] = defaultdict(list)
    for section in view.wave.event_graph:
        cells = view.tables["event_cells"].filter(section=section.name)
        sources[cells["source"][0]].append((section, Counts(section.variables, cells)))
    audits, parts = {}, []
    for counted in sources.values():
        originals = [counts for _, counts in counted]
        analyses = [Analysis.of(section, with_empty_twins(c, originals)) for section, c in counted]
        shared = Blocks(analyses[0].model.counts.cells["people"].to_numpy(), threshold)
        for analysis in analyses:
            graphs = analysis.fit()
            for name, graph in graphs.items():
                _is_as_stored(view, name, graph)
                audits[name] = Audit(graph, analysis.model_of(name).counts, shared)
                audits[name].rank_positions()
            parts.append(analysis.counted({name: audits[name].graph for name in graphs}))
    tables = merge(parts)
    for table in filter(tables.__contains__, _COUNTED):
        rows = tables[table].iter_rows(named=True)
        support = [r["people"] if audits[r["name"]].passes(table, r) else None for r in rows]
        tables[table] = tables[table].with_columns(support=pl.Series(support, dtype=pl.Int64))
    if "event_missing_edges" in tables:  # it has a row only where somebody took the edge
        tables["event_missing_edges"] = tables["event_missing_edges"].drop_nulls("support")
    return tables


def _is_as_stored(view: View, name: str, graph: Graph) -> None:
    stages = [f"u{stage}" for _, stage in sorted(numbers(graph.stages).items())]
    if stages != [row["stage"] for row in view.rows("event_situations", name=name)]:
        raise VerificationError(
            f"Event graph '{name}' no longer gives its stored stages. Run the wave again."
        )
