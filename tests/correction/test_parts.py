"""Properties of the repair, the rounding, the matching and the domain variance."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fullsample.methods.correction import paper
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.synthetic import repair_negatives
from fullsample.stats.calibration import round_systematically
from fullsample.stats.design import Design
from fullsample.stats.domain_variance import DomainVariance, RowValues
from fullsample.stats.factors import Factor
from fullsample.stats.matching import donor_pools, guided_search

seeds = st.integers(0, 2**32 - 1)


def noisy_cells(rng):
    shape = {"sex": 2, "harm": 2, "age": 6, "area": 3}
    codes = dict(zip(shape, np.indices(tuple(shape.values())).reshape(4, -1), strict=True))
    factors = {
        name: Factor(name, tuple(map(str, range(n))), codes[name]) for name, n in shape.items()
    }
    people = np.where(codes["harm"] == 1, 4.0, 60.0)
    grid = Grid(("sex",), ("age", "area"), ("harm",), factors, people, sampled=False)
    return grid, people + rng.normal(0, 3, (5, len(people)))


@given(seeds)
def test_the_repair_leaves_no_negative_cell_and_keeps_the_margins(seed):
    grid, wanted = noisy_cells(np.random.default_rng(seed))
    repaired, residual = repair_negatives(wanted, grid)
    assert (repaired >= 0).all()
    assert residual.max() < 0.01
    for columns in (["sex", "age"], ["sex", "area"], ["sex", "harm"]):
        member = grid.grouping(columns).membership.T
        np.testing.assert_allclose(repaired @ member, wanted @ member, atol=0.02)


@given(seeds)
def test_the_papers_repair_keeps_the_rounded_total(seed):
    grid, wanted = noisy_cells(np.random.default_rng(seed))
    wanted = np.round(wanted)
    counts = paper.round_and_borrow(wanted, grid, np.random.default_rng(seed))
    assert (counts >= 0).all()
    assert (counts.sum(axis=1) == wanted.sum(axis=1)).all()


@given(seeds)
def test_rounding_moves_every_run_of_cells_by_less_than_one(seed):
    rng = np.random.default_rng(seed)
    counts = rng.exponential(2, (3, 50))
    drift = np.cumsum(round_systematically(counts, rng) - counts, axis=1)
    assert (np.ptp(drift, axis=1) < 1).all()


@given(seeds)
def test_pools_are_the_nearest_patterns_of_the_same_kind(seed):
    rng = np.random.default_rng(seed)
    pattern, times = rng.integers(0, 30, 120), rng.poisson(1, (2, 120)) * 1.0
    chance, prediction = rng.random(120) * (rng.random(120) > 0.1), rng.normal(size=(2, 30))
    kind = np.tile(np.arange(30) % 2, (2, 1))
    stock = np.array([np.bincount(pattern, row * (chance > 0), 30) for row in times])
    pools = donor_pools(
        pattern=pattern,
        chance=chance,
        times=times,
        donor_class=kind,
        donor_prediction=prediction,
        prediction=prediction,
        donors=stock,
        size=10,
    )
    for m, own in np.ndindex(2, 30):
        near = np.argsort(np.abs(prediction[m] - prediction[m, own]))
        near = near[(kind[m, near] == kind[m, own]) & (stock[m, near] > 0)]
        near = near[: np.searchsorted(np.cumsum(stock[m, near]), 10) + 1]
        line = slice(pools.start[30 * m + own], pools.stop[30 * m + own])
        assert set(pattern[pools.donor[line]]) == set(near)
    picked = pools.donor[pools.pick(np.arange(60), rng.random(60))]
    assert (times[np.arange(60) // 30, picked] * chance[picked] > 0).all()


@given(seeds)
def test_the_guided_search_is_numpys(seed):
    rng = np.random.default_rng(seed)
    running = np.cumsum(rng.lognormal(0, 3, 200) * rng.integers(0, 2, 200))
    points = np.r_[0, running[running < running[-1]], rng.random(500) * running[-1]]
    assert (guided_search(running, points) == np.searchsorted(running, points, "right")).all()


def test_donors_are_picked_in_proportion_to_weight_and_copies():
    one, times = np.zeros((1, 1)), np.array([[2.0, 0, 1, 1]])
    chance = np.array([1.0, 5, 2, 4])
    pools = donor_pools(
        pattern=np.zeros(4, int),
        chance=chance,
        times=times,
        donor_class=one.astype(int),
        donor_prediction=one,
        prediction=one,
        donors=one + 4,
        size=10,
    )
    picked = pools.donor[pools.pick(np.zeros(800, int), (np.arange(800) + 0.5) / 800)]
    assert np.bincount(picked).tolist() == [200, 0, 200, 400]


@given(seeds, st.sampled_from(["certainty", "adjust", "average"]))
def test_the_domain_variance_is_the_designs(seed, lonely):
    rng = np.random.default_rng(seed)
    stratum, psu = np.r_[rng.integers(0, 4, 78), 4, 4], np.r_[rng.integers(0, 5, 78), 0, 0]
    design, domain = Design.of(80, stratum, psu, lonely), rng.integers(0, 3, 80)
    varying, z = np.flatnonzero(rng.random(80) < 0.1), np.tile(rng.normal(size=(80, 1)), 4)
    z[varying] = rng.normal(size=(len(varying), 4))
    variance = DomainVariance(design, domain, 3, varying)
    totals = variance.totals(RowValues(z[:, 0] * ~np.isin(np.arange(80), varying), z[varying]))
    for d in range(3):
        rows = domain == d
        expected = design.variance(z * rows[:, None], rows)
        assert variance.covariance(totals, totals)[d] == pytest.approx(expected)
        assert variance.df(np.ones(80, bool))[d] == design.df(rows)
