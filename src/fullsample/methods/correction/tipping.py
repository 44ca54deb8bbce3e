"""How large a shift it takes to reach a figure: tipping points, and shifts fitted to a total."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import domain_name
from fullsample.core.tables import Tables
from fullsample.methods.correction.estimator import Estimator
from fullsample.methods.correction.measures import Measure, measures, only
from fullsample.methods.correction.sample import Variable
from fullsample.methods.correction.scenarios import Scenario, stated
from fullsample.methods.correction.settings import Calibration
from fullsample.stats.intervals import interval
from fullsample.stats.types import Flags

LIMITS = ("estimate", "lower", "upper")
Curve = Callable[[float], tuple[float, float, float]]


def _curve(estimator: Estimator, measure: Measure, cells: Flags, direction: Scenario) -> Curve:
    """The estimate and its limits at any multiple of the direction, all on the same draw."""
    partition = only(cells)
    seen = estimator.seen(measure, estimator.domains(partition))

    @cache
    def at(multiple: float) -> tuple[float, float, float]:
        shifted = replace(estimator, scenarios={measure.variable: direction.times(multiple)})
        found = shifted.combine(seen, shifted.unseen(measure)).pooled()
        lower, upper = interval(found.estimate, found.se, found.df, measure.share)
        return found.estimate[0], lower[0], upper[0]

    return at


def _step(variable: Variable, direction: Scenario) -> float:
    """A multiple that moves people by about one standard deviation, or one on the log odds."""
    assert direction.shift is not None
    unit = 1 if variable.settings.discrete else np.nanstd(variable.values) or 1
    return float(unit / (np.abs(direction.shift.mean(axis=-1)).max() or 1))


def _crossing(curve: Curve, which: int, target: float, step: float) -> float | None:
    """The multiple nearest zero at which the curve meets the target, within 1,000 steps."""
    from scipy.optimize import brentq

    def gap(multiple: float) -> float:
        return curve(multiple)[which] - target

    for reach in step * 4.0 ** np.arange(-1, 6):
        for end in (reach, -reach):
            if gap(0.0) * gap(end) <= 0:
                return float(brentq(gap, 0.0, end, xtol=1e-6 * step))
    return None


def calibrated(
    estimator: Estimator, variable: Variable, direction: Scenario, figure: Calibration
) -> Scenario:
    """Scale the direction until the mean has closed the stated share of the gap from MAR."""
    grid, measure = estimator.people.sample.grid, Measure(variable.name, "mean")
    everybody = np.ones(len(grid), bool)
    outside = figure.mean if figure.total is None else figure.total / grid.population.sum()
    assert outside is not None
    start = _curve(estimator, measure, everybody, replace(direction, forced=False))(0.0)[0]
    curve = _curve(estimator, measure, everybody, direction)
    target = start + figure.share * (outside - start)
    if (multiple := _crossing(curve, 0, target, _step(variable, direction))) is None:
        raise InputError(
            f"'{variable.name}', scenario '{direction.name}': no multiple of the shifts reaches "
            "the outside figure. Check its units, or shift more people."
        )
    return direction.times(multiple)


def tipping_tables(estimator: Estimator, variable: Variable) -> Tables:
    sample, points, curves = estimator.people.sample, [], []
    known = {measure.statistic: measure for measure in measures(sample, variable)}
    for asked in variable.settings.tipping:
        cells, direction = (
            sample.grid.select(asked.where),
            stated(sample, variable, asked.shifts, ""),
        )
        curve = _curve(estimator, known[asked.statistic], cells, direction)
        step = _step(variable, direction)
        found = [_crossing(curve, which, asked.threshold, step) for which in range(len(LIMITS))]
        labels = {
            "variable": variable.name,
            "statistic": asked.statistic,
            "domain": domain_name(sample.grid.spell(asked.where)),
            "threshold": asked.threshold,
            "participants": (sample.listed & cells[sample.cell] & ~np.isnan(variable.values)).sum(),
        }
        points += [labels | {"limit": k, "multiple": m} for k, m in zip(LIMITS, found, strict=True)]
        # The chart runs from no shift to a little past the crossings.
        ends = [0.0, *([m for m in found if m] or [step])]
        curves += [
            labels | {"multiple": multiple} | dict(zip(LIMITS, curve(multiple), strict=True))
            for multiple in np.linspace(1.25 * min(ends), 1.25 * max(ends), 21)
        ]
    return {
        "tipping": pl.DataFrame(points, schema_overrides={"multiple": pl.Float64}),
        "tipping_curve": pl.DataFrame(curves).fill_nan(None),
    }
