"""What is worked out from moments alone, against the same from people's rows."""

import numpy as np
import statsmodels.api as sm
from pytest import approx
from sklearn.linear_model import ElasticNet

from fullsample.methods.selection_bias.cross_validation import random_folds
from fullsample.methods.selection_bias.elastic_net import elastic_net
from fullsample.methods.selection_bias.moments import WeightedMoments, split
from tests.selection_bias.waves import PEOPLE, SAMPLE, Z

X, Y = SAMPLE.select(Z).to_numpy(), SAMPLE["y"].to_numpy()


def moments(z):
    return WeightedMoments.of(z, np.ones(len(z)), len(z))


def test_taking_the_sample_out_leaves_the_other_peoples_moments():
    z, selected = PEOPLE.select(Z).to_numpy(), PEOPLE["y"].to_numpy() > 1
    rest = split(moments(z[selected]), moments(z)).non_selected
    assert rest.size == approx((~selected).sum())
    assert rest.mean == approx(z[~selected].mean(axis=0))
    assert rest.covariance == approx(np.cov(z[~selected].T))


def test_the_elastic_net_from_cross_products_equals_weighted_fits_to_the_rows():
    rng = np.random.default_rng(0)
    weight, folds = rng.uniform(0.5, 2, len(Y)), random_folds(rng, len(Y))[:1]
    net = elastic_net(X, Y, weight, folds, alphas=[0.5], penalty=0.1)
    joint = WeightedMoments.of(np.c_[X, Y], weight, len(Y))
    scaled = (np.c_[X, Y] - joint.mean) / joint.sd
    z, y, penalty = scaled[:, :-1], scaled[:, -1], 0.1 / joint.sd[-1]

    whole = sm.WLS(y, z, weight).fit_regularized(alpha=penalty, L1_wt=0.5, cnvrg_tol=1e-12)
    assert net.slopes * joint.sd[:-1] / joint.sd[-1] == approx(whole.params, abs=1e-6)
    for out in (folds[0] == each for each in range(5)):
        fit = ElasticNet(penalty, l1_ratio=0.5, tol=1e-12).fit(z[~out], y[~out], weight[~out])
        assert net.out_of_fold[out] == approx(fit.predict(z[out]), abs=1e-3)
