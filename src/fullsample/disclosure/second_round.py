"""Rows that are offered only once the others have been cleared, and never at their expense.

They are of two kinds. One is a finer look at figures that other rows give, as a contrast, a
tipping point or a group's index of inequality is. The other is a group's figure from plain raking,
which is so like that from a model that the two are often too much together.
"""

from collections import defaultdict

from fullsample.disclosure.figures import Figure
from fullsample.disclosure.offer import OfferedRows, Place, is_national_index
from fullsample.disclosure.primary import Status, Verdict
from fullsample.disclosure.secondary import Reasons

_HELD = Verdict(Status.CONFIDENTIAL, "a cross-check, where some corrected figures are withheld")


class SecondRound:
    """Withholds those rows for now, unless the policy gives their table priority."""

    def __init__(self, offer: OfferedRows) -> None:
        self._offer = offer
        self._modelled: dict[str, list[Place]] = defaultdict(list)
        raked, finer = dict[Place, str](), list[Place]()
        for name, candidate in offer.tables.items():
            if candidate.rule.together or name in offer.policy.priority:
                continue
            for row in (row for row in candidate.published() if candidate.sums[row]):
                total = candidate.sums[row][0]
                if total.hidden_digits and not is_national_index(candidate.rows[row], total):
                    finer.append((name, row))
                if total.domain.levels and total.weighting.adjusted_to:
                    if total.weighting.cross_check:
                        raked[name, row] = total.variable
                    elif candidate.rule.main:
                        self._modelled[total.variable].append((name, row))
        self._raked = {place: own for place, own in raked.items() if own in self._modelled}
        self._held = {(n, row): offer.tables[n].verdicts[row] for n, row in (*self._raked, *finer)}
        for name, row in self._held:
            offer.tables[name].verdicts[row] = _HELD

    @property
    def figures(self) -> list[Figure]:
        """Those of the rows that are not held back."""
        return self._offer.figures_outside(self._held)

    def open(self, withheld: Reasons) -> None:
        """Offer them, given what the first round withheld. A variable's raked figures are offered
        only if all of those from its model were cleared."""
        tables = self._offer.tables
        left = {name: set(candidate.published()) for name, candidate in tables.items()}
        cut = {v for v, own in self._modelled.items() if any(row not in left[n] for n, row in own)}
        for name, row in [place for place in self._held if self._raked.get(place) not in cut]:
            tables[name].verdicts[row] = self._held.pop((name, row))
        self._offer.withhold(withheld)
