"""What is estimated and where. Every figure starts as a ratio of two weighted totals:

R = sum(w * numerator) / sum(w * denominator)
"""

from dataclasses import dataclass, replace

import numpy as np

from fullsample.core.statistic import MEAN, Statistic
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.stats.types import Floats

Condition = tuple[tuple[str, int], ...]
"""Levels of imputed variables that a person must have."""


@dataclass(frozen=True)
class Estimand:
    """Says what each person adds to the numerator, and whether they count in the denominator."""

    variable: str
    statistic: Statistic = MEAN
    share: bool = False
    """The numerator is 0 or 1."""
    above: Floats | None = None
    """By cell, or for a quantile by part: count 1 for an answer above this."""
    level: int | None = None
    """Count 1 for this level."""
    condition: Condition = ()
    by_outcome: bool = False
    """The domains depend on linked outcomes, so people with no link are in none of them."""
    whole_denominator: bool = False
    """People who fail the condition stay in the denominator, and add zero to the numerator."""
    linear: tuple[Floats, Floats] | None = None
    """By cell: a slope and an intercept to apply last. This is how functions of means are
    linearised."""

    @property
    def key(self) -> tuple[str, Statistic, Condition]:
        """What tells a variable's estimands apart, whatever their domains."""
        return self.variable, self.statistic, self.condition

    def numerator(self, answers: Floats, above: Floats | None = None) -> Floats:
        """For these answers, with each one's own threshold if the estimand has any."""
        if above is not None:
            return (answers > above).astype(float)
        return answers if self.level is None else (answers == self.level).astype(float)


def estimands_of(sample: InvitedSample, variable: CorrectedVariable) -> list[Estimand]:
    """The share of each level of a category; otherwise the mean, and each share above a value."""
    settings = variable.settings
    mean = Estimand(variable.name, share=settings.kind == "binary", condition=variable.condition)
    if settings.kind == "category":
        return [
            replace(mean, statistic=Statistic("share", level=label), share=True, level=level)
            for level, label in enumerate(variable.levels)
        ]
    shares = [
        replace(
            mean, statistic=Statistic("above", x), share=True, above=np.full(len(sample.grid), x)
        )
        for x in dict.fromkeys(settings.above)
    ]
    return [mean, *shares]
