"""The closed form is the limit of the imputations, and each of its devices earns its place."""

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit

import fullsample
from fullsample.methods.correction import (
    closed_form,
    domains,
    expected,
    linearisation,
    models,
    rakers,
    raking,
)
from fullsample.stats import linearised
from tests.correction.support import correct, estimate, row

col = pl.col
NUMBER_SCENARIOS = [
    {"name": "more", "shifts": [{"where": {"harm": 1}, "delta": 20, "sd": 5}]},
    {"name": "less", "shifts": [{"delta": -6}]},
    {"name": "selection", "odds_ratio": 0.995},
]
LIMITS = {
    "amount": (
        {"above": [14], "calls": "calls", "scenarios": ["MNAR1UB"], "custom": NUMBER_SCENARIOS},
        {"mean": col("units"), "above_14": col("units") > 14},
    ),
    "continuous": (
        {"variable": "wellbeing", "custom": NUMBER_SCENARIOS},
        {"mean": col("wellbeing")},
    ),
    "binary": (
        {"variable": "smoker", "custom": [{"name": "more", "shifts": [{"delta": 0.5, "sd": 1}]}]},
        {"mean": col("smoker")},
    ),
    "category": (
        {
            "variable": "health",
            "custom": [{"name": "s", "shifts": [{"delta": 1, "level": "poor"}]}],
        },
        {"share_poor": col("health") == "poor"},
    ),
}


@pytest.mark.parametrize("register", [False, True])
@pytest.mark.parametrize("kind", LIMITS)
def test_many_imputations_agree_with_the_closed_form(clustered, kind, register):
    """Within their Monte Carlo error and a fifth of a standard error, which allows for the repair
    of negative counts, the ratio bias, and a threshold's own fit."""
    section, numerators = LIMITS[kind]
    names = ["MAR", *section.get("scenarios", ()), *(each["name"] for each in section["custom"])]
    section = section | {"kind": kind, "imputations": 100, "export": names}
    tables = correct(clustered, section | {"covariates": ["age"] * register}, register=register)
    data = tables["completed"].filter(col(".imp") > 0)
    for statistic, numerator in numerators.items():
        mean = ((numerator * col(".weight")).sum() / col(".weight").sum()).alias("mean")
        for domain, rows in {"all": data, "sex=male": data.filter(sex="male")}.items():
            each = rows.group_by(".scenario", ".imp").agg(mean)
            pooled = each.group_by(".scenario").agg(pl.mean("mean"), error=pl.std("mean") / 10)
            for scenario, value, error in pooled.rows():
                ours = row(tables, scenario, statistic=statistic, domain=domain)
                assert ours["estimate"] == approx(value, abs=3 * error + 0.2 * ours["se"])
                assert 0.75 < ours["se"] / ours["se_rubin"] < 1.33


def analysed(people, population, survey=None, **section):
    """With every column of the population but `count` as a demographic."""
    wave = {
        "survey": {"file": people, "response_rate": 0.5} | (survey or {}),
        "population": {"file": population, "count": "count"},
        "cells": {"demographics": population.drop("count").columns},
        "correct": [{"variable": "y", "kind": "amount", "imputations": 2} | section],
    }
    return fullsample.analyse(wave, checks=False)


def areas(count):
    return pl.DataFrame({"area": range(count), "count": 1000})


def by_area(tables, scenario="MAR"):
    return tables["estimates"].filter(col("domain") != "all", scenario=scenario)


def coverage(rows, truth):
    lower, upper = rows["lower", "upper"].to_numpy().T
    return ((lower <= truth) & (truth <= upper)).mean()


def test_in_one_cell_it_is_the_samples_mean_with_its_standard_error():
    y = np.random.default_rng(0).gamma(2, 5, 2000)
    found = row(analysed(pl.DataFrame({"area": 0, "y": y}), areas(1)))
    assert found["estimate"] == approx(y.mean())
    assert found["se"] == approx(y.std(ddof=1) / 2000**0.5, rel=1e-3)


@pytest.mark.parametrize("scenario", ["MAR", "raked"])
def test_informative_weights_leave_less_ratio_bias(monkeypatch, scenario):
    """In 400 areas of 12, the half who are ill were invited at six times the rate."""
    ill = np.random.default_rng(1).random(4800) < 6 / 7
    people = pl.DataFrame({"area": np.arange(4800) % 400, "y": 1.0 + 4 * ill, "w": 6 - 5 * ill})

    def lean():
        tables = analysed(people, areas(400), {"weight": "w"})
        return estimate(tables, scenario) - estimate(tables, "weighted")

    mended = lean()
    monkeypatch.setattr(expected.ExpectedTotals, "ratio_bias", lambda *_: np.zeros(400))
    monkeypatch.setattr(raking, "ratio_bias_factor", lambda *_: 1.0)
    assert abs(mended) < 0.65 * lean()


