"""Tables that read a fitted graph for one question: missingness, severity, routes or groups."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from fullsample.core.domain import Domain
from fullsample.core.tables import Tables
from fullsample.core.text import listed
from fullsample.methods.event_graphs import missingness, tables
from fullsample.methods.event_graphs.graph import Graph, numbers, tally
from fullsample.methods.event_graphs.results import rate, through
from fullsample.methods.event_graphs.tables import Cells, table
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
        (r.variable, f"s{i}", Domain.of(situations[i].answers).name, factor)
        for r in readings
        for i, factor in r.log_bayes_factors.items()
    )
    return table(tables.MISSINGNESS, name, verdicts) | table(tables.MISSINGNESS_TESTS, name, tests)


def missing_edge_table(name: str, graph: Graph) -> Tables:
    situations = graph.tree.situations
    hints = (
        (
            situations[graph.positions[hint.position][0]].variable,
            f"w{hint.position}",
            hint.label,
            listed(hint.joins, "and") or None,
            hint.rate,
            *rate(graph, *hint.edge.counts),
        )
        for hint in missingness.hints(graph)
    )
    gaps = any(is_missing(label) for labels in graph.tree.labels.values() for label in labels)
    return table(tables.MISSING_EDGES, name, hints) if gaps else {}


def severity_tables(name: str, graph: Graph, levels: Sequence[str]) -> Tables:
    tree, position = graph.tree, numbers(graph.positions)
    [outcome] = tree.outcome
    found = [Counter[str | None]() for _ in graph.positions]
    for answers, people in (each for each in tree.paths if tree.outcome_is_known(each[0])):
        for place, _ in tree.route(answers):
            found[position[place]][answers.get(outcome)] += people
    rows = (
        (f"w{w}", level, n[level], n[level] / n.total(), sum(n[x] for x in levels[i:]) / n.total())
        for w, n in enumerate(found)
        for i, level in enumerate(levels if n else ())
    )
    gaps = ((*row, row[3] / row[2]) for row in missingness.missing_by_level(tree, outcome))
    return table(tables.SEVERITY, name, rows) | table(tables.MISSING_BY_SEVERITY, name, gaps)


def route_table(name: str, graph: Graph) -> Tables:
    """Each route to an outcome variable. One that ends apart from most people may bring bias."""
    tree, rows = graph.tree, list[Cells]()
    for variable in tree.outcome_variables():
        ends = {
            u: m for u, m in enumerate(graph.stages) if tree.situations[m[0]].variable == variable
        }
        usual = max(ends, key=lambda u: tally(tree, ends[u])[0], default=None)
        for u, members in ends.items():
            for i in members:
                route = Domain.of(tree.situations[i].answers)
                figures = through(graph, i)
                rows.append((f"s{i}", route, variable, f"u{u}", u != usual, *figures))
    return table(tables.ROUTES, name, rows)


def group_table(name: str, graph: Graph, by: str) -> Tables:
    """Each group's rate on each path to an outcome variable, and whether they share a stage."""
    tree, stage, alike = graph.tree, numbers(graph.stages), defaultdict(list)
    for i, situation in enumerate(tree.situations):
        if situation.variable in tree.outcome and by in situation.answers:
            others = tuple(item for item in situation.answers.items() if item[0] != by)
            alike[situation.variable, others].append(i)
    rows = (
        (
            f"s{i}",
            Domain(others),
            variable,
            tree.situations[i].answers[by],
            f"u{stage[i]}",
            len({stage[j] for j in members}) == 1 if len(members) > 1 else None,
            *through(graph, i),
        )
        for (variable, others), members in alike.items()
        for i in members
    )
    return table(tables.GROUPS, name, rows)
