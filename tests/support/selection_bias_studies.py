"""Simulation studies of the selection-bias indices, against known truth and Gibbs sampling."""

from dataclasses import replace

import numpy as np
import polars as pl

import fullsample
from fullsample.methods.selection_bias.moments import WeightedMoments, split
from fullsample.methods.selection_bias.proportions import ProportionModel
from fullsample.methods.selection_bias.proxy import ProbitProxy
from tests.support.gibbs import Gibbs
from tests.support.volunteers import normal_population, volunteers

SIZE = 20_000


def survey_of(rng: np.random.Generator, people: pl.DataFrame, design: str, odds: tuple) -> dict:
    """Volunteers, or the 25% who respond in a sample that favours high outcomes three to one."""
    if design == "volunteers":
        return {"file": volunteers(rng, people, 0.025, *odds)}
    noisy = people["y"].to_numpy() + rng.normal(0, 3, SIZE)
    cluster = noisy.argsort().argsort() // (40 if "clusters" in design else 1)
    chance = np.where(cluster > cluster.max() / 2, 0.15, 0.05)
    invited = people.with_columns(weight=1 / chance, cluster=cluster)
    invited = invited.filter(rng.random(cluster.max() + 1)[cluster] < chance)
    survey = {"file": volunteers(rng, invited, 0.25, *odds), "design_weight": "weight"}
    return survey | ({"psu": "cluster"} if "clusters" in design else {})


def analyse(seed: int, design: str, odds: list, width: int, correlation: float, **section) -> dict:
    """A fresh population and survey, with one section for the mean and one for the share."""
    rng = np.random.default_rng(seed)
    people = normal_population(rng, SIZE, width, correlation)
    variables = [{"variable": "y"}, {"variable": "yes", "kind": "binary"}]
    wave = {
        "seed": seed,
        "survey": survey_of(rng, people, design, odds),
        "population": {"file": people},
        "selection_bias": [{"draws": 1000, **section, **each} for each in variables],
    }
    return fullsample.analyse(wave, checks=False)


def covered(seed: int, design: str, mechanism: tuple) -> list[bool | None]:
    """For the mean, then the share: the range, the interval under the prior, the interval at the
    true phi, and the adjusted estimate's interval at the true phi."""
    (*odds, phi), found = mechanism, []
    tables = analyse(seed, design, odds, 1, 0.5, auxiliaries="z1", truth=True)
    for index in ("SMUB", "MUBP"):
        truth = tables["selection_bias_truth"].filter(index=index).to_dicts()
        if not truth or phi is None:
            found += [any(t[key] for t in truth) for key in ("in_range", "in_interval")]
            found += [None if phi is None else False] * 2
            continue
        at = tables["selection_bias"].filter(index=index, phi=phi).row(0, named=True)
        found += [truth[0]["in_range"], truth[0]["in_interval"]]
        found.append(at["lower"] <= truth[0]["steb"] <= at["upper"])
        found.append(at["adjusted_lower"] <= truth[0]["true_value"] <= at["adjusted_upper"])
    return found


def slope_covered(seed: int, design: str, mechanism: tuple) -> list[bool]:
    """Whether the adjusted linear, then probit, slope's interval at the true phi is right."""
    *odds, phi = mechanism
    tables = analyse(seed, design, odds, 3, 0.7, predictors="z1", auxiliaries=["z2", "z3"], phi=phi)
    table = tables["selection_bias_coefficients"]
    slope = 0.7 / np.sqrt(3)
    truth = pl.Series([slope, slope / np.sqrt(1 - slope**2)])
    rows = table.filter(term="z1", phi=phi)
    return (
        truth.is_between(rows["adjusted_lower"], rows["adjusted_upper"]).fill_null(False).to_list()
    )


def against_gibbs(rows: int, draws: int, seed: int = 0) -> float:
    """The largest difference in MUBP's quantiles, as a share of the 95% interval's width."""
    rng = np.random.default_rng(seed)
    sample = normal_population(rng, rows, 3, 0.6)
    z, y, ones = sample.select("^z.*$").to_numpy(), sample["yes"].to_numpy(), np.ones(rows)
    moments = WeightedMoments.of(z, ones, rows)
    groups = split(moments, WeightedMoments(20 * rows, np.full(3, -0.15), np.eye(3)))
    model = ProportionModel(
        ProbitProxy.fit(z, y, ones, moments), groups, np.nan, y.mean(), np.nan, np.nan
    )
    found = []
    for each in (model, replace(model, proxy=Gibbs(z, y))):
        drawn = each.sampler(rng, draws)(lambda rng, size: rng.random(size), rng)
        found.append(np.quantile(drawn.indices["MUBP"], [0.025, 0.5, 0.975]))
    return float(np.abs(found[0] - found[1]).max() / np.ptp(found[1]))
