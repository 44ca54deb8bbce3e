"""The sections that describe the wave's shared files."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from fullsample.settings.base import Settings
from fullsample.settings.source import Source


class Survey(Source):
    """One row per participant."""

    id: str | None = None
    """Identifies a participant. Needed for linkage."""
    weight: str | None = None
    """The published weight. Without it everyone counts equally."""
    design_weight: str | None = None
    """The weight before any calibration, for the methods that need that."""
    consent: str | None = None
    """Consent to linkage. Rows without it are dropped, and give the consent rate."""
    strata: str | None = None
    """The sampling stratum."""
    psu: str | None = None
    """The primary sampling unit, read as nested in the stratum."""
    lonely_psu: Literal["certainty", "adjust", "average"] | None = None
    """The rule for a stratum of one cluster, as in R's survey. Without one it is refused."""
    response_rate: float | None = None
    """The share of those invited who responded."""
    consent_rate: float | None = None
    """The share of respondents who consented, where the file holds consenters only."""

    @field_validator("response_rate", "consent_rate")
    @classmethod
    def _is_a_share(cls, rate: float | None) -> float | None:
        if rate is not None and not 0 < rate <= 1:
            hint = f" For {rate:g}%, write {rate / 100:g}." if 1 < rate <= 100 else ""
            raise ValueError(f"give a share above 0 and at most 1.{hint}")
        return rate

    @model_validator(mode="after")
    def _consent_counts_once(self) -> Self:
        if self.consent and self.consent_rate is not None:
            raise ValueError("give consent or consent_rate, not both: the column gives the rate.")
        return self


class Population(Source):
    """The whole population, participants included."""

    count: str | None = None
    """The number of people in a row. Without it each row is one person."""
    weight: str | None = None
    """Where the file is a benchmark survey, its weight."""
    id: str | None = None
    """With [records]: identifies a person."""
    birth_date: str | None = None
    """With [records]: gives age at baseline."""


class NonParticipants(Source):
    """The people who were invited and did not take part, where a register names them."""

    count: str | None = None
    """The number of people in a row. Without it each row is one person."""
    weight: str | None = None
    """The design weight, on the scale of the survey's `design_weight`."""


class Cells(Settings):
    """The variables known for participants and for the population alike."""

    demographics: tuple[str, ...]
    """Categories such as sex, age group and deprivation."""
    outcomes: tuple[str, ...] = ()
    """Linked outcomes such as harm and death."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.demographics + self.outcomes

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if not self.demographics:
            raise ValueError("name at least one demographic.")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("name each column once.")
        return self
