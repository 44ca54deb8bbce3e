import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from fullsample import InputError, pipeline
from fullsample.methods.item_nonresponse.data import ItemData
from fullsample.methods.item_nonresponse.models import ModelData
from fullsample.methods.item_nonresponse.scores import CandidatePool, score_test
from fullsample.methods.item_nonresponse.stepwise import Stepwise
from fullsample.methods.item_nonresponse.terms import Term
from fullsample.wave import load_wave
from tests.item_nonresponse.surveys import SELECTED, analyse, figures, notes, set_y, survey, wave

ROW, AGE = pl.col("row"), pl.col("age")
TERMS = ["region", "smoker", "age:age", "age:region", "region:sex", "age:smoker", "sex:smoker"]


def steps(tables, model, action):
    return tables["item_steps"].filter(model=model, action=action)["term"].to_list()


def started(rows, variable):
    """An outcome model of age and sex, with TERMS on offer."""
    study = pipeline.prepare(load_wave(wave(rows, variable=variable, **SELECTED)), checks=False)
    item = ItemData.of(study, study.wave.item_nonresponse[0])
    selection = Stepwise(ModelData.of(item, "outcome"), item.covariates)
    selection.force(selection.candidates([Term(("age",)), Term(("sex",))]))
    return selection.finish(), selection.candidates([Term((*t.split(":"),)) for t in TERMS])


def test_the_score_test_follows_its_formula():
    model, candidates = started(survey(), "y")
    x, z, data = model.x, model.data.matrix(candidates[0].regressors), model.data
    v, r = data.weight * model.slope, data.weight * (data.y - model.prediction)
    rest = z - x @ np.linalg.lstsq(x * v[:, None] ** 0.5, z * v[:, None] ** 0.5)[0]
    totals = np.array([(r @ (rest * (data.design.psu == j)[:, None])) for j in range(80)])
    s = sum(8 * np.cov(stratum.T) for stratum in totals.reshape(10, 8, 2))
    f = (r @ z) @ np.linalg.solve(s, r @ z) / 2
    test = score_test(model, candidates[0])
    assert (test.statistic, test.p) == approx((f, stats.f.sf(f, 2, 70 + 1 - 3 - 2)))


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from(["y", "amount"]), st.sampled_from([2, 8]))
def test_the_bound_never_hides_the_best_candidate(seed, variable, clusters):
    rows = survey(seed, 800).with_columns(pl.col("psu") % clusters)
    model, candidates = started(rows, variable)
    pool, every = (
        CandidatePool(model.data, candidates),
        [score_test(model, c).log_p for c in candidates],
    )
    assert (pool.least_log_p(model) <= np.array(every) + 1e-9).all()
    assert pool.best(model, np.ones(len(every), bool), 0.999)[0] == np.argmin(every)


def test_candidates_alone_bring_bends_and_indicators_but_no_product():
    rng, rows = np.random.default_rng(1), survey()
    bent = ((AGE - 50) / 15) ** 2 + 2 * pl.col("smoker") * (pl.col("sex") == "male")
    rows = rows.with_columns(
        y=pl.col("y") * 0 + bent + 2 * (ROW % 4 == 1) + rng.normal(size=2000),
        grade=ROW % 4,
        age=pl.when(ROW % 23 > 0).then(AGE),
    )
    tables = analyse(rows, candidates=["age", "sex", "smoker", "grade"], by=[["region"]])
    entered = set(steps(tables, "outcome", "entered"))
    assert {"age:age", "grade (bends)"} <= entered and "sex:smoker" not in entered
    for model in ("response", "outcome"):
        assert steps(tables, model, "forced") == ["region"]
        assert "age=(missing)" in tables["item_models"].filter(model=model)["column"]
    assert tables["item_steps"].filter(action="entered")["p"].max() < 0.2


