"""Tables that read a fitted graph for one question: missingness, severity, routes or groups."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from fullsample.core.labels import domain_name
from fullsample.core.tables import Tables
from fullsample.core.text import listed
from fullsample.methods.event_graphs import missingness
from fullsample.methods.event_graphs.graph import Graph, numbers, tally
from fullsample.methods.event_graphs.tables import Row, rate, shares, table, through
from fullsample.methods.event_graphs.tree import is_missing


def missingness_tables(name: str, graph: Graph) -> Tables:
    situations, readings = graph.tree.situations, list(missingness.readings(graph))
    if not readings:
        return {}
    verdicts = (
        (r.variable, r.indicator_stages, min(r.log_bayes_factors.values(), default=None), r.words)
        for r in readings
    )
    tests = (
        (r.variable, f"s{i}", domain_name(situations[i].answers), factor)
        for r in readings
        for i, factor in r.log_bayes_factors.items()
    )
    verdict = {"indicator_stages": int, "least_log_bayes_factor": float, "reading": str}
    test = {"situation": str, "path": str, "log_bayes_factor": float}
    return {
        "event_missingness": table(name, {"variable": str, **verdict}, verdicts),
        "event_missingness_tests": table(name, {"variable": str, **test}, tests),
    }


def missing_edge_table(name: str, graph: Graph) -> Tables:
    situations = graph.tree.situations
    hints = (
        (
            situations[graph.positions[hint.position][0]].variable,
            f"w{hint.position}",
            hint.label,
            listed(hint.joins, "and") or None,
            hint.rate,
            *rate(graph, hint.edge.people, hint.edge.with_outcome),
        )
        for hint in missingness.hints(graph)
    )
    columns = dict.fromkeys(("variable", "position", "label", "joins", "beside_observed"), str)
    gaps = any(is_missing(label) for labels in graph.tree.labels.values() for label in labels)
    return {"event_missing_edges": shares(name, columns, hints)} if gaps else {}


def severity_tables(name: str, graph: Graph, levels: Sequence[str]) -> Tables:
    tree, position = graph.tree, numbers(graph.positions)
    [outcome] = tree.outcome
    found = [Counter[str | None]() for _ in graph.positions]
    for answers, people in tree.paths:
        for place, _ in tree.route(answers):
            found[position[place]][answers.get(outcome)] += people
    rows = (
        (f"w{w}", level, n[level], n[level] / n.total(), sum(n[x] for x in levels[i:]) / n.total())
        for w, n in enumerate(found)
        for i, level in enumerate(levels)
    )
    gaps = ((*row, row[3] / row[2]) for row in missingness.missing_by_level(tree, outcome))
    level = {"level": str, "people": int}
    return {
        "event_severity": table(
            name, {"position": str, **level, "share": float, "share_at_or_above": float}, rows
        ),
        "event_missing_by_severity": table(
            name, {"variable": str, **level, "missing": int, "share": float}, gaps
        ),
    }


def route_table(name: str, graph: Graph) -> pl.DataFrame:
    """Each route to an outcome variable. One that ends apart from most people may bring bias."""
    tree, rows = graph.tree, list[Row]()
    for variable in tree.outcome_variables():
        ends = {
            u: m for u, m in enumerate(graph.stages) if tree.situations[m[0]].variable == variable
        }
        usual = max(ends, key=lambda u: tally(tree, ends[u])[0], default=None)
        for u, members in ends.items():
            for i in members:
                route = domain_name(tree.situations[i].answers)
                figures = through(graph, i)
                rows.append((f"s{i}", route, variable, f"u{u}", u != usual, *figures))
    columns = dict.fromkeys(("situation", "route", "variable", "stage"), str)
    return shares(name, {**columns, "possible_bias": bool}, rows)


def group_table(name: str, graph: Graph, by: str) -> pl.DataFrame:
    """Each group's rate on each path to an outcome variable, and whether they share a stage."""
    tree, stage, alike = graph.tree, numbers(graph.stages), defaultdict(list)
    for i, situation in enumerate(tree.situations):
        if situation.variable in tree.outcome and by in situation.answers:
            others = tuple(item for item in situation.answers.items() if item[0] != by)
            alike[situation.variable, others].append(i)
    rows = (
        (
            f"s{i}",
            domain_name(dict(others)),
            variable,
            tree.situations[i].answers[by],
            f"u{stage[i]}",
            len({stage[j] for j in members}) == 1 if len(members) > 1 else None,
            *through(graph, i),
        )
        for (variable, others), members in alike.items()
        for i in members
    )
    columns = dict.fromkeys(("situation", "path", "variable", "group", "stage"), str)
    return shares(name, {**columns, "same_stage": bool}, rows)
