"""A statistic: what is computed from an indicator's answers."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Statistic:
    """Such as the mean, the share above 14, or the number of people in one category."""

    kind: Literal["mean", "above", "share", "quantile"] = "mean"
    """The mean of a yes-or-no answer is its prevalence. `share` is that of a category's level."""
    threshold: float | None = None
    """For `above`: an answer counts if it exceeds this."""
    level: str | None = None
    """For `share`: the category that counts."""
    probability: float | None = None
    """For `quantile`: the share of people at or below it."""
    total: bool = False
    """Summed over the population, not averaged."""
    standardised: bool = False
    """Averaged over a demographic's levels with a standard population's weights."""

    @property
    def name(self) -> str:
        """As tables give it, such as `total_above_14`. A `Glossary` gives its parts back."""
        if self.kind == "mean":
            name = "total" if self.total else "mean"
        elif self.kind == "share":
            name = f"{'total' if self.total else 'share'}_{self.level}"
        elif self.kind == "above":
            name = f"{'total_' if self.total else ''}above_{self.threshold:.15g}"
        else:
            name = f"quantile_{self.probability:.15g}"
        return f"standardised_{name}" if self.standardised else name


MEAN = Statistic()
