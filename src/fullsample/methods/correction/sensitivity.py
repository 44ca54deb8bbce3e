"""Where the cells add nothing to the weights: saying so, and how far off the figure could be.

With no linked outcome, MAR only does again what the weights did, and its agreeing with them shows
nothing. The rows of `answers` then give the usual figure's range under stated assumptions.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from fullsample.core.domain import EVERYONE
from fullsample.core.errors import InputError
from fullsample.core.notes import notes_table
from fullsample.core.tables import Tables, merge
from fullsample.core.view import Row
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.estimands import Estimand
from fullsample.methods.correction.figures import ScenarioFigures
from fullsample.methods.correction.notes import NOTHING_TO_GO_ON
from fullsample.methods.correction.sums import BOUNDS, PATTERN_MIXTURE, STATED_SHIFT
from fullsample.methods.correction.tables import ANSWERS
from fullsample.methods.correction.wanted import WantedFigures
from fullsample.stats.calibration_weights import WeightedRegression
from fullsample.stats.pattern_mixture import biserial, multiplier, share_of_the_rest
from fullsample.stats.types import Flags, Floats

NEGLIGIBLE = 0.5
"""A move of under this many standard errors corrects nothing."""
MATCHED, BY_CHANCE = 0.01, 2
"""Weights match a margin when under the first share of them would have to move. If they match every
one, a move of under the second many standard errors comes from chance in the cells."""
SHIFT = 0.2
"""In standard deviations: what Cohen (1988) calls a small difference."""
WEAKEST_PROXY = 0.1
"""Under this correlation, the gap over the correlation is mostly noise."""
PHI = np.array([0, 0.5, 1])
ASSUMPTIONS = {
    PATTERN_MIXTURE: "Taking part depends on what the cell variables predict of the answer "
    "(phi = 0), on the answer itself (phi = 1), or on both. The figure is for both alike.",
    STATED_SHIFT: f"Those who did not take part differ from like participants by up to {SHIFT} "
    "standard deviations, either way.",
    BOUNDS: "None, or all, of those who did not take part would be counted.",
}


def sensitivity_tables(
    usual: ScenarioFigures, adjusted: Sequence[ScenarioFigures], wanted: WantedFigures
) -> Tables:
    """The note and the ranges; or nothing, if an outcome is linked or the `adjusted` move."""
    sample, variable, layout = usual.sample, wanted.variable, wanted.layouts[0]
    if _has_linked_records(sample) or variable.by_cell is not None:
        return {}
    most, found = BY_CHANCE if _weights_match(sample) else NEGLIGIBLE, []
    for estimand in wanted.estimands:  # The first figure of the first layout is everyone's.
        own = usual.figures(estimand, layout)
        moves = [each.figures(estimand, layout).estimate[0] - own.estimate[0] for each in adjusted]
        if (np.abs(moves) > most * np.nan_to_num(own.se[0]) + 1e-9 * abs(own.estimate[0])).any():
            return {}
        found.append((estimand, own.estimate[0], usual.limits(estimand, layout, own)[:, 0]))
    rows, ranges = list[Row](), _Ranges(usual, sample.linked & variable.answered)
    for estimand, centre, limits in found:
        least = 0 if estimand.share or variable.settings.kind == "amount" else -np.inf
        for method, moved, correlation in ranges.of(estimand, centre):
            ends = np.array([moved.min(), moved.max()]) + np.nan_to_num(limits - centre)
            figures = np.clip([moved[1], *ends], least, 1 if estimand.share else np.inf)
            rows.append(
                dict(zip(("estimate", "lower", "upper"), figures, strict=True))
                | {"statistic": estimand.statistic, "method": method}
                | {"assumption": ASSUMPTIONS[method], "correlation": correlation}
            )
    people = int(ranges.rows.sum())
    table = ANSWERS.from_rows(rows, variable=variable.name, domain=EVERYONE, participants=people)
    return merge([table, notes_table("correct", [NOTHING_TO_GO_ON(variable.name)])])


def _has_linked_records(sample: InvitedSample) -> bool:
    """Volunteers' covariates are answers, as the demographics are. A register's are records."""
    grid = sample.grid
    registered = bool(sample.covariates) and not sample.volunteers
    return registered or any(len(grid[outcome].levels) > 1 for outcome in grid.outcomes)


def _weights_match(sample: InvitedSample) -> bool:
    grid, weighted = sample.grid, sample.by_cell(sample.published * sample.listed)
    gap = weighted / weighted.sum() - grid.population / grid.population.sum()
    moved = (np.abs(factor.totals(gap)).sum() / 2 for factor in grid.factors.values())
    return not sample.covariates and max(moved) < MATCHED


class _Ranges:
    """For the `rows` who answered one question."""

    def __init__(self, usual: ScenarioFigures, rows: Flags) -> None:
        sample = self.sample = usual.sample
        self.rows, self.raked, self.absent = rows, usual.analysis.weights.raked, 1 - sample.response
        # Weights calibrated to the proxy's variables would make its gap zero whatever the bias.
        self.weight = np.ones(rows.sum()) if sample.volunteers else sample.weight[rows]

    def of(self, estimand: Estimand, centre: float) -> Iterator[tuple[str, Floats, float]]:
        """Each method; its figure at one end, in the middle and at the other; and a correlation."""
        values = self.sample.variables[estimand.variable].values[self.rows]
        above = None if estimand.above is None else estimand.above[self.sample.cell[self.rows]]
        y = estimand.numerator(values, above)
        spread = _spread(y, self.weight)
        if spread and (proxy := self._proxy(y, share=estimand.share)):
            gap, r = proxy
            if estimand.share:
                mean = float(np.average(y, weights=self.weight))
                rest = share_of_the_rest(mean, multiplier(PHI, r), -gap / self.absent, 1.0)
                yield PATTERN_MIXTURE, centre + self.absent * (rest - rest[0]), r
            else:
                yield PATTERN_MIXTURE, centre - (multiplier(PHI, r) - r) * gap * spread, r
        yield STATED_SHIFT, centre + self.absent * SHIFT * spread * np.array([-1, 0, 1]), np.nan
        if estimand.share and not self.sample.volunteers:
            yield BOUNDS, centre + self.absent * (np.array([0, centre, 1]) - centre), np.nan

    @cached_property
    def _terms(self) -> tuple[sparse.csr_array, WeightedRegression] | None:
        """All that raking meets. None where the weights hide who responded less."""
        if not (self.sample.response_shown and self.raked.enough):
            return None
        try:
            x = self.sample.grid.known_totals.x[self.sample.cell[self.rows]]
        except InputError:  # There are thousands of areas.
            return None
        if self.raked.covariates.size:
            x = sparse.hstack([x, self.raked.covariates[self.rows]], format="csr")
        return x, WeightedRegression(x, self.weight)

    def _proxy(self, y: Floats, *, share: bool) -> tuple[float, float] | None:
        """Of y's linear prediction: its mean among participants less that once they are raked, in
        standard deviations; and its correlation with y, less what fitting flatters it by."""
        if self._terms is None:
            return None
        (terms, regression), w, n = self._terms, self.weight, len(y)
        x = terms @ regression(terms.T @ (w * (y - np.average(y, weights=w))))
        spread, fitted = _spread(x, w), (_spread(x, w) / _spread(y, w)) ** 2
        columns = int(np.count_nonzero(abs(terms).sum(axis=0)))
        explained = 1 - (1 - fitted) * (n - 1) / max(n - columns, 1)
        if explained <= 0:
            return None
        r = np.sqrt(explained / fitted) * (biserial(x, y, w) if share else np.sqrt(fitted))
        gap = np.average(x, weights=w) - np.average(x, weights=self.raked.weight[self.rows])
        return (float(gap / spread), float(r)) if r >= WEAKEST_PROXY else None


def _spread(values: Floats, weight: Floats) -> float:
    centred = values - np.average(values, weights=weight)
    return float(np.sqrt(np.average(centred**2, weights=weight))) if np.ptp(values) else 0.0
