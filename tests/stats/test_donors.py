"""Donors' answers are drawn as they were given, and with the mean that is asked for."""

import numpy as np
import pytest
from pytest import approx

from fullsample.stats.donors import DonorPiles, donor_classes


def test_a_class_is_a_run_of_whole_patterns_within_a_group():
    group, donors = np.array([0, 0, 0, 0, 0, 1, 1]), np.array([4.0, 0, 7, 12, 3, 1, 2])
    prediction = np.array([1.0, 2, 3, 4, 5, 0, 9])
    assert donor_classes(group, prediction, donors, 10).tolist() == [0, 0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("prediction", [1.0, 1.5, 6.0, 25.0, 90.0])
def test_draws_are_real_answers_with_the_predicted_mean(prediction):
    rng, answers = np.random.default_rng(0), np.array([1.0, 2, 2, 7, 14, 30, 90, 5])
    piles = DonorPiles.of(answers, rng.uniform(1, 3, 8), np.array([0] * 6 + [1, 1]), 2)
    [lower], [upper] = piles.mixture(np.zeros(1, int), np.array([prediction]))
    drawn = piles.pick(lower + (rng.random(200_000) < upper), rng.random(200_000))
    assert set(drawn) <= set(answers)
    assert drawn.mean() == approx(prediction, rel=0.01)
    share, total = piles.above(np.array([lower, lower + 1]), np.array([2.0, 2.0]))
    wanted = (drawn > 2).mean(), (drawn * (drawn > 2)).mean()
    assert [(1 - upper, upper) @ each for each in (share, total)] == approx(wanted, rel=0.02)
