"""A model's estimates and credible intervals, at each phi and under its prior."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from fullsample.methods.selection_bias.coefficients import CoefficientModel
from fullsample.methods.selection_bias.means import MeanModel
from fullsample.methods.selection_bias.mixture import IndexDraws, IndexEstimate, Phi
from fullsample.methods.selection_bias.proportions import ProportionModel
from fullsample.stats.types import Floats

IndexModel = MeanModel | ProportionModel | CoefficientModel


def prior_of_phi(
    prior: Literal["uniform", "grid"] | tuple[float, float], grid: Sequence[float]
) -> Phi:
    """Uniform on 0 to 1, equal on the grid's values, or a Beta with these two shapes."""
    if isinstance(prior, tuple):
        return lambda rng, size: rng.beta(*prior, size)
    if prior == "grid":
        return lambda rng, size: rng.choice(np.unique(grid), size)
    return lambda rng, size: rng.random(size)


class IndexPosterior:
    """A phi of None stands for the prior. Each phi has its own stream, so none changes another."""

    def __init__(
        self, model: IndexModel, *, prior: Phi, draws: int, stream: Callable[[str], Generator]
    ) -> None:
        self.model, self._prior, self._asked, self._stream = model, prior, draws, stream
        self._sampler = model.sampler(stream("proxy"), draws)
        self._draws: dict[float | None, IndexDraws] = {}
        self._limits: dict[float | None, dict[str, Floats]] = {}
        self._estimates: dict[float, IndexEstimate] = {}

    def draws(self, phi: float | None) -> IndexDraws:
        if phi not in self._draws:
            given: Phi = self._prior if phi is None else lambda rng, size: np.full(size, phi)
            rng = self._stream(f"phi {phi if phi is None else float(phi)}")
            self._draws[phi] = self._sampler(given, rng)
        return self._draws[phi]

    def figures(self, phi: float | None, index: str) -> dict[str, Any]:
        """For coefficients, each figure is an array over the terms. Where the model breaks down,
        its figures are those of its edge and not estimates, so there is none."""
        if self.degenerate(phi):
            return {"degenerate": True}
        limits = self._quantiles(phi)
        (lower, median, upper), (low, middle, high) = limits[index], limits["adjusted"]
        found: dict[str, Any] = {"lower": lower, "median": median, "upper": upper}
        found |= {"adjusted_lower": low, "adjusted_upper": high, "degenerate": False}
        if phi is None:
            return found | {"estimate": median, "adjusted": middle}
        point = self._estimate(phi)
        return found | {"estimate": point.indices[index][0], "adjusted": point.adjusted[0]}

    def degenerate(self, phi: float | None) -> bool:
        """Whether the estimate is at the model's edge, or enough draws to set a limit are."""
        at_edge = phi is not None and self._estimate(phi).degenerate[0]
        if phi is None and isinstance(self.model, MeanModel):
            at_edge = self._quantiles(phi)["adjusted"][1] <= self.model.least
        return bool(at_edge or self.draws(phi).failed > 0.025)

    def _estimate(self, phi: float) -> IndexEstimate:
        if phi not in self._estimates:
            self._estimates[phi] = self.model.estimate(np.array([phi]))
        return self._estimates[phi]

    def _quantiles(self, phi: float | None) -> dict[str, Floats]:
        """Of each index and the adjusted value, at 2.5%, 50% and 97.5%.

        They are NaN if under half of the draws were possible.
        """
        if phi not in self._limits:
            draws = self.draws(phi)
            values = np.stack([*draws.indices.values(), draws.adjusted])
            if len(draws.phi) < self._asked / 2:
                values = np.full((len(values), 1, *values.shape[2:]), np.nan)
            # NumPy sorts far faster than it partitions, and partitions sorted values quickly.
            found = np.quantile(np.sort(values, axis=1), (0.025, 0.5, 0.975), axis=1).swapaxes(0, 1)
            self._limits[phi] = dict(zip([*draws.indices, "adjusted"], found, strict=True))
        return self._limits[phi]
