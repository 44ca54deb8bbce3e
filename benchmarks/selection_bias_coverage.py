"""How often the indices' ranges and intervals cover the true bias, with and without weights.

Run `python -m benchmarks.selection_bias_coverage [RUNS]`. One auxiliary has correlation 0.5 with
the outcome, and the binary outcome has prevalence 0.3. About 500 of 20,000 people take part.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl

import fullsample
from benchmarks.peers.gibbs import Gibbs
from benchmarks.selection_bias_waves import normal_population, volunteers
from fullsample.methods.selection_bias.moments import Moments, split
from fullsample.methods.selection_bias.proportions import Proportion
from fullsample.methods.selection_bias.regression import Probit

SIZE = 20_000
MECHANISMS = [(0.3, 0.0, 0.0), (0.15, 0.15, 0.5), (0.0, 0.3, 1.0), (0.3, -0.3, None)]
"""Log odds of taking part on the proxy and on the outcome, and the phi that they amount to."""
DESIGNS = ["volunteers", "weights", "weights and clusters"]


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
    moments = Moments.of(z, ones, rows)
    groups = split(moments, Moments(20 * rows, np.full(3, -0.15), np.eye(3)))
    model = Proportion(Probit.fit(z, y, ones, moments), groups, np.nan, y.mean(), np.nan, np.nan)
    found = []
    for each in (model, replace(model, regression=Gibbs(z, y))):
        drawn = each.sampler(rng, draws)(lambda rng, size: rng.random(size), rng)
        found.append(np.quantile(drawn.indices["MUBP"], [0.025, 0.5, 0.975]))
    return float(np.abs(found[0] - found[1]).max() / np.ptp(found[1]))


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    columns = ["range", "prior", "true phi", "adjusted"]
    names = [f"{index} {column}" for index in ("SMUB", "MUBP") for column in columns]
    print(f"| Sample | Log odds (proxy, outcome) | {' | '.join(names)} |\n{'|---' * 10}|")
    for design in DESIGNS:
        for mechanism in MECHANISMS:
            hits = np.array([covered(seed, design, mechanism) for seed in range(runs)], float)
            cells = ["" if np.isnan(share) else f"{share:.0%}" for share in hits.mean(axis=0)]
            print(
                f"| {design} | {mechanism[0]}, {mechanism[1]} | {' | '.join(cells)} |", flush=True
            )
    print("\n| Sample | True phi | Linear slope | Probit slope |\n|---|---|---|---|")
    for design in DESIGNS:
        for mechanism in MECHANISMS[0:3:2]:
            hits = np.mean([slope_covered(seed, design, mechanism) for seed in range(runs)], axis=0)
            print(f"| {design} | {mechanism[2]:g} | {hits[0]:.0%} | {hits[1]:.0%} |", flush=True)
    print("\n| Participants | Largest difference from Gibbs sampling |\n|---|---|")
    for rows in (50, 100, 300, 1000, 3000):
        gaps = [against_gibbs(rows, 20_000, seed) for seed in range(3)]
        print(f"| {rows:,} | {max(gaps):.1%} of the interval's width |")
