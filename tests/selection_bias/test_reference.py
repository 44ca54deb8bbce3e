"""The authors' R outputs for the women of the NSFG and for height, through `analyse`."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import ndtr

import fullsample
from fullsample.methods.selection_bias.moments import WeightedMoments, split
from fullsample.methods.selection_bias.proportions import ProportionModel
from fullsample.methods.selection_bias.proxy import ProbitProxy

MEANS = ["agecat_3", "educat_3", "inccat_2", "kidflag", "marcat_4", "race_other"]
MEANS += ["region_south", "rwrkst"]
PHI = {"0": 0.0, "0.5": 0.5, "1": 1.0, "uniform": None}
FOLDS = [f"fold{repeat}" for repeat in range(1, 11)]


@pytest.fixture(scope="module")
def cases(shared):
    found = json.loads((shared / "selection_bias/expected.json").read_text())["cases"]
    return {case["id"]: case for case in found}


@pytest.fixture(scope="module")
def women(shared):
    return pl.read_csv(shared / "selection_bias/data/nsfg_women.csv")


def nsfg(women, inputs, **section):
    people = women.drop_nulls(inputs["outcome"])
    folds = {name: pl.int_range(pl.len()) // (r + 1) % 5 for r, name in enumerate(FOLDS)}
    layout = {"categorical": inputs["categorical"]}
    survey = people.filter(smartphone=1).with_columns(**folds)
    given = {"variable": inputs["outcome"], "kind": "continuous", "cross_validate": False}
    if "proxy" not in section:
        given["auxiliaries"] = inputs["numeric"] + inputs["categorical"]
    wave = {
        "survey": {"file": survey, **layout},
        "population": {"file": people, **layout},
        "selection_bias": [given | section],
    }
    return fullsample.analyse(wave, checks=False)


def row(table, phi, **labels):
    return table.filter(pl.col("phi").eq_missing(PHI[phi]), **labels).row(0, named=True)


def check_points(table, expected, tolerance, **labels):
    for phi, value in expected.items():
        assert row(table, phi, **labels)["estimate"] == approx(value, abs=tolerance)


def check_quantiles(found, expected):
    assert np.all(np.abs(np.subtract(found, expected["q"])) <= expected["tol"]), (found, expected)


def posteriors(case):
    return [(phi, block) for phi, block in case.get("bayes", {}).items() if phi in PHI]


def limits(found):
    return [found["lower"], found["median"], found["upper"]]


@pytest.mark.parametrize("name", [*MEANS, "FEMNUMBABES", "WRK12MOS", "WRK12MOS_codes_as_numbers"])
def test_means(cases, women, name):
    case = cases[f"mean_{name}"]
    tables = nsfg(women, case["inputs"], truth=True)
    table = tables["selection_bias"]
    assert table["correlation"][0] == approx(case["expected"]["r"], abs=1e-8)
    for index in ("SMUB", "MUB", "SMAB"):
        check_points(table, case["expected"][index.lower()], 1e-8, index=index)
    for phi, block in posteriors(case):
        for index in {"smub", "smab"} & set(block):
            check_quantiles(limits(row(table, phi, index=index.upper())), block[index])
        bias = row(table, phi, index="MUB")
        middle = bias["sample_estimate"] - bias["median"]
        adjusted = [bias["adjusted_lower"], middle, bias["adjusted_upper"]]
        check_quantiles(adjusted, block["population_mean_y"])
    if "truth" in case:
        assert tables["selection_bias_truth"]["steb"][0] == approx(case["truth"]["steb"], abs=1e-8)


def test_cross_validated_mean(cases, women):
    case = cases["mean_WRK12MOS_cross_validated"]
    table = nsfg(women, case["inputs"], cross_validate=True, folds=FOLDS)["selection_bias"]
    assert table["correlation"][0] == approx(case["expected"]["r_cross_validated"], abs=1e-8)
    check_points(table, case["expected"]["smub"], 1e-8, index="SMUB")


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize("validated", [False, True])
def test_lasso(cases, women, validated, given):
    case = cases["mean_WRK12MOS_lasso"]
    net = {"penalty": case["intermediate"]["lambda"]} if given else True
    tables = nsfg(women, case["inputs"], elastic_net=net, cross_validate=validated, folds=FOLDS)
    r, smub = ("r_cross_validated", "smub_with_cross_validated_r") if validated else ("r", "smub")
    assert tables["selection_bias"]["correlation"][0] == approx(case["expected"][r], abs=5e-4)
    check_points(tables["selection_bias"], case["expected"][smub], 5e-4, index="SMUB")


def test_comparators(cases, women):
    case = cases["comparators_WRK12MOS"]
    found = nsfg(women, case["inputs"], r_indicator=True)["selection_bias_summary"]
    expected, fmi = case["expected"], case["expected"]["fmi"]
    assert found["r_indicator"][0] == approx(expected["r_indicator"], abs=1e-8)
    assert found["propensity_cv"][0] == approx(expected["cv_propensity"], abs=1e-8)
    assert found["h1"][0] == approx(expected["h1"], abs=1e-8)
    assert found["fmi"][0] == approx(fmi["mean_of_10_runs"], abs=4 * fmi["sd_between_runs"])


def check_proportion(table, expected, rest):
    assert table["correlation"][0] == approx(expected["biserial"], abs=1e-4)
    for phi, share in expected["nonselected_proportion"].items():
        found = row(table, phi)
        if found["degenerate"]:  # The authors' code gives the figure at the model's edge.
            assert phi == max(expected["mubp"], key=PHI.get) and found["estimate"] is None
            continue
        assert found["estimate"] == approx(expected["mubp"][phi], abs=1e-4) and share > 1e-6
        assert found["sample_estimate"] - found["estimate"] / rest == approx(share, abs=2e-4)


@pytest.mark.parametrize("name", MEANS)
def test_proportions(cases, women, name):
    case = cases[f"proportion_{name}"]
    rest = 1 - case["inputs"]["sampling_fraction"]
    table = nsfg(women, case["inputs"], kind="binary")["selection_bias"]
    check_proportion(table, case["expected"], rest)
    for phi, block in posteriors(case):
        check_quantiles(limits(row(table, phi)), block["mubp"])
    if "cross_validated" in case:
        tables = nsfg(women, case["inputs"], kind="binary", cross_validate=True, folds=FOLDS)
        check_proportion(tables["selection_bias"], case["cross_validated"], rest)


def design(rows, columns):
    def column(name):
        name, _, level = name.partition("=")
        return rows[name].cast(pl.String) == level if level else rows[name]

    return np.column_stack([column(name).cast(pl.Float64) for name in columns])


@pytest.mark.parametrize("name", ["marcat_4", "rwrkst"])
def test_the_probit_and_the_population_share_before_it_is_centred(cases, women, name):
    case = cases[f"proportion_{name}"]
    sample, columns = women.filter(smartphone=1), case["inputs"]["design_columns"]
    z, everyone, y = design(sample, columns), design(women, columns), sample[name].to_numpy()
    moments = WeightedMoments.of(z, np.ones(len(z)), len(z))
    probit = ProbitProxy.fit(z, y, np.ones(len(z)), moments)
    assert probit.fitted.slopes == approx(case["intermediate"]["coefficients"][1:], abs=1e-6)
    groups = split(moments, WeightedMoments.of(everyone, np.ones(len(women)), len(women)))
    rng = np.random.default_rng(0)
    patterns = ProportionModel(probit, groups, *[np.nan] * 4).share_sampler(rng, 4000)
    for phi, block in posteriors(case):
        drawn = rng.random(4000) if phi == "uniform" else np.full(4000, PHI[phi])
        probits, sizes, *_ = patterns(drawn, rng)
        found = np.quantile((ndtr(probits) * sizes).sum(axis=0), [0.025, 0.5, 0.975])
        check_quantiles(found, block["population_proportion"])


def test_the_variance_floor_is_marked(cases, women):
    case = cases["proportion_rwrkst_variance_floor"]
    inputs, b = case["inputs"], cases["proportion_rwrkst"]["intermediate"]["coefficients"]
    scored = women.with_columns(x=b[0] + design(women, inputs["design_columns"]) @ b[1:])
    published = {
        "means": {"x": inputs["mean_x_nonselected"]},
        "covariances": {"x": {"x": inputs["var_x_nonselected"]}},
    }
    tables = nsfg(scored, inputs, kind="binary", proxy="x", published=published)
    check_proportion(tables["selection_bias"], case["expected"], 1)
    assert tables["notes"]["note"].str.contains("breaks down at phi = 1").any()


def with_moments(moments, names):
    """Made-up rows with exactly these means and covariances."""
    noise = np.random.default_rng(0).standard_normal((moments["n"], len(names)))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(moments["n"] - 1)
    values = white @ np.linalg.cholesky(moments["cov"]).T + moments["mean"]
    return pl.DataFrame(values, schema=names, orient="row")


@pytest.mark.parametrize(
    "name", ["linear_WRK12MOS", "linear_height", "linear_height_as_published", "probit_marcat_4"]
)
def test_coefficients(cases, women, name):
    case = cases[f"coef_{name}"]
    inputs = case["inputs"]
    outcome, *columns = inputs["order"]
    if "file" in inputs:
        people = women.drop_nulls("WRK12MOS")
        values = pl.DataFrame(design(people, inputs["order"]), inputs["order"], orient="row")
        survey, population = values.filter(people["smartphone"] == 1), values
    else:
        survey = with_moments(inputs["selected"], inputs["order"])
        population = pl.concat([survey.drop(outcome), with_moments(inputs["nonselected"], columns)])
    section = {
        "variable": outcome,
        "kind": "binary" if "probit" in name else "continuous",
        "predictors": columns[: inputs["n_predictors"]],
        "auxiliaries": columns[inputs["n_predictors"] :],
        "cross_validate": False,
    }
    wave = {"survey": {"file": survey}, "population": {"file": population}}
    tables = fullsample.analyse(wave | {"selection_bias": [section]}, checks=False)
    table = tables["selection_bias_coefficients"].with_columns(pl.col("term").str.strip_chars("()"))
    for phi, values in case.get("expected", {}).get("mubns", {}).items():
        found = [row(table, phi, term=term)["estimate"] for term in case["expected"]["terms"]]
        assert found == approx(values, abs=1e-8)
    for phi, block in posteriors(case):
        for term, expected in block.items():
            check_quantiles(limits(row(table, phi, term=term)), expected)