def test_products_come_from_the_two_lists_alone():
    section = SELECTED | {"threshold": 0.999, "nonlinear": False}
    tables = analyse(survey(), **section, products=[["sex"], ["age", "smoker"]])
    products = {term for term in steps(tables, "outcome", "entered") if ":" in term}
    assert products == {"sex:age", "sex:smoker"}


def test_a_term_that_others_replace_leaves_with_its_indicator():
    a, b, noise = np.random.default_rng(2).normal(size=(3, 2000))
    rows = survey().with_columns(a=a, b=b, y=pl.col("y") * 0 + a + b + noise)
    rows = rows.with_columns(proxy=pl.when(ROW % 50 > 0).then(pl.Series(a + b + np.cos(9 * a * b))))
    tables = analyse(rows, candidates=["proxy", "a", "b"], products=[], threshold=0.001)
    assert steps(tables, "outcome", "removed") == ["proxy"]
    assert set(tables["item_models"].filter(model="outcome")["column"]) == {"(intercept)", "a", "b"}


def test_one_model_may_be_given_and_the_other_selected():
    tables = analyse(survey(), response_model=["sex"], **SELECTED)
    assert set(tables["item_steps"]["model"]) == {"outcome"}


@pytest.mark.parametrize("value", [0, 1, None])
def test_a_small_cell_of_one_class_is_never_a_term_and_never_stops_the_run(value):
    rows = set_y(survey().with_columns(cell=(ROW < 20) * 1), ROW < 20, value)
    tables = analyse(rows, candidates=[*SELECTED["candidates"], "cell"])
    assert not tables["item_models"]["column"].str.contains("cell").any()
    assert "cell" in steps(tables, "outcome", "unsupported")
    assert "cell" in notes(tables)
    assert ("Nobody with cell=1 answered" in notes(tables)) == (value is None)


def test_separation_that_the_support_rule_cannot_see_is_barred():
    rows = survey().with_columns(leak=(2 * pl.col("full") - 1) * AGE)
    tables = analyse(rows, candidates=["leak", "age", "sex"], products=[], nonlinear=False)
    assert steps(tables, "outcome", "barred") == ["leak"]
    assert set(steps(tables, "outcome", "entered")) == {"age", "sex"}


def test_a_large_group_that_always_says_no_is_set_apart_rather_than_merged():
    rows = set_y(survey(), pl.col("smoker") == 0, 0)
    smokers = rows.filter(smoker=1)
    tables, alone = (
        analyse(each, **SELECTED, products=[], nonlinear=False) for each in (rows, smokers)
    )
    share = smokers["weight"].sum() / rows["weight"].sum()
    assert figures(tables)[2:] == approx([share * each for each in figures(alone)[2:]])
    assert steps(tables, "response", "set apart") == ["smoker=0"]
    assert steps(tables, "outcome", "set apart") == ["smoker=0"]


def test_a_large_group_with_no_answerer_is_refused():
    with pytest.raises(InputError, match="Nobody with region=east answered"):
        analyse(set_y(survey(), pl.col("region") == "east", None), **SELECTED)
    pattern = pl.when((pl.col("sex") == "female") | (pl.col("smoker") == 0)).then("full")
    with pytest.raises(InputError, match="smoker=1, outside groups in which all did, answered"):
        analyse(survey().with_columns(y=pattern), **SELECTED)


def test_with_too_few_clusters_to_test_the_covariates_are_kept():
    tables = analyse(survey().with_columns(stratum=0, psu=ROW % 2), **SELECTED)
    assert steps(tables, "outcome", "entered untested") == SELECTED["candidates"]


def test_a_grouping_of_many_levels_leaves_selection_its_degrees_of_freedom():
    rows = survey().with_columns(psu=pl.col("psu") % 3, area=ROW // 80)
    tables = analyse(rows, **SELECTED, by=[["area"]])
    assert {"age", "sex"} <= set(steps(tables, "outcome", "entered"))
    assert steps(tables, "outcome", "forced") == ["area (levels)"]
