"""Replicates, fpc and sub-samples, from the wave file on, against R's survey (`designs.R`)."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fullsample
from fullsample.core.errors import InputError, SettingsError
from fullsample.core.loading import validate
from fullsample.readers.study import read_study
from fullsample.readers.sub_sample import sub_sample
from fullsample.readers.survey import SurveyData
from fullsample.stats.domain_variance import DomainVariance, RowValues
from fullsample.wave import Wave
from tests.support.designs import DESIGNS, REPLICATES, survey, wave

R = json.loads(Path(__file__).with_name("designs.json").read_text())
MODELS = {"response_model": ["age", "harm"], "outcome_model": ["age", "sex", "harm"]}
ITEM = {"variable": "y", "kind": "continuous", **MODELS}


def study_of(keys):
    return read_study(validate(Wave, keys, "The wave", Path()))


def data_of(design, rows=None, **survey_keys):
    keys = wave(design, rows, item_nonresponse=[ITEM | {"variable": "whole"}])
    keys["survey"] |= survey_keys
    return SurveyData.of(study_of(keys), (), "weight")


def item_estimates(design, rows=None, **keys):
    tables = fullsample.analyse(wave(design, rows, item_nonresponse=[ITEM | keys]), checks=False)
    return tables["item_nonresponse"]


def figures(table, domain="all", estimator="complete_case"):
    return table.filter(domain=domain, estimator=estimator)["estimate", "se", "df"].row(0)


@pytest.mark.parametrize("name", DESIGNS)
def test_the_covariance_of_totals_is_rs(name):
    data = data_of(name)
    design, x = data.design, data.rows["whole", "harm"].to_numpy().astype(float)
    root = design.root(design.totals(x, data.weight))
    assert root.T @ root == approx(np.array(R[name]["covariance"]), 1e-8)
    by_row = (data.weight[:, None] * x).T @ design.covariance_by_row(root)
    assert by_row == approx(root.T @ root, 1e-8)


@pytest.mark.parametrize("name", DESIGNS)
def test_means_and_their_df_are_rs(name):
    """Some replicates hold nobody of the rare domain."""
    table = item_estimates(name, by=[["sex"], ["rare"]])
    for key, domain in ("all", "all"), ("women", "sex=f"), ("rare", "rare=in"):
        assert figures(table, domain) == approx(R[name][key], 1e-8)
    assert figures(item_estimates(name, weight="nurse")) == approx(R[name]["nurse"], 1e-8)


@pytest.mark.parametrize("name", ["Fay", "JKn", "fpc_counts"])
def test_refitting_the_models_agrees_with_linearising(name):
    linear, refitted = (item_estimates(name, variance=v) for v in ("linearised", "jackknife"))
    assert refitted["se"].to_numpy() == approx(linear["se"].to_numpy(), 0.02)


def test_selection_under_replicates_is_as_under_their_clusters():
    """Balanced replicates give totals the very covariance that their clusters do."""
    section = {"variable": "y", "kind": "continuous", "candidates": ["age", "sex", "harm", "calls"]}
    steps = [
        fullsample.analyse(wave(name, item_nonresponse=[section]), checks=False)["item_steps"]
        for name in ("BRR", "clusters")
    ]
    assert len(steps[0]) > 2
    assert steps[0]["statistic"].to_list() == approx(steps[1]["statistic"].to_list(), 1e-6)


def test_a_census_keeps_the_error_that_comes_from_skipping():
    rng, whole = np.random.default_rng(1), survey()["whole", "age", "sex", "harm"]
    found = []
    for _ in range(60):
        skipped = pl.Series(rng.random(len(whole)) < np.where(whole["age"] == "old", 0.4, 0.2))
        rows = whole.with_columns(y=whole["whole"].set(skipped, None), all=1.0)
        keys = {"survey": {"file": rows, "fpc": "all"}, "item_nonresponse": [ITEM]}
        table = fullsample.analyse(keys, checks=False)["item_nonresponse"]
        found.append(figures(table, estimator="doubly_robust"))
    estimate, se, _ = np.transpose(found)
    assert se.mean() == approx(np.sqrt(np.mean((estimate - whole["whole"].mean()) ** 2)), 0.2)


@pytest.mark.parametrize("name", DESIGNS)
def test_resampling_has_about_the_designs_variance(name):
    data, rng = data_of(name), np.random.default_rng(2)
    y = data.rows["whole"].to_numpy()
    z = data.weight * (y - np.average(y, weights=data.weight))
    times = np.array([data.design.resample(rng) for _ in range(2000)])
    assert times.min() >= 0 and times.mean() == approx(1, abs=0.02)
    assert (times @ z).std() == approx(data.design.variance(z) ** 0.5, 0.12)


@pytest.mark.parametrize("name", ["bootstrap", "SDR", "fpc_counts"])
def test_domain_variances_of_imputations_are_the_designs(name):
    design, rng = data_of(name).design, np.random.default_rng(3)
    rows = len(design.psu)
    domain, varying = rng.integers(0, 3, rows), np.arange(0, rows, 7)
    z = RowValues(rng.normal(size=rows), rng.normal(size=(len(varying), 2)))
    z.fixed[varying] = 0
    variance = DomainVariance(design, domain, 4, varying)
    found = variance.covariance(*[variance.totals(z)] * 2)
    inside = domain[:, None] == np.arange(4)
    for m in range(2):
        values = z.fixed.copy()
        values[varying] = z.varying[:, m]
        assert found[:, m] == approx(design.variance(values[:, None] * inside))
    assert list(variance.df(np.ones(rows, bool))) == [design.df(each) for each in inside.T]


@pytest.mark.parametrize("name", ["bootstrap", "SDR"])
def test_the_files_order_changes_nothing(name):
    rows = survey().with_columns(pl.col("y") // 3)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1)
    assert item_estimates(name, rows).equals(item_estimates(name, shuffled))


def test_a_sub_sample_keeps_its_own_correction_and_every_cluster():
    keys = wave(
        "clusters", item_nonresponse=[ITEM | {"weight": "nurse"}, ITEM | {"variable": "whole"}]
    )
    keys["survey"] |= {"design_weight": "design_weight"}
    keys["survey"]["file"] = survey().with_columns(nurse=pl.when(pl.col("psu") > 1).then("nurse"))
    study = study_of(keys)
    own, plain = (sub_sample(study, each) for each in study.wave.item_nonresponse)
    assert plain is study
    rows, stated = own.survey, own.wave.survey
    assert stated.weight == "nurse" and len(rows) + len(own.uncounted) == len(survey())
    expected = rows["design_weight"] * rows["nurse"] / rows["weight"]
    assert rows[stated.design_weight].to_numpy() == approx(expected.to_numpy())
    assert SurveyData.of(own, (), "nurse").design.clusters == 24


BOOT, WEIGHT, FIRST = pl.col("^boot.*$"), pl.col("weight"), pl.col("id") == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (BOOT / WEIGHT, "not combined weights"),
        ((BOOT / WEIGHT, WEIGHT / WEIGHT.mean()), "not combined weights"),
        (BOOT * 100, "not combined weights"),
        (pl.when(~FIRST).then("boot3").alias("boot3"), "'boot3', row 1: .* incomplete"),
        (BOOT * ~FIRST, "none in any replicate"),
        (WEIGHT * ~FIRST, "where 'weight' is zero"),
        (pl.lit(7).alias("boot_group"), "'boot_group' does not add up"),
        (BOOT * 0 + WEIGHT, "all alike"),
    ],
)
def test_unsound_replicates_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        data_of("bootstrap", survey().with_columns(change))


def test_a_missing_code_in_a_replicate_is_a_gap():
    rows = survey().with_columns(boot2=pl.when(FIRST).then(-9).otherwise("boot2"))
    with pytest.raises(InputError, match="incomplete"):
        data_of("bootstrap", rows, missing={"*": [-9]})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"method": "Fay"}, "give rho"),
        ({"method": "JKn"}, "needs rscales"),
        ({"method": "BRR", "scale": 2}, "fixes scale"),
        ({"rscales": [1, 1]}, "2 numbers for 40"),
        ({"columns": "rep*"}, "no column like"),
        ({"columns": ["boot1"]}, "from 2 to"),
        ({"columns": ["boot1", "boot*"]}, "each column once"),
    ],
)
def test_unsound_keys_are_refused(keys, cause):
    with pytest.raises((InputError, SettingsError), match=cause):
        data_of("bootstrap", replicates=REPLICATES["bootstrap"] | keys)


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_a_pattern_passes_over_the_main_weight_in_any_file(tmp_path, ending):
    rows = survey().select(pl.exclude("^(jk|boot|fay|sdr).*$")).rename({"weight": "BRR"})
    file = tmp_path / f"survey.{ending}"
    getattr(rows, f"write_{ending}".replace("xlsx", "excel"))(file)
    found = data_of("BRR", file=file, columns={"weight": "BRR"}).design
    assert found.factors == approx(data_of("BRR").design.factors)


@pytest.mark.parametrize(
    ("fpc", "cause"),
    [
        (pl.col("id") + 1, "varies within"),
        (pl.col("stratum") / 2, "either numbers"),
        (pl.lit(1.5), "more clusters in the survey"),
    ],
)
def test_an_unsound_fpc_is_refused(fpc, cause):
    with pytest.raises(InputError, match=cause):
        _ = data_of("fpc_counts", survey().with_columns(clusters=fpc)).design


def test_a_stratum_taken_whole_needs_no_rule_for_its_one_cluster():
    rows = survey().with_columns(psu=pl.col("psu").clip(2))
    assert figures(item_estimates("fpc_fractions", rows))[:2] == approx(
        R["fpc_fractions"]["all"][:2]
    )
