"""The models, and the shortcuts that stand for them, against R's `svyglm` and plain versions."""

import json
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from fullsample.methods.item_nonresponse.diagnostics import joined_bands
from tests.item_nonresponse.surveys import analyse

SVYGLM = json.loads(Path(__file__).with_name("svyglm.json").read_text())


@pytest.fixture(scope="module")
def tables():
    rows = pl.read_csv(Path(__file__).parents[2] / "data/item_nonresponse/survey.csv")
    rows = rows.with_columns(urban=(pl.col("area") == "urban") * 1)
    terms = ["age", "urban"]
    return analyse(rows, variable="drug_use", response_model=terms, outcome_model=terms)


@pytest.mark.parametrize("model", ["response", "outcome"])
def test_the_models_match_svyglm(tables, model):
    slopes = tables["item_models"].filter(pl.col("column").is_in(["age", "urban"]), model=model)
    for column, expected in SVYGLM[model].items():
        assert slopes[column].to_list() == approx(expected, 1e-6)


@pytest.mark.parametrize("covariate", ["age", "urban"])
def test_odds_ratios_from_grouped_rows_match_svyglm_on_every_row(tables, covariate):
    row = tables["item_comparison"].filter(pl.col("se_log").is_not_null(), covariate=covariate)
    expected = SVYGLM[f"skipped_by_{covariate}"]
    sign = -1 if row["level"].item() == "0" else 1
    assert (sign * row["odds_ratio"].log()).to_list() == approx(expected["coefficient"], 1e-6)
    assert row["se_log"].to_list() == approx(expected["se"], 1e-6)


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), min_size=8, max_size=8))
def test_joined_bands_hold_everyone_and_none_is_thin(counts):
    bands = [
        {"answered": a, "skipped": s, "among_answered": 0.125, "among_skipped": None}
        for a, s in counts
    ]
    joined = list(joined_bands(bands, 10))
    for group in ("answered", "skipped"):
        assert sum(band[group] for band in joined) == sum(band[group] for band in bands)
        assert len(joined) == 1 or min(band[group] for band in joined) >= 10
    assert joined[0]["band"].startswith("0% to")
    assert joined[-1]["band"].endswith("to 100%")
