"""Bias and coverage of the four estimators, with either model wrong and under selection.

python -m benchmarks.item_coverage [DRAWS] [SCENARIO ...]
"""

import sys

import numpy as np
import polars as pl

import fullsample
from tests.support.item_survey import COVARIATES, OUTCOME, RESPONSE, prevalence, simulate, wave

_WRONG = ["urban", "age"]
_SMALL = {"people": 6000, "strata": 20, "clusters": 480, "outcome_shift": 2, "response_shift": -1}
SCENARIOS = {
    "right": ({}, {"response_model": list(RESPONSE), "outcome_model": list(OUTCOME)}),
    "response-wrong": ({}, {"response_model": _WRONG, "outcome_model": list(OUTCOME)}),
    "outcome-wrong": ({}, {"response_model": list(RESPONSE), "outcome_model": _WRONG}),
    "selected": (_SMALL, {"candidates": COVARIATES}),
}


def summarise(found: list[pl.DataFrame], truth: float) -> pl.DataFrame:
    """Bias, coverage and the specification tests' rejections, in per cent."""
    error = 100 * (pl.col("estimate") / truth - 1)
    return (
        pl.concat(found)
        .group_by("estimator", maintain_order=True)
        .agg(
            draws=pl.len(),
            bias=error.mean(),
            bias_se=error.std() / pl.len().sqrt(),
            se_over_sd=pl.col("se").mean() / pl.col("estimate").std(),
            coverage=100 * ((pl.col("lower") < truth) & (pl.col("upper") > truth)).mean(),
            rejected=100 * (pl.col("p") < 0.05).mean(),
        )
    )


def study(name: str, draws: int) -> None:
    """Prints the results so far after every 100 draws."""
    survey, section = SCENARIOS[name]
    large = survey | {"people": 50_000, "clusters": 11_600}
    truth = np.mean([prevalence(simulate(**large, seed=10**9 + k)) for k in range(40)])
    found = []
    for seed in range(draws):
        tables = fullsample.analyse(wave(simulate(**survey, seed=seed), **section), checks=False)
        tests = tables["item_tests"].select("estimator", "p")
        found.append(tables["item_nonresponse"].join(tests, "estimator", "left"))
        if len(found) % 100 == 0 or len(found) == draws:
            print(name, summarise(found, truth).write_csv(float_precision=2), sep="\n", flush=True)


if __name__ == "__main__":
    for scenario in sys.argv[2:] or SCENARIOS:
        study(scenario, int(sys.argv[1]) if len(sys.argv) > 1 else 600)
