"""The weighted mean of any estimand in any domains, in each imputation of one scenario."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.estimands import Estimand
from fullsample.methods.correction.scenarios import Scenario
from fullsample.methods.correction.totals import (
    ImputedRecords,
    Participants,
    ProfileSums,
    ProfileWeights,
    RatioTotals,
)
from fullsample.methods.correction.variance import ParticipantVariances, VarianceAdjuster
from fullsample.stats.groupings import Grouping
from fullsample.stats.pooling import DesignAdjustment, Pooled, design_adjustment, pool
from fullsample.stats.types import Floats


@dataclass(frozen=True)
class ImputationEstimates:
    """What Rubin's rules pool. The first three are domains by imputations."""

    values: Floats
    variances: Floats
    denominator: Floats
    df: Floats
    """By domain: the design's degrees of freedom."""
    adjustment: DesignAdjustment | None

    def pooled(self) -> Pooled:
        return pool(self.values, self.variances, self.df, adjustment=self.adjustment)


class FixedPart(NamedTuple):
    """All of an estimate that no scenario changes, so that it is computed once."""

    totals: RatioTotals
    """The participants'."""
    df: Floats
    variances: ParticipantVariances | None
    """For the adjustment of Rubin's variance."""
    profile_weights: ProfileWeights | None


@dataclass(frozen=True, repr=False)
class Estimator:
    """Without non-participants, the participants' weights alone stand for them."""

    participants: Participants
    non_participants: ImputedRecords | None = None
    adjuster: VarianceAdjuster | None = None
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    """By variable."""

    @property
    def sample(self) -> InvitedSample:
        return self.participants.sample

    def means(self, estimand: Estimand, cells: Grouping) -> ImputationEstimates:
        [fixed] = self.fixed_parts([estimand], cells)
        return self.combine(fixed, self.imputed_part(estimand))

    def fixed_parts(self, estimands: Sequence[Estimand], cells: Grouping) -> list[FixedPart]:
        """For several estimands in the same domains."""
        variance, adjuster = self.participants.variance(cells), self.adjuster
        observed = adjuster.participants.variance(cells) if adjuster else variance
        by_profile = self.non_participants.weights(cells) if self.non_participants else None
        parts = []
        for estimand in estimands:
            numerator, denominator = self.participants.contributions(estimand)
            totals = self.participants.totals(numerator, denominator, variance)
            df = variance.df(self.sample.listed & (denominator.fixed > 0))
            variances = adjuster.variances(estimand, observed) if adjuster else None
            parts.append(FixedPart(totals, df, variances, by_profile))
        return parts

    def imputed_part(self, estimand: Estimand) -> ProfileSums | None:
        """The non-participants' sums under this scenario. They serve any domains."""
        records = self.non_participants
        return records.sums(estimand, self.scenarios) if records else None

    def combine(self, fixed: FixedPart, imputed: ProfileSums | None) -> ImputationEstimates:
        """The ratio of the participants' and non-participants' totals together."""
        totals, adjustment = fixed.totals, None
        if self.non_participants and imputed and fixed.profile_weights:
            totals = totals.plus(self.non_participants.totals(imputed, fixed.profile_weights))
        denominator = np.where(totals.denominator > 0, totals.denominator, np.nan)
        if fixed.variances is not None:
            share_imputed = 1 - (fixed.totals.denominator / denominator).mean(axis=1)
            adjustment = design_adjustment(share_imputed, *fixed.variances)
        return ImputationEstimates(
            totals.ratio, totals.ratio_variance, denominator, fixed.df, adjustment
        )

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
