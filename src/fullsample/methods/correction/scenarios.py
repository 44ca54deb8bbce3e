"""What each scenario assumes: a pattern-mixture model that adds a delta to answers imputed under
MAR. A delta, which the wave file calls a shift, is estimated from participants or is stated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from fullsample.core.domain import Domain
from fullsample.core.errors import SettingsError
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.models import Resamples
from fullsample.methods.correction.settings import MNAR, Correct, Custom, Shift
from fullsample.readers.answers import known_label
from fullsample.stats import fits
from fullsample.stats.streams import stream
from fullsample.stats.types import Flags, Floats, Ints

FEWEST_RESPONDENTS = 5
"""The early respondents, and the late ones, that a difference between them needs."""


@dataclass(frozen=True)
class Scenario:
    name: str
    delta: Floats | None = None
    """Components by cells by imputations: what is added to non-participants' answers."""
    all_positive: bool = False
    """Every non-participant has an amount above zero."""
    draw: str = "MAR"
    """The draw that it starts from: its own only under a selection model."""
    columns: tuple[str, ...] = ()
    """The cell variables on which the delta depends."""
    delta_se: Floats | None = None
    """Components by cells: the delta's standard error, or its prior's standard deviation."""

    def times(self, multiple: float) -> "Scenario":
        assert self.delta is not None and self.delta_se is not None
        return replace(self, delta=self.delta * multiple, delta_se=self.delta_se * abs(multiple))


def scenarios_of(
    sample: InvitedSample, variable: CorrectedVariable, resampled: Mapping[tuple[str, str], Floats]
) -> dict[str, Scenario]:
    """All but the two baselines, given the `estimated_deltas` of the resamples by variable and
    source. One that is to be calibrated holds only its direction."""
    whole = estimated_deltas(sample, variable, Resamples.of(sample.linked[None] * 1.0))
    units = {key: _estimated(sample, whole[key], resampled[variable.name, key]) for key in whole}
    found = {"MAR": Scenario("MAR")}
    for name in variable.settings.built_in[1:]:
        source, multiple, all_positive = MNAR[name]
        found[name] = replace(units[source].times(multiple), name=name, all_positive=all_positive)
    return found | {c.name: _custom(sample, variable, c) for c in variable.settings.custom}


def estimated_deltas(
    sample: InvitedSample, variable: CorrectedVariable, resamples: Resamples
) -> dict[str, Floats]:
    """Those of "late" and "harmed" that the variable's scenarios use, after Gray et al. (2020).

    Each is components by `Grid.harm_groups` by resamples, and NaN where it is unknown.
    """
    sources = {"late": late_difference, "harmed": harmed_mean}
    return {key: sources[key](sample, variable, resamples) for key in variable.settings.sources}


def late_difference(
    sample: InvitedSample, variable: CorrectedVariable, resamples: Resamples
) -> Floats:
    """The coefficient of responding late, in a weighted regression on that and the demographics.

    It is linear, or for a discrete answer logistic, of each level against the first. A group too
    thin for a coefficient of its own takes that of its whole stratum.
    """
    grid = sample.grid
    group, stratum = grid.harm_groups.index, grid.strata.index
    own, pooled = (
        late_support(sample, variable, each) >= FEWEST_RESPONDENTS for each in (group, stratum)
    )
    pattern = 2 * sample.cell + (variable.late == 1)
    cells = grid.model_columns(grid.demographics, "none")
    x = np.column_stack([np.repeat(cells, 2, axis=0), np.tile([0, 1], len(grid))])
    discrete, answered = variable.settings.discrete, _informs_late_difference(variable)
    family, penalty = (fits.logistic, 1 / 2.5**2) if discrete else (fits.linear, 1e-6)
    ridge = np.full(x.shape[1], penalty)

    deltas = np.full((variable.components, len(own), len(resamples)), np.nan)
    for level in range(variable.components):
        y, rows = np.nan_to_num(variable.values), answered
        if discrete:
            y, rows = 1.0 * (y == level + 1), rows & np.isin(y, (0, level + 1))
        weight = sample.weight * rows
        mass, total = (resamples.totals(pattern, len(x), v) for v in (weight, weight * y))
        for each in range(len(own)):
            home = stratum[group == each][0]
            if not own[each] and not pooled[home]:
                continue
            here = np.repeat(group == each if own[each] else stratum == home, 2)
            w, mean = mass[:, here], total[:, here] / np.maximum(mass[:, here], 1e-300)
            found = fits.fit(family, x[here], mean, w, penalty=ridge, tolerance=1e-3, exact=False)
            early_and_late = w[:, ::2].any(axis=1) & w[:, 1::2].any(axis=1)
            deltas[level, each] = np.where(early_and_late, found.coefficients[:, -1], np.nan)
    return deltas


def _informs_late_difference(variable: CorrectedVariable) -> Flags:
    """The rows with an answer and a number of calls: for an amount, only those above zero."""
    assert variable.late is not None
    rows = ~np.isnan(variable.values) & ~np.isnan(variable.late)
    return rows & (variable.values > 0) if variable.settings.kind == "amount" else rows


def late_support(
    sample: InvitedSample, variable: CorrectedVariable, group: Ints, *, by_level: bool = False
) -> Ints:
    """By group of cells: the fewer of its early and its late respondents, or the fewest of
    either at any level of the answer."""
    rows, groups = _informs_late_difference(variable) & sample.linked, group.max() + 1
    levels = len(variable.levels) if by_level and variable.levels else 1
    level = variable.values[rows].astype(np.intp) if levels > 1 else 0
    key = (group[sample.cell[rows]] * levels + level) * 2 + np.asarray(variable.late == 1)[rows]
    return np.asarray(
        np.bincount(key, minlength=groups * levels * 2).reshape(groups, -1).min(axis=1)
    )


