"""This method's tables, and the rows that one fitted model gives them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from fullsample.core.frames import Row, frame
from fullsample.core.tables import Tables
from fullsample.methods.selection_bias.mixture import Draws, Phi
from fullsample.methods.selection_bias.problem import Context
from fullsample.methods.selection_bias.proxy import Model
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.stats.types import Floats

INDICES, COEFFICIENTS = "selection_bias", "selection_bias_coefficients"
SUMMARY, TRUTH = "selection_bias_summary", "selection_bias_truth"
CURVES, DRAWS = "selection_bias_curves", "selection_bias_draws"
EVALUATION = "selection_bias_evaluation"

Rows = defaultdict[str, list[Row]]
"""By table."""

_INDEX = ["estimate", "lower", "upper", "correlation", "proxy_strength"]
_ADJUSTED = ["sample_estimate", "adjusted", "adjusted_lower", "adjusted_upper"]
_PEOPLE = ["participants", "events", "parameters", "dominance"]
_AT_PHI = ["index", "phi", "domain", *_INDEX, "degenerate", "median", *_ADJUSTED, *_PEOPLE]
COLUMNS = {
    INDICES: ["variable", *_AT_PHI],
    COEFFICIENTS: ["variable", "model", "term", *_AT_PHI, "fewest"],
    CURVES: ["variable", *_AT_PHI],
    DRAWS: ["variable", "index", "phi", "value", "proxy_strength"],
    SUMMARY: [
        *("variable", "index", "domain", *_INDEX, "range_lower", "range_upper", "sample_estimate"),
        *("effective_size", "proxy_gap", "h1", "fmi", "r_indicator", "propensity_cv"),
        *("alpha", "penalty", *_PEOPLE),
    ],
    TRUTH: [
        *("variable", "index", "domain", *_INDEX, "true_value", "true_bias", "steb"),
        *("in_range", "in_interval", "h1", "fmi"),
    ],
}
_TYPES: dict[str, type] = {
    **dict.fromkeys(["variable", "index", "domain", "model", "term", "proxy_strength"], str),
    **dict.fromkeys(["participants", "events", "parameters", "fewest"], int),
    **dict.fromkeys(["degenerate", "in_range", "in_interval"], bool),
}
_CURVE = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0)
"""Closer near 1, where a weak proxy's curve bends most."""
_DRAWS_KEPT = 100


def as_tables(rows: Rows) -> Tables:
    return {
        name: frame(rows[name], {key: _TYPES.get(key, float) for key in columns})
        for name, columns in COLUMNS.items()
        if rows[name]
    }


def index_names(section: SelectionBias) -> tuple[str, ...]:
    if section.predictors:
        return ("MUBNS",)
    return ("MUBP",) if section.kind == "binary" else ("SMUB", "MUB", "SMAB")


def phis(section: SelectionBias) -> list[float | None]:
    """The values asked for, then None for the prior."""
    return [*dict.fromkeys(section.phi), None]


class Posterior:
    """A model's figures at each phi. Each phi has its own stream, so none changes another."""

    def __init__(self, model: Model, context: Context) -> None:
        self.model, self.context = model, context
        self._sampler = model.sampler(context.stream("proxy"), context.section.draws)
        self._point = cache(lambda phi: model.estimate(np.array([phi])))
        self._draws: dict[float | None, Draws] = {}

    def draws(self, phi: float | None) -> Draws:
        if phi not in self._draws:
            rng = self.context.stream(f"phi {phi if phi is None else float(phi)}")
            self._draws[phi] = self._sampler(_prior(self.context.section, phi), rng)
        return self._draws[phi]

    def figures(self, phi: float | None, index: str) -> dict[str, Any]:
        """For coefficients, each figure is an array over the terms."""
        draws = self.draws(phi)
        lower, median, upper = _quantiles(draws.indices[index], self.context.section.draws)
        low, middle, high = _quantiles(draws.adjusted, self.context.section.draws)
        found: Row = {"lower": lower, "median": median, "upper": upper}
        found |= {"adjusted_lower": low, "adjusted_upper": high, "degenerate": self.degenerate(phi)}
        if phi is None:
            return found | {"estimate": median, "adjusted": middle}
        point = self._point(phi)
        return found | {"estimate": point.indices[index][0], "adjusted": point.adjusted[0]}

    def degenerate(self, phi: float | None) -> bool:
        """Whether the estimate is at the model's edge, or enough draws to set a limit are."""
        at_edge = phi is not None and self._point(phi).degenerate[0]
        return bool(at_edge or self.draws(phi).failed > 0.025)

    def plotted(self, index: str, base: Mapping[str, Any], rows: Rows) -> None:
        """Add what the report draws against phi."""
        base = {**base, "index": index}
        rows[CURVES] += [base | {"phi": phi} | self.figures(phi, index) for phi in _CURVE]
        draws = self.draws(None)
        pairs = zip(draws.phi[:_DRAWS_KEPT].tolist(), draws.indices[index].tolist(), strict=False)
        rows[DRAWS] += [base | {"phi": phi, "value": value} for phi, value in pairs]


def _prior(section: SelectionBias, phi: float | None) -> Phi:
    prior = section.prior
    if phi is not None:
        return lambda rng, size: np.full(size, phi)
    if isinstance(prior, tuple):
        return lambda rng, size: rng.beta(*prior, size)
    if prior == "grid":
        return lambda rng, size: rng.choice(np.unique(section.phi), size)
    return lambda rng, size: rng.random(size)


def _quantiles(draws: Floats, asked: int) -> Sequence[Floats]:
    """At 2.5%, 50% and 97.5%, interpolated; none if under half of the draws were possible."""
    if len(draws) < asked / 2:
        return [np.full(draws.shape[1:], np.nan)] * 3
    ordered = np.sort(draws, axis=0)
    places = (divmod(share * (len(draws) - 1), 1) for share in (0.025, 0.5, 0.975))
    return [ordered[int(i)] * (1 - part) + ordered[int(i) + 1] * part for i, part in places]
