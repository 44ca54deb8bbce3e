import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fullsample.stats.design import Design

RULES = st.sampled_from(["certainty", "adjust", "average"])
SEEDS = st.integers(0, 10**6)


def sample(seed, rows=40):
    """Five strata, of which the last has one cluster. Cluster numbers repeat across strata."""
    rng = np.random.default_rng(seed)
    stratum = np.r_[np.arange(8) // 2, 4, rng.integers(0, 5, rows - 9)]
    psu = np.r_[np.arange(8) % 2, 0, rng.integers(0, 4, rows - 9)] * (stratum < 4)
    return stratum, psu, rng.normal(size=rows)


def by_the_formula(stratum, psu, z, rule):
    parts = []
    for h in set(stratum):
        totals = [z[(stratum == h) & (psu == j)].sum() for j in set(psu[stratum == h])]
        if len(totals) > 1:
            parts.append(len(totals) * np.var(totals, ddof=1))
        elif rule == "adjust":
            parts.append(totals[0] ** 2)
    return np.mean(parts) * len(set(stratum)) if rule == "average" else sum(parts)


@given(SEEDS, RULES)
def test_variance_follows_the_formula_in_any_row_order(seed, rule):
    stratum, psu, z = sample(seed)
    order = np.random.default_rng(seed).permutation(len(z))
    design = Design.of(len(z), stratum[order], psu[order], rule)
    assert design.variance(z[order]) == approx(by_the_formula(stratum, psu, z, rule))


@given(SEEDS, RULES)
def test_root_gives_covariances(seed, rule):
    stratum, psu, z = sample(seed)
    design, both = Design.of(len(z), stratum, psu, rule), np.c_[z, z**2]
    root = design.root(design.totals(both))
    assert (root.T @ root).sum() == approx(design.variance(z + z**2))


def test_without_clusters_or_strata_it_is_the_textbook_variance_of_a_mean():
    y = np.random.default_rng(0).normal(size=50)
    design = Design.of(50, None, None)
    assert design.variance(y / 50) == approx(y.var(ddof=1) / 50)
    assert design.df() == 49


def test_df_counts_only_the_clusters_and_strata_that_hold_the_domain():
    design = Design.of(6, np.repeat([0, 1], 3), np.tile([0, 1, 2], 2))
    assert [design.df(np.arange(6) < held) for held in (0, 1, 2, 6)] == [0, 0, 1, 4]


@pytest.mark.parametrize("rule", ["certainty", "adjust"])
def test_the_bootstrap_has_the_designs_variance(rule):
    stratum, psu, z = sample(1)
    design, rng = Design.of(len(z), stratum, psu, rule), np.random.default_rng(2)
    draws = np.array([design.resample(rng) for _ in range(5000)])
    assert draws.mean(axis=0) == approx(1, abs=0.06)
    assert (draws @ z).var() == approx(design.variance(z), 0.08)
