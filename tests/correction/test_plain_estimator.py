"""The estimator never builds a completed data set. This plain one does, and the two must agree."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fullsample.stats.design import Design
from fullsample.stats.factors import dense_ranks
from tests.correction.support import correct, row

CUSTOM = [
    {"name": "more", "shifts": [{"where": {"harm": 1}, "delta": 20, "sd": 5}]},
    {"name": "less", "shifts": [{"delta": -6}]},
    {"name": "all, less", "shifts": [{"delta": -6}], "all_positive": True},
    {"name": "selection", "odds_ratio": 0.99},
]
SCENARIOS = ["MAR", *(each["name"] for each in CUSTOM)]
SECTIONS = [
    {"group": "life", "by": [["sex"], ["smoker"]], "above": [14], "imputations": 4}
    | {"custom": CUSTOM, "export": SCENARIOS},
    {"variable": "smoker", "kind": "binary", "group": "life", "imputations": 4},
]
NUMERATORS = {"mean": pl.col("units"), "above_14": pl.col("units") > 14}
DOMAINS = {
    "all": pl.col(".imp") > 0,
    "sex=male": pl.col("sex") == "male",
    "smoker=1": pl.col("smoker") == 1,
}


def plain_mean(data, numerator, domain):
    """A weighted mean in one completed data set, and its linearised variance."""
    y, inside = data.select(y=numerator, inside=domain).cast(float).to_numpy().T
    w = data[".weight"].to_numpy() * inside
    mean = w @ y / w.sum()
    design = Design.of(len(data), dense_ranks(data[".stratum"]), dense_ranks(data[".psu"]))
    return mean, design.variance(w * (y - mean) / w.sum())


@pytest.fixture(scope="module", params=[False, True], ids=["synthetic", "register"])
def tables(request, clustered):
    return correct(clustered, *SECTIONS, register=request.param)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_fast_estimator_is_the_plain_one(tables, scenario):
    long = tables["completed"].filter(pl.col(".scenario") == scenario, pl.col(".imp") > 0)
    sets = long.filter(pl.col(".weight") > 0).partition_by(".imp")
    for statistic, numerator in NUMERATORS.items():
        for name, domain in DOMAINS.items():
            means, variances = np.array([plain_mean(each, numerator, domain) for each in sets]).T
            total = variances.mean() + (1 + 1 / len(sets)) * means.var(ddof=1)
            ours = row(tables, scenario, variable="units", statistic=statistic, domain=name)
            assert (ours["estimate"], ours["se_rubin"]) == approx((means.mean(), total**0.5), 1e-9)
