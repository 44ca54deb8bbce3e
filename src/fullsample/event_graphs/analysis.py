"""All that one section asks for: its graph, the graphs beside it, and their readings."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from fullsample.errors import InputError
from fullsample.event_graphs import comparisons
from fullsample.event_graphs.counts import count_people
from fullsample.event_graphs.graph import SMALL_TREE, Graph, spread_prior, variables_that_matter
from fullsample.event_graphs.missingness import outcome_is_known
from fullsample.event_graphs.model import Model
from fullsample.event_graphs.robustness import robustness_tables
from fullsample.event_graphs.settings import STUDY, EventGraph
from fullsample.event_graphs.tables import graph_tables, table
from fullsample.event_graphs.tree import UNRECORDED, Tree
from fullsample.study import Study
from fullsample.tables import Note, Tables, merge, notes_table


@contextmanager
def _about(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*(f"Event graph '{name}': {fault}" for fault in error.args)) from None


@dataclass(frozen=True, repr=False)
class Analysis:
    model: Model
    trees: Mapping[str, Tree]
    """By graph name: the section's one tree, or one for each subset."""
    weighted: bool

    @classmethod
    def of(cls, section: EventGraph, study: Study) -> Self:
        """Count the people and grow the trees, which brings out any fault before the search."""
        with _about(section.name):
            model = Model.of(section, count_people(section, study.survey))
        wanted = {f"{section.name}: subset {k}": v for k, v in section.subsets.items()}
        trees = {}
        for name, chosen in (wanted or {section.name: ()}).items():
            with _about(name):
                trees[name] = model.tree(model.with_only(chosen))
                spread_prior(trees[name], 1, model.beliefs)
        survey = study.wave.survey if section.reads_survey else None
        return cls(model, trees, bool(survey and (survey.weight or survey.design_weight)))

    def run(self, _: None = None) -> Tables:
        model, section, name = self.model, self.model.section, self.model.section.name
        graphs = {key: model.fit(tree) for key, tree in self.trees.items()}
        parts: list[Tables] = []

        def add(key: str, model: Model, variables: list[str]) -> Graph:
            with _about(key):
                graphs[key] = model.fit(model.tree(variables))
            return graphs[key]

        if section.subsets:
            verdicts = self._verdicts(graphs)
            columns = {"subset": str, "variable": str, "kept": bool}
            parts.append({"event_subsets": table(name, columns, verdicts)})
            add(name, model, model.with_only(variable for _, variable, kept in verdicts if kept))
        main = graphs[name]
        variables = list(main.tree.variables)
        parts.append(comparisons.missingness_tables(name, main))
        if section.other_order:
            add(f"{name}: reordered", model, [v for v in section.other_order if v in variables])
        if model.levels:
            parts.append(comparisons.severity_tables(name, main, model.levels))
            add(f"{name}: binary", model.binary(), variables)
        if section.collection:
            route = [v for v in section.variables if v in (*section.collection, *model.outcome)]
            key = name if route == variables else f"{name}: routes"
            graph = graphs.get(key) or add(key, model, route)
            parts.append({"event_routes": comparisons.route_table(key, graph)})
        if section.compare:
            parts.append({"event_groups": comparisons.group_table(name, main, section.compare)})
        if section.sweep or model.beliefs:
            parts.append(robustness_tables(name, main, model.beliefs, section.sweep))
        graphs = {name: main, **graphs}
        own = (graph_tables(key, name, section.zeros, graph) for key, graph in graphs.items())
        return merge([*own, *parts, notes_table("event_graph", self._notes(graphs))])

    def _verdicts(self, graphs: Mapping[str, Graph]) -> list[tuple[str, str, bool]]:
        subsets = self.model.section.subsets.items()
        matter = (variables_that_matter(graph) for graph in graphs.values())
        return [
            (subset, variable, variable in found)
            for (subset, variables), found in zip(subsets, matter, strict=True)
            for variable in variables
            if variable not in self.model.outcome
        ]

    def _notes(self, graphs: Mapping[str, Graph]) -> Iterator[Note]:
        section, name = self.model.section, self.model.section.name
        yield Note(
            name,
            "The graph shows associations, not causes. It treats people as independent, so it "
            "ignores matching and clustering, and its intervals ignore the search for stages.",
        )
        if self.weighted:
            yield Note(name, "The graph counts people in the sample; it uses no survey weights.")
        for key, graph in graphs.items():
            asked = Counter(situation.variable for situation in graph.tree.situations)
            if section.search == "auto":
                yield Note(key, _CHOICE[graph.search])
            elif graph.search != "parsimonious" and max(asked.values()) > 3 * SMALL_TREE:
                text = (
                    f"In a tree this large the {graph.search} search finds stages that are only "
                    'chance. Compare search = "parsimonious".'
                )
                yield Note(key, text, "warning")
        if not outcome_is_known(graphs[name].tree):
            text = "The outcome is unknown for some people. Shares count them as not having it."
            yield Note(name, text, "warning")
        for variable in section.variables if section.studies else ():
            if variable != STUDY and UNRECORDED in self.model.counts.labels(variable):
                yield Note(name, f"Some studies lack '{variable}'; there it is {UNRECORDED}.")


_CHOICE = {
    "ahc": "The tree is small, so stages were found by plain agglomerative clustering (ahc).",
    "parsimonious": "The tree is large enough for plain clustering to find stages by chance, so "
    "the parsimonious search ran. It can merge groups whose differences are weak or gradual.",
}
