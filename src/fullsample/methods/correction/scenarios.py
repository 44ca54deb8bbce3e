"""What each scenario assumes about non-participants, as shifts by cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fullsample.core.errors import SettingsError
from fullsample.core.labels import domain_name
from fullsample.methods.correction import gaps
from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.grid import known_label
from fullsample.methods.correction.problem import Resamples
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.methods.correction.settings import MNAR, Correct, Custom, Shift
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats


@dataclass(frozen=True)
class Scenario:
    name: str
    shift: Floats | None = None
    """Shifted numbers by cells by imputations."""
    forced: bool = False
    """Every non-participant has an amount above zero."""
    draw: str = "MAR"
    """The draw it starts from: its own only under a tilt."""
    columns: tuple[str, ...] = ()
    """The cell variables on which the shift depends."""
    spread: Floats | None = None
    """The shift's standard error, or its prior's standard deviation."""

    def times(self, multiple: float) -> "Scenario":
        assert self.shift is not None and self.spread is not None
        return replace(self, shift=self.shift * multiple, spread=self.spread * abs(multiple))


def scenarios(sample: Sample, variable: Variable, draws: Draws) -> dict[str, Scenario]:
    """All but the two baselines. One that is to be calibrated holds its direction."""
    whole = gaps.estimated_shifts(sample, variable, Resamples.of(sample.linked[None] * 1.0))
    units = {key: _estimated(sample, whole[key], draws.shifts[variable.name, key]) for key in whole}
    found = {"MAR": Scenario("MAR")}
    for name in variable.settings.built_in[1:]:
        source, multiple, forced = MNAR[name]
        found[name] = replace(units[source].times(multiple), name=name, forced=forced)
    return found | {c.name: _custom(sample, variable, c) for c in variable.settings.custom}


def _estimated(sample: Sample, whole: Floats, resampled: Floats) -> Scenario:
    """The whole sample's estimate, varied across imputations as it varies across resamples."""
    known = ~np.isnan(resampled)
    values = np.where(known, resampled, 0)
    centre = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    wobble = np.where(known & ~np.isnan(whole), values - centre, 0)
    shift = np.nan_to_num(whole) + wobble * (sample.settings.method != "paper")
    group, grid = gaps.shift_groups(sample), sample.grid
    spread = wobble.std(axis=-1, ddof=1)[:, group]
    return Scenario("", shift[:, group], columns=grid.within + grid.harm, spread=spread)


def _custom(sample: Sample, variable: Variable, custom: Custom) -> Scenario:
    if custom.odds_ratio and not variable.settings.discrete:
        return Scenario(custom.name, draw=custom.name)
    shifts = custom.shifts
    if custom.odds_ratio:  # tilting a yes-or-no answer moves its log odds
        shifts = (Shift(delta=-np.log(custom.odds_ratio)),)
    elif not shifts and not custom.calibrate:
        return Scenario(custom.name, forced=custom.all_positive)
    return replace(stated(sample, variable, shifts, custom.name), forced=custom.all_positive)


def stated(sample: Sample, variable: Variable, shifts: Sequence[Shift], name: str) -> Scenario:
    """The user's own shifts; given none, 1 for everybody."""
    grid, imputations = sample.grid, sample.settings.imputations
    delta, sd = np.zeros((2, variable.shifted, len(grid)))
    for shift in shifts or [Shift(delta=1)]:
        cells, level = grid.select(shift.where), 1
        if shift.level is not None:
            level = variable.levels.index(known_label(variable.name, shift.level, variable.levels))
        # Odds are held against the first level, so raising that one lowers all the others.
        direction = np.arange(1, variable.shifted + 1) == level if level else -np.ones(len(delta))
        delta += shift.delta * np.outer(direction, cells)
        sd += shift.sd * np.outer(direction, cells)
    # The prior's own quantiles, shuffled, stand for it with less noise than draws would.
    normal = special.ndtri((np.arange(imputations) + 0.5) / imputations)
    normal = stream(sample.seed, "prior", variable.name).permutation(normal / normal.std(ddof=1))
    columns = tuple(c for c in grid.codes if any(c in shift.where for shift in shifts))
    shifted = delta[..., None] + sd[..., None] * normal
    return Scenario(name, shifted, columns=columns, spread=np.abs(sd))


def check_labels(sample: Sample, variable: Variable) -> None:
    """Refuse a label or a group that nobody has, before any work is done."""
    settings = variable.settings
    shifts = [shift for custom in settings.custom for shift in custom.shifts]
    stated(sample, variable, shifts + [s for point in settings.tipping for s in point.shifts], "")
    groups = [where for pair in settings.compare for where in (pair.where, pair.reference)]
    for where in (*groups, *(tipping.where for tipping in settings.tipping)):
        if not sample.grid.select(where).any():
            raise SettingsError(f"'{variable.name}': nobody is in {domain_name(where)}.")


def assumption(settings: Correct, name: str) -> str:
    """The scenario in plain words, from the settings alone."""
    like = "Non-participants answer like participants with the same demographics and outcomes"
    custom = next((custom for custom in settings.custom if custom.name == name), None)
    if name == "weighted":
        return "The survey's own weights already stand in for non-participants."
    if name == "raked":
        return "The weights are raked to the population's demographics and outcomes."
    if name == "MAR":
        return f"{like}."
    if custom is None:
        source, multiple, forced = MNAR[name]
        times = {1: "", 2: "twice "}.get(multiple, f"{multiple} times ")
        how = f"plus {times}the gap between late and early respondents"
        if source == "harmed":
            how = f"but those with harm have more, by {times}the mean of participants with harm"
    elif custom.odds_ratio:
        ratio = f"{custom.odds_ratio:g}"
        return f"Each unit of {settings.variable} multiplies the odds of taking part by {ratio}."
    else:
        how, forced = _stated_in_words(settings, custom), custom.all_positive
    return f"{like}{', ' * bool(how)}{how}{'; none of them has zero' * forced}."


def _stated_in_words(settings: Correct, custom: Custom) -> str:
    parts = [
        f"{shift.delta:+g}"
        + (f" (give or take {shift.sd:g})" if shift.sd else "")
        + (f" for level {shift.level}" if shift.level else "")
        + (f" where {domain_name(shift.where)}" if shift.where else "")
        for shift in custom.shifts
    ]
    scale = " on the log odds" if settings.discrete else ""
    if custom.calibrate is None:
        return f"shifted{scale} by {' and '.join(parts)}" if parts else ""
    figure = custom.calibrate.total if custom.calibrate.mean is None else custom.calibrate.mean
    return (
        f"shifted{scale}{' in proportion to ' * bool(parts)}{' and '.join(parts)} until "
        f"{custom.calibrate.share:.0%} of the gap to the outside figure of {figure:,g} is closed"
    )