def harmed_groups(grid: Grid) -> Flags:
    """Which of `Grid.harm_groups` had the harm."""
    return np.bincount(grid.harm_groups.index, grid.has_event(grid.outcomes[0])) > 0


def harmed_mean(sample: InvitedSample, variable: CorrectedVariable, resamples: Resamples) -> Floats:
    """The weighted mean of harmed participants: zero for the unharmed, NaN if there are none."""
    groups, weight = sample.grid.harm_groups, sample.weight * variable.answered
    mass, total = (
        resamples.totals(groups.index[sample.cell], len(groups), values)
        for values in (weight, weight * np.nan_to_num(variable.values))
    )
    mean = total / np.where(mass > 0, mass, np.nan)
    return np.where(harmed_groups(sample.grid), mean, 0).T[None]


def _estimated(sample: InvitedSample, whole: Floats, resampled: Floats) -> Scenario:
    """In imputation m, the whole sample's delta plus d_m - mean(d), d_m being resample m's.

    The paper's method holds it fixed. A delta that is unknown is zero.
    """
    known = ~np.isnan(resampled)
    values = np.where(known, resampled, 0)
    centre = values.sum(axis=-1, keepdims=True) / np.maximum(known.sum(axis=-1, keepdims=True), 1)
    deviation = np.where(known & ~np.isnan(whole), values - centre, 0)
    delta = np.nan_to_num(whole) + deviation * (sample.settings.method != "paper")
    grid, group = sample.grid, sample.grid.harm_groups.index
    se = deviation.std(axis=-1, ddof=1)[:, group]
    return Scenario("", delta[:, group], columns=grid.within + grid.harm, delta_se=se)


def _custom(sample: InvitedSample, variable: CorrectedVariable, custom: Custom) -> Scenario:
    if custom.odds_ratio and not variable.settings.discrete:
        return Scenario(custom.name, draw=custom.name)
    shifts = custom.shifts
    if custom.odds_ratio:  # tilting a yes-or-no answer moves its log odds
        shifts = (Shift(delta=-np.log(custom.odds_ratio)),)
    elif not shifts and not custom.calibrate:
        return Scenario(custom.name, all_positive=custom.all_positive)
    return replace(stated(sample, variable, shifts, custom.name), all_positive=custom.all_positive)


def stated(
    sample: InvitedSample, variable: CorrectedVariable, shifts: Sequence[Shift], name: str
) -> Scenario:
    """The user's own shifts, or 1 for everybody. In imputation m each is delta + sd z_m."""
    grid, imputations = sample.grid, sample.settings.imputations
    delta, sd = np.zeros((2, variable.components, len(grid)))
    for shift in shifts or [Shift(delta=1)]:
        cells, level = grid.select(shift.where), 1
        if shift.level is not None:
            level = variable.levels.index(known_label(variable.name, shift.level, variable.levels))
        # Odds are held against the first level, so raising that one lowers all the others.
        direction = (
            np.arange(1, variable.components + 1) == level if level else -np.ones(len(delta))
        )
        delta += shift.delta * np.outer(direction, cells)
        sd += shift.sd * np.outer(direction, cells)
    # The prior's own quantiles, shuffled, stand for it with less noise than draws would.
    normal = special.ndtri((np.arange(imputations) + 0.5) / imputations)
    normal = stream(sample.seed, "prior", variable.name).permutation(normal / normal.std(ddof=1))
    columns = tuple(c for c in grid.factors if any(c in shift.where for shift in shifts))
    drawn = delta[..., None] + sd[..., None] * normal
    return Scenario(name, drawn, columns=columns, delta_se=np.abs(sd))


def check_labels(sample: InvitedSample, variable: CorrectedVariable) -> None:
    """Refuse a label or a group that nobody has, before any work is done."""
    settings = variable.settings
    shifts = [shift for custom in settings.custom for shift in custom.shifts]
    stated(sample, variable, shifts + [s for point in settings.tipping for s in point.shifts], "")
    groups = [where for pair in settings.compare for where in (pair.where, pair.reference)]
    for where in (*groups, *(tipping.where for tipping in settings.tipping)):
        if not sample.grid.select(where).any():
            raise SettingsError(f"'{variable.name}': nobody is in {Domain.of(where).name}.")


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
        source, multiple, all_positive = MNAR[name]
        times = {1: "", 2: "twice "}.get(multiple, f"{multiple} times ")
        how = f"plus {times}the gap between late and early respondents"
        if source == "harmed":
            how = f"but those with harm have more, by {times}the mean of participants with harm"
    elif custom.odds_ratio:
        ratio = f"{custom.odds_ratio:g}"
        return f"Each unit of {settings.variable} multiplies the odds of taking part by {ratio}."
    else:
        how, all_positive = _stated_in_words(settings, custom), custom.all_positive
    return f"{like}{', ' * bool(how)}{how}{'; none of them has zero' * all_positive}."


def _stated_in_words(settings: Correct, custom: Custom) -> str:
    parts = [
        f"{shift.delta:+g}"
        + (f" (give or take {shift.sd:g})" if shift.sd else "")
        + (f" for level {shift.level}" if shift.level else "")
        + (f" where {Domain.of(shift.where).name}" if shift.where else "")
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
