"""Try to get withheld figures back from everything that is published, taken together.

The reader here is given more than a release gives: every published count and total, exactly.
"""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import null_space
from scipy.optimize import linprog

from fullsample.core.view import withheld
from fullsample.disclosure.clear import clear
from fullsample.disclosure.differencing import DifferencingAudit
from fullsample.disclosure.policy import Policy
from tests.release.waves import UNITS, analysed, cleared, people, wave


def members(frame, domain):
    levels = (part.split("=") for part in domain.split(",") if domain != "all")
    return np.all([np.ones(len(frame)), *(frame[c].cast(str) == v for c, v in levels)], axis=0)


def sums(view, stored, frame):
    """The sets of `frame`'s rows whose sums are published, and those whose sums are withheld."""
    units, shown, hidden = frame["units"].to_numpy(), [], []
    for row in view.rows("estimates"):
        base = members(frame, row["domain"])
        own = base & (units > 14) if row["statistic"] == "above_14" else base
        hidden.append(own) if withheld(row) else shown.extend([base, own])
    for row, edges in zip(view.rows("distributions"), stored.rows("distributions"), strict=True):
        base, low, high = members(frame, row["domain"]), edges["bin_from"], edges["bin_to"]
        own = (
            base
            & (units > (-1 if low is None else low))
            & (units <= (1e9 if high is None else high))
        )
        hidden.append(own) if withheld(row) else shown.extend([base, own])
    return np.unique(shown, axis=0), np.unique(hidden, axis=0)


def pinned(shown, hidden, counts):
    """The withheld sums that no other table of counts, fitting all published ones, could vary."""
    known = {row.tobytes() for row in shown}
    found = []
    for target in (row for row in hidden if row.tobytes() not in known):
        low, high = (
            sign * linprog(sign * target, A_eq=shown, b_eq=shown @ counts, bounds=(0, 1e6)).fun
            for sign in (1.0, -1.0)
        )
        if high - low < 0.5:
            found.append(target)
    return found


def atoms(survey, stored):
    """One row for each kind of person that could be in the occupied cells, and how many are."""
    edges = sorted({14.0, *stored.tables["distributions"]["bin_to"].drop_nulls()})
    values = np.array([*edges, edges[-1] + 1])
    banded = survey.with_columns(units=values[np.searchsorted(edges, survey["units"].to_numpy())])
    grid = survey.select("sex", "area").unique().join(pl.DataFrame({"units": values}), how="cross")
    counts = banded.group_by(grid.columns).len()
    return grid.join(counts, grid.columns, "left").fill_null(0).sort(pl.all())


waves = st.builds(
    people,
    size=st.integers(150, 900),
    seed=st.integers(0, 10**6),
    skew=st.sampled_from([0.25, 0.4, 0.6]),
)
policies = st.builds(Policy, threshold=st.integers(3, 12), withhold_below=st.sampled_from([0, 30]))


@settings(max_examples=20)
@given(waves, policies)
def test_no_withheld_count_can_be_recovered(survey, policy):
    stored = analysed(wave(survey, UNITS | {"within": ["sex"]}))
    kinds = atoms(survey, stored)
    shown, hidden = sums(cleared(stored, policy), stored, kinds)
    assert len(shown)
    assert not pinned(shown, hidden, kinds["len"].to_numpy())


@settings(max_examples=20)
@given(waves)
def test_no_combination_of_published_sums_rests_on_two_people(survey):
    stored = analysed(wave(survey, UNITS | {"within": ["sex"]}))
    shown, _ = sums(cleared(stored, Policy(threshold=3, withhold_below=0)), stored, survey)
    kinds, counts = np.unique(shown, axis=1, return_counts=True)
    rank, rare = np.linalg.matrix_rank(kinds * 1.0), np.flatnonzero(counts < 3)
    for few in [*combinations(rare, 1), *combinations(np.flatnonzero(counts == 1), 2)]:
        assert np.linalg.matrix_rank(np.delete(kinds, few, axis=1) * 1.0) == rank


@settings(max_examples=15)
@given(waves, policies)
def test_no_withheld_population_cell_follows_from_the_other_tables(survey, policy):
    stored = analysed(wave(survey, UNITS | {"within": ["sex"]}))
    view, cells = cleared(stored, policy), stored.tables["population"]
    shown, hidden = [members(cells, "all")], []
    for row in view.rows("population"):
        (hidden if withheld(row) else shown).append(members(cells, row["domain"]))
    for row in view.rows("composition"):
        if not withheld(row):
            base = members(cells, row["domain"])
            harmed = base if row["measure"] == "people" else members(cells, row["measure"])
            shown += [base, base & harmed]
    assert not pinned(np.array(shown), hidden, cells["count"].to_numpy())


def test_the_reader_does_recover_cells_when_only_the_small_ones_are_withheld(monkeypatch):
    survey = people(600)
    stored = analysed(wave(survey))
    monkeypatch.setattr("fullsample.disclosure.clear.refused", lambda *arguments: set())
    kinds = atoms(survey, stored)
    shown, hidden = sums(clear(stored, Policy()).view, stored, kinds)
    assert pinned(shown, hidden, kinds["len"].to_numpy())


@settings(max_examples=150)
@given(
    st.lists(st.integers(0, 8), min_size=2, max_size=7), st.integers(0, 10**6), st.integers(2, 6)
)
def test_a_guard_keeps_every_small_group_out_of_the_span_of_any_sets(counts, seed, threshold):
    sets = np.random.default_rng(seed).integers(0, 2, (10, len(counts))) * 1.0
    atom = np.arange(len(counts)).repeat(counts)
    guard, taken = (
        DifferencingAudit(sets, np.ones((1, 1)), atom, np.ones(len(atom)), threshold - 1),
        [],
    )
    for place, each in enumerate(sets):
        if record := guard.offer([(place, 0)]):
            record()
            taken.append(each)
    free = null_space(np.array([np.zeros(len(counts)), *taken]))
    for size in range(1, len(counts) + 1):
        for group in map(list, combinations(range(len(counts)), size)):
            if sum(counts[each] for each in group) < threshold:
                assert np.linalg.matrix_rank(free[group], tol=1e-8) == size


@pytest.mark.parametrize(("size", "safe"), [(0, False), (9, False), (10, True)])
def test_on_one_group_a_guard_is_the_threshold_rule(size, safe):
    guard = DifferencingAudit(
        np.ones((1, 1)), np.ones((1, 1)), np.zeros(size, int), np.ones(size), 9
    )
    assert bool(guard.offer([(0, 0)])) == safe
