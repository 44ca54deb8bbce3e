"""One line for each mean or share: its range, the older indicators, and the truth if known."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fullsample.methods.selection_bias import comparators
from fullsample.methods.selection_bias.population import ENDLESS
from fullsample.methods.selection_bias.problem import Problem
from fullsample.methods.selection_bias.regression import Linear
from fullsample.methods.selection_bias.results import Posterior, index_names

_GRID = np.linspace(0, 1, 101)


def summarise(problem: Problem, posterior: Posterior) -> dict[str, Any]:
    model, index = posterior.model, index_names(problem.context.section)[0]
    curve, interval = model.estimate(_GRID).indices[index], posterior.figures(None, index)
    linear, population = Linear.fit(problem.sample.joint).fitted, problem.population
    found = {
        "index": index,
        "estimate": curve[len(curve) // 2],
        "range_lower": curve.min(),
        "range_upper": curve.max(),
        "lower": interval["lower"],
        "upper": interval["upper"],
        "effective_size": model.groups.selected.size,
        "proxy_gap": model.groups.proxy_gap(model.regression.fitted.slopes),
        "h1": comparators.h1(linear, model.groups),
    }
    if population.moments.size < ENDLESS / 1e4:
        size = population.moments.size
        found["fmi"] = comparators.missing_information(linear, model.groups, size)
    if population.frame:
        sample = problem.sample.moments
        if pair := comparators.representativeness(sample, population.moments, *population.frame):
            found["r_indicator"], found["propensity_cv"] = pair
        else:
            problem.context.note(
                "There is no R-indicator, because the model of taking part has no fit: some kind "
                "of person is no commoner in the population than in the sample."
            )
    return found


def against_truth(problem: Problem, summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """STEB is the true bias on the index's scale: in standard deviations, or as a share."""
    if problem.context.variable not in problem.population.truth:
        return []
    mean, sd = problem.population.truth[problem.context.variable]
    bias = summary["sample_estimate"] - mean
    steb = bias if summary["index"] == "MUBP" else bias / (sd or problem.sample.joint.sd[-1])
    found = {
        "true_value": mean,
        "true_bias": bias,
        "steb": steb,
        "in_range": bool(summary["range_lower"] <= steb <= summary["range_upper"]),
        "in_interval": bool(summary["lower"] <= steb <= summary["upper"]),
    }
    return [{**summary, **found}]
