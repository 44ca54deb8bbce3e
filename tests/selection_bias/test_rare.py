"""The probit posterior of a rare answer, against person-by-person Gibbs sampling."""

from dataclasses import replace

import numpy as np
import pytest

from fullsample.methods.selection_bias.moments import WeightedMoments, split
from fullsample.methods.selection_bias.proportions import ProportionModel
from fullsample.methods.selection_bias.proxy import ProbitProxy
from tests.support.gibbs import Gibbs


@pytest.mark.parametrize(("rows", "events", "width"), [(200, 10, 10), (900, 8, 3)])
def test_limits_of_a_rare_share(rows, events, width):
    rng, ones = np.random.default_rng(0), np.ones(rows)
    z = rng.standard_normal((rows, width))
    latent = 0.6 * z.sum(axis=1) / np.sqrt(width) + 0.8 * rng.standard_normal(rows)
    y = 1.0 * (latent >= np.sort(latent)[-events])
    sample = WeightedMoments.of(z, ones, rows)
    groups = split(sample, WeightedMoments(20 * rows, sample.mean - 0.15, sample.covariance))
    model = ProportionModel(
        ProbitProxy.fit(z, y, ones, sample), groups, np.nan, y.mean(), np.nan, np.nan
    )

    def limits(model):
        drawn = model.sampler(rng, 12_000)(lambda rng, size: rng.random(size), rng)
        return np.quantile(drawn.indices["MUBP"], [0.025, 0.5, 0.975])

    gibbs = limits(replace(model, proxy=Gibbs(z, y)))
    assert limits(model) == pytest.approx(gibbs, abs=0.07 * np.ptp(gibbs))
