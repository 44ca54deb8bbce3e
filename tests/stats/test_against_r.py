"""The shared variance, fits and tests against R's survey package, on NHANES 2003 to 2006."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from fullsample.stats import fits
from fullsample.stats.design import Design
from fullsample.stats.factors import dense_ranks
from fullsample.stats.intervals import interval
from fullsample.stats.regression import covariance, residual_df, wald
from tests.nhanes import THREE_LONELY_STRATA, nhanes, reference

COLUMNS = {
    "(Intercept)": pl.lit(1.0),
    "age10": pl.col("age10"),
    "I(age10^2)": pl.col("age10") ** 2,
    "female": pl.col("female"),
    "smoker": pl.col("smoker"),
    **{f"ethnicity{e}": pl.col("ethnicity") == e for e in ("black", "mexican", "other")},
}


def design_of(rows, lonely=None):
    return Design.of(len(rows), dense_ranks(rows["stratum"]), dense_ranks(rows["psu"]), lonely)


def mean(rows, design, variable, where=True):
    used = rows.select(pl.col(variable).is_not_null() & where).to_series().to_numpy()
    y, w = rows[variable].fill_null(0).to_numpy(), rows["weight"].to_numpy() * used
    estimate = w @ y / w.sum()
    se = np.sqrt(design.variance(w * (y - estimate) / w.sum(), used))
    return estimate, se, design.df(used)


def check_regression(rows, design, family, expected):
    names, outcome = list(expected["coefficients"]), rows[expected["formula"].split()[0]]
    x = rows.select(**{name: COLUMNS[name].cast(float) for name in names}).to_numpy()
    used = outcome.is_not_null().to_numpy()
    w = rows["weight"].to_numpy() * used
    fit = fits.fit(family, x, outcome.fill_null(0).to_numpy(), w)
    v, df = covariance(design, fit, x, w, used), residual_df(design.df(used), len(names))
    assert fit.converged
    assert df == expected["df_residual"]
    for j, r in enumerate(expected["coefficients"].values()):
        p = wald(fit.coefficients[[j]], v[j, j].reshape(1, 1), df).p
        assert {"estimate": fit.coefficients[j], "se": v[j, j] ** 0.5, "p": p} == approx(r, 1e-7, 0)
    if r := expected.get("wald"):
        at = [j for j, name in enumerate(names) if name.startswith(r["term"])]
        test = wald(fit.coefficients[at], v[np.ix_(at, at)], df)
        assert (test.statistic, test.terms, test.p) == approx((r["F"], r["df"], r["p"]), 1e-7, 0)


def test_means_by_domain(shared):
    rows = nhanes(shared)
    for level, r in reference(shared)["plain"]["binge_by_ethnicity"].items():
        found = mean(rows, design_of(rows), "binge", pl.col("ethnicity") == level)
        assert found[:2] == approx((r["estimate"], r["se"]), 1e-9)


def test_logit_interval_of_a_domain_absent_from_some_clusters(shared):
    rows, r = nhanes(shared), reference(shared)["plain"]["binge_logit_interval_mexican_65_up"]
    found = mean(rows, design_of(rows), "binge", pl.col("mexican_65_up") == "yes")
    assert found[2] == r["df"]
    assert interval(*found, share=True) == approx(r["interval"], 1e-9)


@pytest.mark.parametrize("model", ["logistic", "linear", "age_squared"])
def test_regressions(shared, model):
    rows, family = nhanes(shared), fits.linear if model == "linear" else fits.logistic
    check_regression(rows, design_of(rows), family, reference(shared)["plain"][model])


@pytest.mark.parametrize("rule", ["certainty", "adjust", "average"])
def test_strata_of_one_cluster(shared, rule):
    rows, expected = nhanes(shared).filter(THREE_LONELY_STRATA), reference(shared)["lonely_psu"]
    design = design_of(rows, rule)
    assert design.df() == expected["df"]
    for sex, r in expected[rule]["drinks_week_by_sex"].items():
        found = mean(rows, design, "drinks_week", pl.col("sex") == sex)
        assert found[:2] == approx((r["estimate"], r["se"]), 1e-9)
    check_regression(rows, design, fits.logistic, expected[rule]["logistic"])
