import numpy as np
import polars as pl
import pytest

from fullsample import InputError
from fullsample.stats.covariates import Covariate
from fullsample.stats.factors import MISSING, MOST_LEVELS
from fullsample.stats.terms import INTERCEPT, Regressor, evaluate

AGE = Covariate.of(pl.Series("age", [20.0, 30.0, None, 70.0]))
SEX = Covariate.of(pl.Series("sex", ["m", None, "(missing)", "m"]))


@pytest.mark.parametrize(
    ("regressor", "name", "expected"),
    [
        (INTERCEPT, "(intercept)", [1, 1, 1, 1]),
        (Regressor((("age", None),)), "age", [-0.25, 0, 0, 1]),
        (Regressor((("age", None),), centred=False), "age", np.array([20, 30, 30, 70]) / 70),
        (Regressor((("age", "30"),)), "age=30", [0, 1, 0, 0]),
        (Regressor((("age", MISSING),)), "age=(missing)", [0, 0, 1, 0]),
        (Regressor((("sex", MISSING),)), "sex=(missing)", [0, 1, 0, 0]),
        (Regressor((("sex", "(missing)"),)), "sex=(missing)", [0, 0, 1, 0]),
        (Regressor((("sex", "m"), ("age", None))), "sex=m:age", [-0.25, 0, 0, 1]),
    ],
)
def test_a_covariates_columns(regressor, name, expected):
    assert regressor.name == name
    np.testing.assert_allclose(evaluate({"age": AGE, "sex": SEX}, [regressor], 4)[:, 0], expected)


def test_a_number_may_have_many_values_until_they_are_wanted_as_levels():
    many = Covariate.of(pl.Series("income", np.arange(MOST_LEVELS + 1.0)))
    assert many.median == MOST_LEVELS / 2
    with pytest.raises(InputError, match="more than 500 categories"):
        many.column("1")
