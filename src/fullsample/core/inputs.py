"""The sections that describe the wave's shared files."""

import math
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from fullsample.core.labels import span
from fullsample.core.replicates import Replicates
from fullsample.core.settings import Label, Settings
from fullsample.core.sources import Counts, Labels, Source


class Survey(Source):
    """One row per participant."""

    id: str | None = None
    """Identifies a participant. Needed for linkage."""
    weight: str | None = None
    """The published weight. Without it everyone counts equally. A row whose weight is zero counts
    for nothing, but its cluster stays in the design."""
    design_weight: str | None = None
    """The weight before any calibration, for the methods that need that."""
    equal_probability: bool = False
    """Everybody had the same chance of being invited. It takes the place of design_weight."""
    consent: str | None = None
    """Consent to linkage. Rows without it give the consent rate, and are left out of the sections
    that use linked records."""
    strata: str | None = None
    """The sampling stratum."""
    psu: str | None = None
    """The primary sampling unit, read as nested in the stratum."""
    lonely_psu: Literal["certainty", "adjust", "average"] | None = None
    """The rule for a stratum of one cluster, as in R's survey. Without one it is refused."""
    fpc: str | None = None
    """For a finite-population correction: the number of clusters in the stratum's population (of
    people, without psu), or the fraction of them that was sampled."""
    replicates: Replicates | None = None
    """Replicate weights, in place of strata and psu:
    `{ columns = "repwt*", method = "bootstrap" }`."""
    response_rate: float | None = None
    """The share of those invited who responded."""
    volunteers: bool = False
    """People chose to take part, as in an opt-in panel. It takes the place of response_rate."""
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

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.volunteers and (self.response_rate or self.design_weight or self.equal_probability):
            raise ValueError(
                "volunteers were not sampled, so give no response_rate, design_weight or "
                "equal_probability."
            )
        if self.design_weight and self.equal_probability:
            raise ValueError("give design_weight or equal_probability, not both.")
        if self.replicates and not self.weight:
            raise ValueError("replicates need weight: the weight that they are replicates of.")
        stated = [key for key in ("strata", "psu", "fpc", "lonely_psu") if getattr(self, key)]
        if self.replicates and stated:
            raise ValueError(f"replicates hold the whole design. Remove {' and '.join(stated)}.")
        return self


class Population(Counts):
    """The whole population, participants included."""

    weight: str | None = None
    """Where the file is a benchmark survey, its weight."""
    strata: str | None = None
    """A benchmark survey's sampling stratum, for the correction's intervals."""
    psu: str | None = None
    """Its primary sampling unit."""
    lonely_psu: Literal["certainty", "adjust", "average"] | None = None
    """Its rule for a stratum of one cluster, as under [survey]."""
    id: str | None = None
    """With [records]: identifies a person."""
    birth_date: str | None = None
    """With [records]: gives age at baseline."""

    @model_validator(mode="after")
    def _design_is_a_benchmarks(self) -> Self:
        if (self.strata or self.psu) and not self.weight:
            raise ValueError("strata and psu are for a benchmark survey. Give its weight too.")
        return self


class Margin(Counts):
    """A published table of counts over some variables. Each column that the survey has too is
    one of its variables, even outside [cells], unless `sum_over` names it."""

    where: dict[str, Labels] = Field({})
    """The table counts only the people who have these labels or ranges: `{ harm = 1 }`."""
    tolerance: float = Field(0.02, ge=0, le=0.5)
    """The share by which it may differ from an earlier table that counts the same people. It is
    then scaled to agree with that one; a greater difference stops the run."""

    @model_validator(mode="after")
    def _is_counted(self) -> Self:
        if not self.count_column:
            raise ValueError("give count, the column that holds the number of people, or across.")
        if empty := [column for column, labels in self.where.items() if not labels]:
            raise ValueError(f"where.{empty[0]}: give at least one label.")
        return self


class NonParticipants(Counts):
    """The people who were invited and did not take part, where a register names them."""

    weight: str | None = None
    """The design weight, on the scale of the survey's `design_weight`."""


class Cells(Settings):
    """The variables known for participants and for the population alike."""

    demographics: tuple[str, ...]
    """Categories such as sex, age group and deprivation."""
    outcomes: tuple[str, ...] = ()
    """Linked outcomes such as harm and death."""
    no_event: dict[str, Label] = Field({})
    """For an outcome, the label that means that nothing happened: `{ harm = "well" }`. The run asks
    for it where a figure depends on it, unless it is a word such as 0, no, none or alive."""
    bands: dict[str, Labels] = Field({})
    """Bands to group single years or narrower bands into, in every file:
    `{ age_group = ["20-44", "45-64"] }`. People outside them are left out of every file."""
    keep: dict[str, Labels] = Field({})
    """Labels or ranges to keep, in survey and population alike: `{ age = "20-64" }`."""

    @property
    def columns(self) -> tuple[str, ...]:
        return self.demographics + self.outcomes

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if not self.demographics:
            raise ValueError("name at least one demographic.")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("name each column once.")
        if strange := self.no_event.keys() - set(self.outcomes):
            raise ValueError(f"no_event: '{strange.pop()}' is not one of the outcomes.")
        for column, bands in self.bands.items():
            if column not in self.columns:
                raise ValueError(f"bands: '{column}' is not one of the demographics or outcomes.")
            spans = sorted(ends for band in bands if (ends := span(band)))
            if not bands or len(spans) < len(bands):
                raise ValueError(f'bands.{column}: write each band like "20-24" or "65+".')
            if any(one[1] + 1 != following[0] for one, following in pairwise(spans)):
                raise ValueError(f"bands.{column}: start each band just after the last one ends.")
            if column in self.outcomes and (spans[0][0], spans[-1][1]) != (0, math.inf):
                raise ValueError(f'bands.{column}: leave nobody out, as in ["0", "1-2", "3+"].')
        return self
