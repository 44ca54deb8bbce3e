"""The response and outcome models: what each is fitted to, and the fit itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from fullsample.methods.item_nonresponse.sample import Sample
from fullsample.methods.item_nonresponse.terms import INTERCEPT, Column, matrix
from fullsample.stats import fits
from fullsample.stats.design import Design
from fullsample.stats.regression import residual_df, sandwich
from fullsample.stats.types import Flags, Floats

MOST_COLUMNS = 1000
_STEPS = 25
"""Under separation each step moves the log odds by 1. Much past this, rounding could stop it."""


@dataclass(frozen=True, repr=False)
class Target:
    """What a model predicts. It has a row for everyone, with weight 0 where it is not fitted."""

    name: str
    binary: bool
    y: Floats
    weight: Floats
    design: Design
    settled: Floats
    """The prediction where it needs no model, as when a whole group answered; otherwise NaN."""

    @classmethod
    def of(cls, sample: Sample, name: str) -> Target:
        weight, unsettled = sample.weight / sample.weight.mean(), np.full(len(sample.y), np.nan)
        if name == "response":
            target = cls(name, True, sample.answered * 1.0, weight, sample.design, unsettled)
        else:
            weight *= sample.answered
            target = cls(name, sample.binary, sample.y, weight, sample.design, unsettled)
        if sample.answered.all():
            return target.settle(sample.answered, target.y)
        return target._or_constant()

    def settle(self, rows: Flags, value: Floats | float) -> Target:
        settled = np.where(rows & np.isnan(self.settled), value, self.settled)
        return replace(self, weight=self.weight * ~rows, settled=settled)._or_constant()

    def _or_constant(self) -> Target:
        seen = self.y[self.used]
        return (
            self.settle(np.isnan(self.settled), seen[0]) if seen.size and not np.ptp(seen) else self
        )

    @property
    def family(self) -> fits.Family:
        return fits.logistic if self.binary else fits.linear

    @cached_property
    def used(self) -> Flags:
        return self.weight > 0

    @cached_property
    def df(self) -> int:
        return self.design.df(self.used)

    @cached_property
    def inflation(self) -> float:
        """Corrects a variance from the whole design to the strata in use, under `average`."""
        return self.design.inflation(self.used) / self.design.inflation()

    @cached_property
    def classes(self) -> list[Flags]:
        """The rows in use, by their value of a binary y."""
        return [self.used & (self.y == value) for value in (0, 1)] if self.binary else [self.used]

    def predict(self, eta: Floats) -> Floats:
        fitted = special.expit(eta) if self.binary else eta
        return np.where(np.isnan(self.settled), fitted, self.settled)


@dataclass(frozen=True, repr=False)
class Model:
    target: Target
    columns: Sequence[Column]
    x: Floats
    fit: fits.Fit

    @property
    def df(self) -> int:
        return residual_df(self.target.df, len(self.columns))

    @cached_property
    def prediction(self) -> Floats:
        return self.target.predict(self.fit.eta)

    @cached_property
    def slope(self) -> Floats:
        """The derivative of the prediction by the linear predictor."""
        if self.target.binary:
            return self.prediction * (1 - self.prediction)
        return np.isnan(self.target.settled) * 1.0

    @cached_property
    def score(self) -> Floats:
        """Each row's weighted residual."""
        return self.target.weight * self.fit.residual

    @cached_property
    def root(self) -> Floats:
        """`Design.root` of the estimating equations."""
        design = self.target.design
        return design.root(design.totals(self.x, self.score))

    @cached_property
    def covariance(self) -> Floats:
        return sandwich(self.fit.information, self.root) * self.target.inflation

    def influence(self, derivative: Floats) -> Floats:
        """What fitting this model adds to the root of totals with these derivatives by it."""
        return self.root @ np.linalg.solve(self.fit.information, derivative)


class Separated(Exception):
    """The columns predict y perfectly for some rows, so a coefficient has no finite value."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns


def fit_model(
    target: Target,
    columns: Sequence[Column],
    x: Floats,
    start: Floats | None = None,
    tolerance: float = 1e-9,
) -> Model:
    """Fit independent columns, of which the first is the intercept. Raises Separated."""
    if start is None and target.binary and columns:
        start = np.zeros(len(columns))
        start[0] = special.logit(np.average(target.y, weights=target.weight))
    try:
        fit = fits.fit(
            target.family,
            x,
            target.y,
            target.weight,
            start=start,
            tolerance=tolerance,
            steps=_STEPS,
        )
    except np.linalg.LinAlgError:
        raise Separated(columns[1:]) from None
    if target.binary and not fit.converged:
        size = np.abs(fit.coefficients[1:])
        raise Separated([c for c, s in zip(columns[1:], size, strict=True) if s > size.max() / 2])
    return Model(target, columns, x, fit)


def empty_model(target: Target) -> Model:
    """The intercept alone, or no column at all where every prediction is settled."""
    columns = [INTERCEPT] if target.used.any() else []
    return fit_model(target, columns, matrix(columns, len(target.y)))
