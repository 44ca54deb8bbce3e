"""The searches, against plain versions that use no gamma function and no cache."""

from itertools import combinations
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.methods.event_graphs.search import MergeGroup, find_stages
from tests.event_graphs.helpers import TAKES_PART, analyse
from tests.support.event_trees import simulate


def predictive_score(prior, counts):
    """The log chance of the answers, as if people came one at a time."""
    own = sum(log(a + i) for a, n in zip(prior, counts, strict=True) for i in range(int(n)))
    return own - sum(log(sum(prior) + i) for i in range(int(sum(counts))))


def plain_ahc(prior, counts):
    def score(members):
        return predictive_score(prior[members].sum(axis=0), counts[members].sum(axis=0))

    stages = best = [[i] for i in range(len(prior))]
    while len(stages) > 1:
        pairs = list(combinations(stages, 2))
        gains = [score(a + b) - score(a) - score(b) for a, b in pairs]
        a, b = next(p for p, gain in zip(pairs, gains, strict=True) if gain >= max(gains) - 1e-9)
        stages = [a + b if stage == a else stage for stage in stages if stage != b]
        if sum(map(score, stages)) > sum(map(score, best)) + 1e-9:
            best = stages
    return sorted(map(sorted, best)), sum(map(score, best))


@st.composite
def problems(draw):
    """Small counts and few distinct priors, so that ties are common."""
    edges = draw(st.integers(2, 3))
    floret = st.lists(st.integers(0, 12), min_size=edges, max_size=edges).filter(any)
    counts = np.array(draw(st.lists(floret, min_size=2, max_size=9)), float)
    weights = [draw(st.sampled_from([0.05, 0.5, 3.0])) for _ in counts]
    return np.outer(weights, np.ones(edges)), counts


@given(problems())
def test_ahc_equals_the_plain_version(problem):
    group = MergeGroup.of(*problem)
    staging = find_stages(group, "ahc")
    stages, score = plain_ahc(*problem)
    assert [np.flatnonzero(staging == u).tolist() for u in range(staging.max() + 1)] == stages
    assert group.total(staging) == pytest.approx(score, abs=1e-9)


@given(problems(), st.sampled_from(["refined", "parsimonious"]))
def test_improved_searches_beat_ahc_and_leave_no_good_move(problem, search):
    group = MergeGroup.of(*problem)
    staging, start = find_stages(group, search), find_stages(group, "ahc")
    aim = group.with_size_prior() if search == "parsimonious" else group
    assert aim.total(staging) >= aim.total(start) - 1e-9
    for situation, stage in np.ndindex(len(staging), staging.max() + 2):
        other = staging.copy()
        other[situation] = stage
        assert aim.total(np.unique(other, return_inverse=True)[1]) <= aim.total(staging) + 1e-8


def test_refined_gains_on_a_large_tree():
    people = simulate(487, seed=5)
    ahc, refined = (analyse(people, search=s)["event_graphs"] for s in ("ahc", "refined"))
    assert refined["log_score"].item() > ahc["log_score"].item()


def test_huge_counts_and_tiny_priors_end():
    counts = np.random.default_rng(1).multinomial(10**8, [0.3, 0.7], size=30).astype(float)
    prior = np.outer(np.logspace(-18, 0, 30), [1, 1])
    assert find_stages(MergeGroup.of(prior, counts), "parsimonious").max() == 0


def outcome_stages(truth, per_path=100, **section):
    fits = (analyse(simulate(117, seed, truth, per_path), **section) for seed in range(15))
    return np.mean([len(fit["event_stages"].filter(variable="participated")) for fit in fits])


@pytest.mark.parametrize("per_path", [100, 10])
def test_the_default_invents_no_stages(per_path):
    assert outcome_stages(1, per_path) <= 1.2


def test_the_default_finds_real_stages():
    assert outcome_stages(4) == pytest.approx(4, abs=0.3)


def test_ahc_on_a_large_tree_is_warned_of():
    tables = analyse(simulate(117, 1, outcome_stages=1), outcome=TAKES_PART, search="ahc")
    assert len(tables["event_stages"].filter(variable="participated")) > 1
    assert "only chance" in tables["notes"].filter(level="warning")["note"].item()


def test_ahc_equals_cegpy():
    pytest.importorskip("cegpy")
    from tests.support.cegpy_graph import fit

    people = simulate(31, seed=7, per_path=6)
    ours = analyse(people, search="ahc", equivalent_sample_size=4)["event_graphs"]
    theirs = fit(people.to_pandas(), 4.0)
    assert ours["log_score"].item() == pytest.approx(theirs["log_score"], abs=1e-8)
    assert ours["stages"].item() == theirs["stages"]
