"""The model, the assignment and the draws, against plain versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.methods.linkage.model import LookAlikes, assign, fit
from fullsample.stats.link_draws import draw_links
from fullsample.stats.streams import stream

PAIRS = st.dictionaries(
    st.tuples(st.integers(0, 6), st.integers(-1, 5)), st.integers(1, 8), min_size=1, max_size=30
)


def arrays(pairs):
    rows = sorted(pairs)
    respondent, person = np.array(rows).T
    odds = np.array([float(pairs[row]) for row in rows])
    return respondent, person, odds / (1 + np.bincount(respondent, odds))[respondent], odds


def test_em_recovers_the_parameters_that_made_the_data():
    rng, n, people = stream(1, "em"), 4_000, 50
    m, u, share = np.array([0.95, 0.8, 0.7, 0.9]), np.array([0.02, 0.05, 0.01, 0.1]), 0.7
    match = np.zeros((n, people), bool)
    match[:, 0] = rng.random(n) < share
    agree = rng.random((n * people, 4)) < np.where(match.reshape(-1, 1), m, u)
    chance = np.where(agree, u, 1 - u).prod(axis=1)
    respondent, levels = np.repeat(np.arange(n), people), (~agree).astype(np.int8)
    found = fit(respondent, levels, [2] * 4, chance, np.ones(n, bool), people)
    assert found.converged
    assert found.in_register == pytest.approx(share, abs=0.025)
    assert [each[0] for each in found.m] == pytest.approx(m, abs=0.03)


def test_a_likelier_relative_takes_the_place_of_strangers():
    n, chance = 50, np.full(50, 1e-9)
    twin = LookAlikes(np.array([0]), np.array([True, False]), np.array([1e-4]))
    found = fit(
        np.arange(n), np.zeros((n, 2), np.int8), [2, 2], chance, np.ones(n, bool), 99, [twin]
    )
    assert found.odds[0] / found.odds[1] == pytest.approx(1e-9 / (1e-4 * found.m[0][0]))


def test_respondents_set_apart_have_their_own_share_in_the_register():
    respondent, apart = np.r_[0:90, 100:120], np.arange(200) >= 100
    levels, chance = np.zeros((110, 1), np.int8), np.full(110, 1e-12)
    found = fit(respondent, levels, [2], chance, np.ones(200, bool), 99, apart=apart)
    usual = 91 / 102
    own = (20 + 10 * usual) / 110
    assert found.odds[-1] / found.odds[0] == pytest.approx(own / (1 - own) * (1 - usual) / usual)


@given(PAIRS)
def test_assignment_is_the_greedy_one(pairs):
    respondent, person, p, odds = arrays(pairs)
    taken = []
    for row in sorted(range(len(p)), key=lambda row: (-p[row], -odds[row], row)):
        if all(respondent[row] != respondent[t] and person[row] != person[t] for t in taken):
            taken.append(row)
    assert np.flatnonzero(assign(respondent, person, p, odds)).tolist() == sorted(taken)


@given(PAIRS, st.integers(0, 100))
def test_a_draw_is_one_to_one(pairs, seed):
    respondent, person, p, _ = arrays(pairs)
    drawn = draw_links(respondent, person, p, stream(seed))
    somebody = person[drawn & (person >= 0)]
    assert len(set(respondent[drawn])) == drawn.sum()
    assert len(set(somebody)) == len(somebody)


def test_draws_follow_the_probabilities_given_no_conflict():
    respondent, person = np.array([0, 0, 1, 2, 3]), np.array([0, 1, 0, -1, -1])
    p, rng = np.array([0.5, 0.3, 0.5, 1, 0.4]), stream(1, "draws")
    shares = np.mean([draw_links(respondent, person, p, rng) for _ in range(4_000)], axis=0)
    assert shares == pytest.approx([1 / 3, 0.4, 1 / 3, 1, 0.4], abs=0.025)


def test_a_conflict_that_will_not_resolve_goes_to_the_more_probable():
    drawn = draw_links(np.array([0, 1]), np.array([7, 7]), np.array([1 - 1e-9, 1]), stream(1))
    assert drawn.tolist() == [False, True]
