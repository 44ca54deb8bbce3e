import numpy as np
import polars as pl
import pytest

import fullsample

_RNG = np.random.default_rng(0)
ROWS = pl.DataFrame(
    {
        "female": _RNG.integers(0, 2, 600),
        "quintile": _RNG.integers(1, 6, 600),
        "y": _RNG.choice([0, 1, np.nan], 600),
    }
).with_columns(sex=pl.col("female").replace_strict({0: "male", 1: "female"}))


@pytest.mark.parametrize(("by", "warned"), [("female", False), ("sex", False), ("quintile", True)])
def test_a_grouping_borrows_unless_a_model_gives_each_group_its_own_level(by, warned):
    terms = ["female", "quintile"]
    section = {"variable": "y", "response_model": terms, "outcome_model": terms, "by": [[by]]}
    wave = {"survey": {"file": ROWS}, "item_nonresponse": [section]}
    notes = fullsample.analyse(wave, checks=False)["notes"]
    assert notes["note"].str.contains("borrows").any() == warned