def test_the_variance_function_mends_small_domains_of_a_long_tail(monkeypatch):
    y = np.random.default_rng(2).lognormal(0, 1.5, 30_000)
    people, truth = pl.DataFrame({"area": np.arange(30_000) % 1000, "y": y}), np.exp(1.125)
    assert coverage(by_area(analysed(people, areas(1000), by=[["area"]])), truth) > 0.94
    monkeypatch.setattr(linearised, "PRIOR_DF", 1e-9)
    assert coverage(by_area(analysed(people, areas(1000), by=[["area"]])), truth) < 0.9


def test_a_small_domains_variance_follows_its_mean():
    """Pooling does not lend the spread of large amounts to an area of small ones."""
    area = np.arange(4000) % 100
    y = np.random.default_rng(3).exponential(np.where(area < 50, 1, 4))
    errors = by_area(analysed(pl.DataFrame({"area": area, "y": y}), areas(100), by=[["area"]]))[
        "se"
    ]
    assert 3 < errors[50:].mean() / errors[:50].mean() < 4.5


def test_clusters_widen_the_smooth_variance_too(monkeypatch):
    """Each of 400 areas has five clusters of eight, so its own variance counts for little."""
    rng, psu = np.random.default_rng(4), np.arange(16_000) // 8
    y = rng.normal(size=2000)[psu] + rng.normal(size=16_000)
    people = pl.DataFrame({"area": psu // 5, "psu": psu, "y": y})

    def covered():
        tables = analysed(people, areas(400), {"psu": "psu"}, kind="continuous", by=[["area"]])
        return coverage(by_area(tables), 0)

    assert 0.93 < covered() < 0.98
    monkeypatch.setattr(linearisation, "design_effect", lambda each, *_: np.ones(len(each)))
    assert covered() < 0.9


def test_leverage_restores_the_spread_that_a_fit_took():
    """With three people in each area, plain residuals hold two thirds of the variance."""
    y = np.random.default_rng(5).normal(size=6000)
    people = pl.DataFrame({"area": np.arange(6000) % 2000, "y": y})
    tables = analysed(people, areas(2000), kind="continuous")
    for scenario in ("MAR", "raked"):
        assert row(tables, scenario)["se"] == approx(6000**-0.5, rel=0.04)


def two_way(rng, size, effects):
    a, b = rng.integers(0, len(effects), (2, size))
    cells = pl.DataFrame({"a": range(len(effects))})
    population = cells.join(cells.rename({"a": "b"}), how="cross").with_columns(count=1000)
    return pl.DataFrame({"a": a, "b": b, "y": effects[a, b] + rng.normal(size=size)}), population


def test_doubt_about_shrunk_terms_covers_cells_that_have_few_participants(monkeypatch):
    """The cells differ by as much as the priors expect, and only a tenth of people took part."""
    rng = np.random.default_rng(6)
    effects = rng.normal(0, 0.335, (30, 30))
    people, population = two_way(rng, 3000, effects)

    def covered():
        survey = {"response_rate": 0.1}
        rows = by_area(analysed(people, population, survey, kind="continuous", by=[["a", "b"]]))
        rows = rows.with_columns(truth=effects.ravel()).drop_nulls("lower")
        return coverage(rows, rows["truth"].to_numpy())

    assert covered() > 0.93
    monkeypatch.setattr(closed_form, "DOUBT", 0)
    assert covered() < 0.91


def test_a_large_cell_speaks_for_itself():
    """No main effect or pair can fit a pattern of three variables."""
    a, b, c = np.indices((2, 2, 2)).reshape(3, -1)
    cells, odd = pl.DataFrame({"a": a, "b": b, "c": c}), (a + b + c) % 2
    people = cells[np.repeat(range(8), np.where(odd, 1000, 4000))].with_row_index()
    people = people.with_columns(
        y=5.0 + 5 * ((col("a") + col("b") + col("c")) % 2) + col("index") % 3
    )
    tables = analysed(people, cells.with_columns(count=1000), {"response_rate": 0.3})
    assert estimate(tables) == approx(8.5, abs=0.03)


def test_raking_allows_for_pairs(monkeypatch):
    """Two cells of four respond less and answer higher, though every margin is right."""
    cells = pl.DataFrame({"a": list("xxyy"), "b": list("pqpq"), "count": 1000})
    people = cells[np.repeat(range(4), [300, 1200, 1200, 300])]
    people = people.with_columns(y=10.0 + 10 * ((col("a") == "x") == (col("b") == "p")))
    assert estimate(analysed(people, cells), "raked") == approx(15, abs=0.1)
    monkeypatch.setattr(rakers, "PRIORS", models.Priors(pair=1e-6, cell=1e-6))
    assert estimate(analysed(people, cells), "raked") == approx(12)


@pytest.mark.parametrize("scenario", ["weighted", "raked", "MAR"])
def test_no_limit_is_outside_what_the_answer_can_be(scenario):
    area = np.repeat([0, 1, 2], [300, 300, 40])
    trait = np.r_[np.zeros(300), np.arange(300) < 45, np.arange(40) > 0]
    amounts = np.r_[np.random.default_rng(7).gamma(1, 2, 639), 300]

    def rows(y, kind):
        people = pl.DataFrame({"area": area, "y": y})
        return by_area(analysed(people, areas(3), kind=kind, by=[["area"]]), scenario)

    shares = rows(trait, "binary")
    assert shares["lower"][0] < 1e-4 and 0.01 < shares["upper"][0] < 0.02
    assert 0.97 < shares["upper"][2] <= 1
    assert (rows(amounts, "amount")["lower"] > 0).all()
    assert rows(0.5 + 4 * trait, "continuous")["upper"].max() <= 4.5


def test_a_large_shifts_error_is_that_between_waves(universe):
    """It has parts for who took part, for who drinks, and for the estimated delta."""
    custom = [{"name": "large", "shifts": [{"where": {"harm": 1}, "delta": 200}]}]
    section = {"imputations": 2, "by": [], "scenarios": ["MNAR5M"], "custom": custom}
    waves = [correct(universe.draw(6000, np.random.default_rng(n)), section) for n in range(150)]
    rows = pl.concat(tables["estimates"] for tables in waves).filter(col("fmi").is_not_null())
    ratio = (col("se") ** 2).mean().sqrt() / col("estimate").std()
    assert rows.group_by("scenario").agg(ratio)["se"].to_list() == approx([1] * 3, abs=0.17)


def test_an_associations_error_allows_for_clusters():
    """Everybody in a cluster is alike, so only the clusters count."""
    psu = np.arange(6000) // 30
    y = np.random.default_rng(8).normal(size=200)[psu]
    people = pl.DataFrame({"area": psu % 2, "psu": psu, "y": y})
    asked = {"kind": "continuous", "imputations": 100, "association": [{"terms": ["area"]}]}
    tables = analysed(people, areas(2), {"psu": "psu"}, **asked)
    usual, ours = (row(tables, name, "associations", term="area=1") for name in ("weighted", "MAR"))
    assert ours["se"] == approx(usual["se"], rel=0.12)
    assert ours["se_rubin"] < 0.8 * usual["se"]


@pytest.mark.parametrize("signed", [False, True])
def test_a_skewed_covariate_does_not_carry_predictions_away(signed):
    """The answer levels off, and those with the most of the covariate seldom take part."""
    rng = np.random.default_rng(9)
    size = rng.lognormal(0, 2, 20_000)
    y = rng.poisson(1 + 8 * size / (size + 3)) * 1.0
    people = pl.DataFrame({"all": "x", "x": size - 2 * signed, "y": y})
    took_part = rng.random(20_000) < expit(1 - np.log1p(size))
    wave = {
        "survey": {"file": people.filter(took_part)},
        "non_participants": {"file": people.filter(~took_part).drop("y")},
        "cells": {"demographics": ["all"]},
        "correct": [{"variable": "y", "kind": "amount", "covariates": ["x"], "imputations": 2}],
    }
    assert estimate(fullsample.analyse(wave, checks=False)) == approx(y.mean(), rel=0.025)


def test_figures_are_the_same_a_part_at_a_time(clustered, monkeypatch):
    section = {"by": [["age_group", "deprivation"]], "calls": "calls"}
    whole = correct(clustered, section)["estimates"]["se"].to_list()
    monkeypatch.setattr(domains, "MOST_ENTRIES", 2_000)
    assert correct(clustered, section)["estimates"]["se"].to_list() == approx(whole)


@pytest.mark.parametrize("register", [False, True])
@pytest.mark.parametrize("kind", ["amount", "binary"])
def test_rubins_limit_is_near_what_many_imputations_give(clustered, kind, register):
    section = LIMITS[kind][0] | {"kind": kind, "imputations": 300, "by": [["sex"], ["deprivation"]]}
    limit, drawn = (
        correct(clustered, section | {"export": export}, register=register)["estimates"].drop_nulls(
            "fmi"
        )
        for export in ([], ["raked"])
    )
    ratio, gap = limit["se_rubin"] / drawn["se_rubin"], (limit["fmi"] - drawn["fmi"]).abs()
    assert ratio.mean() == approx(1, abs=0.06) and ratio.is_between(0.85, 1.2).all()
    assert gap.mean() < 0.06


def test_thin_cells_keep_the_shape_of_the_answers(monkeypatch):
    rng = np.random.default_rng(10)
    people, population = two_way(rng, 5000, np.zeros((60, 60)))
    people = people.with_columns(col("y").exp())

    def off():
        tables = analysed(people, population, quantiles=[0.5], imputations=10)
        ours, usual = (row(tables, name, statistic="quantile_0.5") for name in ("MAR", "weighted"))
        return abs(ours["estimate"] - usual["estimate"]) / usual["se"]

    assert off() < 2
    monkeypatch.setattr(models.FittedMean, "from_other_patterns", lambda fit: fit.mean)
    assert off() > 4
