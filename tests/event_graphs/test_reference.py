"""Twenty cases whose stages, positions and scores come from cegpy 1.1.0."""

import json
from collections import defaultdict

import polars as pl
import pytest

from tests.event_graphs.helpers import INFORMED, analyse, partition, paths


@pytest.fixture(scope="module", params=range(20))
def case(request, shared):
    folder = shared / "event_graphs"
    case = list(json.loads((folder / "expected.json").read_text())["cases"].values())[request.param]
    variables, outcome = case["variables"], defaultdict(list)
    for variable, label in case["outcome"] or []:
        outcome[variable].append(label)
    section = {
        "file": folder / case["file"],
        "count": "count",
        "variables": variables,
        "outcome": outcome,
        "equivalent_sample_size": case["alpha"],
        "zeros": case["zeros"],
        "structural_zeros": [
            dict(zip(variables, z, strict=False)) for z in case["structural_zeros"]
        ],
        **(INFORMED if case["prior"] == "explicit" else {}),
    }
    return case | {"fit": lambda search: analyse(pl.DataFrame(), search=search, **section)}


def as_set(situations):
    return frozenset(map(tuple, situations))


def test_ahc_gives_cegpys_graph(case):
    tables = case["fit"]("ahc")
    graph, path = tables["event_graphs"].row(0, named=True), paths(tables)
    assert graph["log_score"] == pytest.approx(case["log_marginal_likelihood"], abs=1e-8)
    assert (graph["situations"], graph["people"]) == (case["n_situations"], case["n_rows"])
    assert partition(tables) == {as_set(stage["situations"]) for stage in case["stages"]}
    assert partition(tables, "position") == {as_set(p["situations"]) for p in case["positions"]}

    place = {
        path[row["situation"]]: row for row in tables["event_situations"].iter_rows(named=True)
    }
    for stage in case["stages"]:
        ours = tables["event_probabilities"].filter(
            stage=place[tuple(stage["situations"][0])]["stage"]
        )
        assert ours["label"].to_list() == stage["labels"]
        assert ours["probability"].to_list() == pytest.approx(stage["posterior_mean"], abs=1e-11)
    for position in case["positions"]:
        name = place[tuple(position["situations"][0])]["position"]
        ours = tables["event_positions"].filter(position=name).row(0, named=True)
        assert (ours["people"], ours["with_outcome"]) == (position["n"], position.get("n_outcome"))
    if reading := case.get("missingness"):
        assert tables["event_missingness"]["indicator_stages"].item() == reading["indicator_stages"]
        factors = tables["event_missingness_tests"]["log_bayes_factor"].to_list()
        assert factors == pytest.approx(list(reading["log_bf_same_outcome"].values()))


def test_refined_reaches_the_reference_score(case):
    score = case["fit"]("refined")["event_graphs"]["log_score"].item()
    assert score >= case["log_marginal_likelihood"] - 1e-8
    assert score == pytest.approx(case["refined_score"], abs=1e-8)


def test_parsimonious_gives_the_reference_stages(case):
    tables, expected = case["fit"]("parsimonious"), case["size_prior"]
    assert tables["event_graphs"]["objective"].item() == pytest.approx(
        expected["objective"], abs=1e-8
    )
    assert partition(tables) == set(map(as_set, expected["stages"]))
