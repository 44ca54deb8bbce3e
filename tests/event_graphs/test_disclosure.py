"""An intruder with every released count, unrounded, tries to work out a small one."""

from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fullsample import pipeline
from fullsample.core.view import View
from fullsample.methods.event_graphs.disclosure import for_release
from fullsample.methods.event_graphs.tables import TABLES
from fullsample.wave import load_wave
from tests.event_graphs.helpers import TAKES_PART, binary, counted, wave

RULES = {spec.name: spec.rule for spec in TABLES if spec.rule}
THRESHOLD = 10
LABELS = {"a": ["p", "q"], "b": ["r", "s", "missing"], "c": ["t", "u"], "y": ["0", "1", "2"]}
CELLS = [dict(zip(LABELS, labels, strict=True)) for labels in product(*LABELS.values())]


def released(given):
    stored = pipeline.analyse(load_wave(given), checks=False)
    cleared = for_release(View.of(load_wave(given), stored), THRESHOLD)
    return stored, {name: table for name, table in cleared.items() if name in RULES}


def equations(tables):
    """Each count that leaves, with the cells that it sums, read from the released labels."""

    @cache
    def having(variable, label):
        return np.array([cell[variable] in label.split(" or ") for cell in CELLS])

    @cache
    def on(path):
        steps = [having(*step.split("=")) for step in path.split(",") if step != "all"]
        return np.all([np.ones(len(CELLS), bool), *steps], axis=0)

    situations = tables["event_situations"].to_dicts()
    for table, rows in tables.items():
        for row in rows.drop_nulls("support").iter_rows(named=True):
            if table == "event_missing_by_severity":
                level = having("y", row["level"])
                yield level, row["people"]
                yield level & having(row["variable"], "missing"), row["missing"]
                continue
            key = next((k for k in ("situation", "position", "stage") if k in row), "situation")
            members = [
                s for s in situations if (s["name"], s[key]) == (row["name"], row.get(key, "s0"))
            ]
            cells = np.any([on(member["path"]) for member in members], axis=0)
            if table in ("event_probabilities", "event_severity"):  # a share gives its base away
                yield cells, sum(member["people"] for member in members)
            if "label" in row:
                cells = cells & having(members[0]["variable"], row["label"])
            if "level" in row:
                cells = cells & having("y", row["level"])
            yield cells, row["people"]
            if "with_outcome" in RULES[table].counts:
                yield cells & having("y", "1 or 2"), row["with_outcome"]


@settings(max_examples=10)
@example(26, 0.5)  # an empty cell on a path that one graph cuts off and another keeps
@given(st.integers(0, 10**6), st.sampled_from([0.03, 0.15, 0.5]))
def test_no_small_cell_can_be_worked_out(seed, sparse):
    rng = np.random.default_rng(seed)
    small = rng.random(len(CELLS)) < sparse
    people = np.where(small, rng.integers(0, 6, len(CELLS)), rng.integers(10, 90, len(CELLS)))
    frame = pl.DataFrame(CELLS).with_columns(count=people)
    common = {"outcome": {"y": ["1", "2"]}, "search": "ahc"}
    full = {"severity": LABELS["y"], "collection": ["c"], "compare": "a"}
    graphs = wave(frame, other_order=["c", "b", "a", "y"], **common, **full)["event_graph"]
    graphs += wave(frame, name="h", variables=["b", "y"], **common)["event_graph"]
    _, tables = released({"event_graph": graphs})

    sums, figures = map(np.array, zip(*equations(tables), strict=True))
    assert (sums @ people == figures).all()
    distinct = np.unique(sums, axis=0).astype(float)
    known = np.linalg.pinv(distinct) @ distinct  # projects on what the counts determine
    few = np.flatnonzero(people < THRESHOLD)
    for group in product(few, few):
        target = np.isin(np.arange(len(CELLS)), group)
        if people[target].sum() < THRESHOLD:
            assert not np.allclose(known @ target, target)


def invited(*last):
    rows = [("a", "p", 80, 20), ("a", "q", 78, 22), ("b", "p", 30, 70), ("b", "q", 31, 69)]
    rows += [("c", "p", 60, 15), ("c", "q", *last)]
    return wave(binary("x z participated", ("yes", "no"), *rows), outcome=TAKES_PART)


def test_nothing_is_withheld_when_no_cell_is_small():
    stored, tables = released(invited(50, 12))
    for name, table in tables.items():
        assert table["support"].null_count() == 0
        assert table.drop("support").equals(stored[name])


def test_the_outcomes_stages_survive_a_small_cell():
    _, tables = released(invited(30, 4))
    assert tables["event_stages"].filter(variable="participated")["support"].null_count() == 0
    assert tables["event_situations"].filter(path="x=c,z=q")["support"].item() is None


@pytest.mark.parametrize("last", [(0, 1), (3, 0), (2, 2)])
def test_a_rare_path_looks_like_an_empty_one(last):
    """Else its stage would tell how its one or two people answered."""
    (_, empty), (_, rare) = released(invited(0, 0)), released(invited(*last))
    for name, table in rare.items():
        assert table.select(RULES[name].labels).equals(empty[name].select(RULES[name].labels))


def test_a_graph_of_too_few_people_shows_no_figure():
    _, tables = released(wave(counted("x y", ("a", "p", 3), ("b", "q", 2)), outcome={"y": "p"}))
    assert all(table["support"].is_null().all() for table in tables.values())
    assert len(tables["event_situations"]) == 1
