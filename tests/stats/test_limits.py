"""Limits for amounts, shares and gaps, and the variances of many totals at once."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from fullsample.stats.design import Design
from fullsample.stats.intervals import beta_limits, difference_limits, log_limits
from fullsample.stats.linearised import PatternTotals, shrunk_variance, variance_df

ENDLESS = np.array(1e12)


@pytest.mark.parametrize("events", [0, 1, 7, 150, 299, 300])
def test_beta_limits_of_a_simple_sample_are_clopper_and_pearsons(events):
    p = np.array(events / 300)
    found = beta_limits(p, np.sqrt(p * (1 - p) / 300), ENDLESS, np.array(300))
    assert found == approx(tuple(stats.binomtest(events, 300).proportion_ci()), abs=1e-9)


def test_few_degrees_of_freedom_shrink_a_shares_effective_size():
    size = 400 * (stats.norm.ppf(0.975) / stats.t.ppf(0.975, 9)) ** 2
    lower, _ = beta_limits(np.array(0.2), np.array(0.02), np.array(9), np.array(400))
    assert lower == approx(stats.beta.ppf(0.025, 0.2 * size, 0.8 * size + 1))


def test_log_limits_are_symmetric_in_the_log():
    lower, upper = log_limits(np.array(10.0), np.array(8.0), np.array(20))
    assert (lower * upper, np.log(upper / 10)) == approx((100, 0.8 * stats.t.ppf(0.975, 20)))


def test_a_gaps_limits_keep_each_sides_skew():
    a, b = np.array([10.0, 7, 22]), np.array([4.0, -1, 8])
    assert difference_limits(a, b, 0) == approx((6 - 5, 6 + 13))
    assert difference_limits(a, b, 1) == approx((6 - 1, 6 + 7))


def test_normal_residuals_have_a_degree_of_freedom_each_and_a_long_tail_fewer():
    q = np.ones(60)
    assert [variance_df(q.sum(), q @ q, kurtosis) for kurtosis in (3, 25)] == approx([60, 5])
    assert shrunk_variance(np.array(1.0), np.array(5.0), np.array(6.0)) == approx(5)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("patterns", [3, 150])
def test_pattern_totals_have_the_designs_variance(clustered, patterns):
    rng = np.random.default_rng(0)
    design = Design.of(200, np.arange(200) % 5, rng.integers(0, 6, 200) if clustered else None)
    pattern, values = rng.integers(0, patterns, 200), rng.normal(1, 1, (2, 200))
    a = rng.normal(1, 1, (2, patterns, 4))
    rows = (a[:, pattern] * values[..., None]).sum(axis=0)
    assert PatternTotals(design, pattern, patterns, *values).variance(*a) == approx(
        design.variance(rows)
    )
