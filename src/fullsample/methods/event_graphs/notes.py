"""What a reader must know before trusting a section's graphs."""

from collections.abc import Iterator

from fullsample.core.tables import Note
from fullsample.methods.event_graphs.graph import SMALL_TREE, Graph, fit, largest_group
from fullsample.methods.event_graphs.missingness import outcome_is_known
from fullsample.methods.event_graphs.model import Model
from fullsample.methods.event_graphs.tree import UNRECORDED


def section_notes(model: Model, main: Graph, weighted: bool) -> Iterator[Note]:
    name = model.section.name
    yield Note(
        name,
        "The graph shows associations, not causes. It treats people as independent, so it "
        "ignores matching and clustering, and its intervals ignore the search for stages.",
    )
    if weighted:
        yield Note(name, "The graph counts people in the sample; it uses no survey weights.")
    if not outcome_is_known(main.tree):
        text = "The outcome is unknown for some people. Shares count them as not having it."
        yield Note(name, text, "warning")
    for variable in model.section.variables if model.section.studies else ():
        if UNRECORDED in model.counts.labels(variable):
            yield Note(name, f"Some studies lack '{variable}'; there it is {UNRECORDED}.")


def search_notes(name: str, model: Model, graph: Graph) -> Iterator[Note]:
    if graph.search == "parsimonious":
        yield Note(
            name,
            "Stages were found by the parsimonious search, which guards against stages that are "
            "only chance. It can merge groups whose differences are weak or gradual.",
        )
    elif largest_group(graph.tree) > SMALL_TREE:
        text = (
            f"In a tree this large the {graph.search} search finds stages that are only chance. "
            'Compare search = "parsimonious".'
        )
        yield Note(name, text, "warning")
    else:
        strict = fit(graph.tree, "parsimonious", graph.equivalent_sample_size, model.beliefs)
        kept = set(strict.stages)
        situations = graph.tree.situations
        weak = dict.fromkeys(situations[s[0]].variable for s in graph.stages if s not in kept)
        for variable in weak:
            text = (
                f"Some stages of '{variable}' are only weakly apart: the {graph.search} search, "
                "which ran, separates them, and the parsimonious search does not."
            )
            yield Note(name, text, "warning")
