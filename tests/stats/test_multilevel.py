"""The block-by-block algebra, against the same model written out as one matrix."""

import numpy as np
import pytest
from pytest import approx

from fullsample.stats import fits
from fullsample.stats.multilevel import ShrunkTerms, Smoother, fit_shrunk


def model(rng, *, areas, personal):
    """Some terms, and all their columns."""
    x, area = rng.normal(size=(30, 4)), np.arange(30) % 7 if areas else None
    cell = rng.integers(0, 30, 80) if personal else None
    own = rng.normal(size=(80, 2)) if personal else None
    full = np.hstack([x, 0.3 * np.eye(30), *([2 * np.eye(7)[area]] if areas else [])])
    full = np.hstack([full[cell], own]) if personal else full
    return ShrunkTerms(x, 0.3, area, 2.0, cell, own), full


@pytest.mark.parametrize("areas", [False, True])
@pytest.mark.parametrize("personal", [False, True])
def test_the_smoother_is_the_ridge_regressions(areas, personal):
    rng = np.random.default_rng(0)
    terms, x = model(rng, areas=areas, personal=personal)
    weight = rng.gamma(1, 5, len(x)) * (rng.random(len(x)) < 0.8)
    wanted = x @ np.linalg.solve(x.T @ (weight[:, None] * x) + 1.7 * np.eye(x.shape[1]), x.T)
    smoother = Smoother(terms, weight, 1.7)
    assert smoother(np.eye(len(x))) == approx(wanted, abs=1e-9)
    assert smoother.diagonal() == approx(np.diag(wanted))


@pytest.mark.parametrize(
    ("link", "family"),
    [("identity", fits.linear), ("log", fits.log_link), ("logit", fits.logistic)],
)
def test_the_fit_is_the_penalised_likelihoods(link, family):
    rng = np.random.default_rng(1)
    terms, x = model(rng, areas=True, personal=True)
    mass, y = rng.gamma(1, 5, len(x)), rng.random(len(x)) ** 3 * (40 if link == "log" else 1)
    found, _ = fit_shrunk(link, terms, mass, mass * y, 1.7, tolerance=1e-4)
    residual = fits.fit(family, x, y, mass, penalty=1.7).residual
    assert found.mean == approx(y - residual, rel=1e-5, abs=1e-7)
