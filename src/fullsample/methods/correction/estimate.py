"""Any estimand in any domains under one scenario: in each imputation, and in closed form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fullsample.core.statistic import Statistic
from fullsample.methods.correction.closed_form import (
    ClosedFigures,
    ClosedForm,
    Linearisation,
    MeansCombined,
    ShiftedForm,
)
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.draws import FittedSample
from fullsample.methods.correction.estimands import Condition, Estimand
from fullsample.methods.correction.expected import NODES, ExpectedTotals
from fullsample.methods.correction.scenarios import Scenario
from fullsample.methods.correction.totals import (
    ImputedRecords,
    Participants,
    ProfileSums,
    ProfileWeights,
    RatioTotals,
)
from fullsample.stats.groupings import Grouping
from fullsample.stats.pooling import Pooled, pool
from fullsample.stats.types import Floats

EstimandKey = tuple[str, Statistic, Condition]


@dataclass(frozen=True)
class ImputationEstimates:
    """What Rubin's rules pool. The first three are domains by imputations."""

    values: Floats
    variances: Floats
    denominator: Floats
    df: Floats
    """By domain: the design's degrees of freedom."""

    def pooled(self) -> Pooled:
        return pool(self.values, self.variances, self.df)


class FixedPart(NamedTuple):
    """All of an estimate that no scenario changes, so that it is computed once."""

    totals: RatioTotals
    """The participants'."""
    df: Floats
    linearisation: Linearisation | None
    profile_weights: ProfileWeights | None


@dataclass(frozen=True, repr=False)
class Estimator:
    """Without non-participants, the participants' weights alone stand for them."""

    participants: Participants
    non_participants: ImputedRecords | None = None
    fitted: FittedSample | None = None
    """None for a figure that has no closed form: a weighted one, or one by the paper's method."""
    forms: Mapping[EstimandKey, ClosedForm] = field(default_factory=dict)
    """Those made in advance."""
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    """By variable."""

    @property
    def sample(self) -> InvitedSample:
        return self.participants.sample

    def gives_groups(self, variable: str) -> bool:
        """Whether a figure may be given for a group: a shift needs its share of the absent."""
        scenario = self.scenarios.get(variable)
        return self.sample.response_shown or not (scenario and scenario.shifted)

    def means(self, estimand: Estimand, cells: Grouping) -> ImputationEstimates:
        """In each imputation."""
        [fixed] = replace(self, fitted=None).fixed_parts([estimand], cells)
        return self.combine(fixed, self.imputed_part(estimand))

    def figure(self, estimand: Estimand, cells: Grouping) -> Pooled:
        [fixed] = self.fixed_parts([estimand], cells)
        return self.finish(estimand, fixed, self.imputed_part(estimand))

    def fixed_parts(self, estimands: Sequence[Estimand], cells: Grouping) -> list[FixedPart]:
        """For several estimands in the same domains."""
        variance = self.participants.variance(cells)
        by_profile = self.non_participants.weights(cells) if self.non_participants else None
        parts, means = [], MeansCombined.of(cells) if self.fitted else None
        for estimand in estimands:
            numerator, denominator = self.participants.contributions(estimand)
            totals = self.participants.totals(numerator, denominator, variance)
            df = variance.df(self.sample.listed & (denominator.fixed > 0))
            linearisation = self.linearisation(estimand, means, df) if means else None
            parts.append(FixedPart(totals, df, linearisation, by_profile))
        return parts

    def finish(self, estimand: Estimand, fixed: FixedPart, imputed: ProfileSums | None) -> Pooled:
        """The figures that are reported."""
        closed = fixed.linearisation.under(self.shifted(estimand)) if fixed.linearisation else None
        return self.reported(estimand, self.combine(fixed, imputed).pooled(), closed)

    def reported(self, estimand: Estimand, pooled: Pooled, closed: ClosedFigures | None) -> Pooled:
        """The closed form's figures, where there is one, with Rubin's `fmi` and `se_rubin`.

        In a group each answer depends on the draws of the others, so the estimate stays the mean of
        the imputations, and its Monte Carlo error is added to the closed form's variance.
        """
        if closed is not None and len(self.sample.variables) > 1:
            pooled = replace(pooled, se=np.sqrt(closed.variance + pooled.mc_error**2), df=closed.df)
        elif closed is not None:
            estimate, se = closed.estimate, np.sqrt(closed.variance)
            pooled = replace(pooled, estimate=estimate, se=se, df=closed.df, mc_error=0 * se)
        return replace(pooled, estimate=np.clip(pooled.estimate, *self.possible(estimand)))

    def possible(self, estimand: Estimand) -> tuple[float, float]:
        """What a mean can be: within the answers given, moved as far as the scenario moves any."""
        if estimand.share:
            return 0.0, 1.0
        variable, scenario = (
            self.sample.variables[estimand.variable],
            self.scenarios.get(estimand.variable),
        )
        least, most = variable.range
        if estimand.condition and estimand.whole_denominator:
            least, most = min(least, 0), max(most, 0)
        if scenario and scenario.delta is not None and scenario.delta_se is not None:
            reach = NODES[-1] * np.abs(scenario.delta_se)
            least += min((scenario.delta - reach).min(), 0)
            most += max((scenario.delta + reach).max(), 0)
        return max(least, 0) if variable.settings.kind == "amount" else least, most

    def form(self, estimand: Estimand) -> ClosedForm:
        assert self.fitted is not None
        return self.forms.get(estimand.key) or ClosedForm.of(
            ExpectedTotals.of(self.fitted, estimand)
        )

    def linearisation(self, estimand: Estimand, means: MeansCombined, df: Floats) -> Linearisation:
        whole = estimand.whole_denominator
        return Linearisation(self.form(estimand), means, df, whole_denominator=whole)

    def shifted(self, estimand: Estimand) -> ShiftedForm | None:
        """What this scenario changes in the closed form. It serves any domains."""
        scenario = self.scenarios[estimand.variable]
        if not scenario.shifted:
            return None
        if estimand.key not in self._shifted:
            form = self.form(estimand)
            self._shifted[estimand.key] = ShiftedForm.of(form, form.expected.under(scenario))
        return self._shifted[estimand.key]

    @cached_property
    def _shifted(self) -> dict[EstimandKey, ShiftedForm]:
        return {}

    def imputed_part(self, estimand: Estimand) -> ProfileSums | None:
        """The non-participants' sums under this scenario. They serve any domains."""
        records = self.non_participants
        return records.sums(estimand, self.scenarios) if records else None

    def combine(self, fixed: FixedPart, imputed: ProfileSums | None) -> ImputationEstimates:
        """The ratio of the participants' and non-participants' totals together."""
        totals = fixed.totals
        if self.non_participants and imputed and fixed.profile_weights:
            totals = totals.plus(self.non_participants.totals(imputed, fixed.profile_weights))
        denominator = np.where(totals.denominator > 0, totals.denominator, np.nan)
        return ImputationEstimates(totals.ratio, totals.ratio_variance, denominator, fixed.df)

    def linearised(
        self, values: Floats, estimand: Estimand, slope: Floats, intercept: Floats, cells: Grouping
    ) -> ImputationEstimates:
        """The `values` of a function of means, with its variance by the delta method.

        That is the variance of the total of slope * numerator + intercept, which is the function
        to first order. `slope` and `intercept` are by cell.
        """
        line = np.nan_to_num(slope), np.nan_to_num(intercept)
        found = self.means(replace(estimand, linear=line), cells)
        variances = np.where(np.isnan(values), np.nan, found.variances * found.denominator**2)
        return replace(found, values=values, variances=variances)
