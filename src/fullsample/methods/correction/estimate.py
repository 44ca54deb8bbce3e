"""Any figures of whole cells in each imputation, with their variances, for Rubin's rules."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fullsample.core.domain import EVERYONE
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.domains import FigureLayout
from fullsample.methods.correction.estimands import Estimand
from fullsample.methods.correction.scenarios import Scenario
from fullsample.methods.correction.totals import (
    ImputedRecords,
    Participants,
    ProfileSums,
    RatioTotals,
)
from fullsample.stats.factors import MISSING
from fullsample.stats.groupings import Grouping
from fullsample.stats.types import Floats, Ints


class ImputationEstimates(NamedTuple):
    """Figures by imputations."""

    values: Floats
    variances: Floats


@dataclass(frozen=True, repr=False)
class Estimator:
    """The completed data under one scenario; or, without non-participants, the survey itself."""

    participants: Participants
    non_participants: ImputedRecords | None = None
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    """By variable."""
    made: dict[Hashable, RatioTotals] = field(default_factory=dict)
    """The participants' totals, which no scenario changes."""

    @property
    def sample(self) -> InvitedSample:
        return self.participants.sample

    @property
    def modelled(self) -> bool:
        """Whether the non-participants are imputed by the default method."""
        return self.non_participants is not None and self.sample.settings.method != "paper"

    def figures(self, estimand: Estimand, layout: FigureLayout) -> ImputationEstimates:
        assert self.non_participants is not None
        imputed = self.non_participants.sums(estimand, self.scenarios)
        found = [
            self._of(estimand, imputed, layout, place) for place in range(len(layout.breakdowns))
        ]
        return ImputationEstimates(*map(np.vstack, zip(*found, strict=True)))

    def _of(
        self, estimand: Estimand, imputed: ProfileSums, layout: FigureLayout, place: int
    ) -> ImputationEstimates:
        """A standardised figure is sum_b s_b R_b, for band b with share s_b and mean Y_b / X_b. Its
        variance is that of the total of s_b (y - R_b) / X_b."""
        groups, standard, _ = layout.breakdowns[place]
        key = estimand.key, estimand.whole_denominator, layout, place
        domains = len(groups)
        index = np.where(groups.index == MISSING, domains, groups.index)
        if standard is None:
            found = self._totals(estimand, imputed, index, domains + 1, key)
            return ImputationEstimates(found.ratio[:domains], found.ratio_variance[:domains])
        bands = len(standard.share)
        by_band = index * bands + standard.band
        found = self._totals(estimand, imputed, by_band, (domains + 1) * bands, key)
        values = (standard.share @ found.ratio.reshape(domains + 1, bands, -1))[:domains]
        people = found.denominator.mean(axis=1)[by_band]
        slope = standard.share[standard.band] / np.where(people > 0, people, np.inf)
        line = slope, np.nan_to_num(-slope * found.ratio.mean(axis=1)[by_band])
        cell = self.sample.non_participants.cell
        imputed = imputed.linear(*(each[cell, None] for each in line))
        found = self._totals(replace(estimand, linear=line), imputed, index, domains + 1, None)
        variances = (found.ratio_variance * found.denominator**2)[:domains]
        return ImputationEstimates(values, np.where(np.isnan(values), np.nan, variances))

    def _totals(
        self, estimand: Estimand, imputed: ProfileSums, index: Ints, groups: int, key: Hashable
    ) -> RatioTotals:
        """The participants' and the non-participants' together, in these groups of cells."""
        assert self.non_participants is not None
        cells, people = Grouping([EVERYONE] * groups, index), self.participants
        if (own := self.made.get(key)) is None:
            own = people.totals(*people.contributions(estimand), people.variance(cells))
            if key is not None:
                self.made[key] = own
        return own.plus(self.non_participants.totals(imputed, self.non_participants.weights(cells)))
