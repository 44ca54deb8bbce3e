"""The [records] section of the wave file."""

from __future__ import annotations

import datetime
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fullsample.core.inputs import Population
from fullsample.core.settings import MethodSettings, Needs, Settings, Supplies, nearest
from fullsample.core.sources import Source

if TYPE_CHECKING:
    from fullsample.core.method import Method
    from fullsample.core.wave import BaseWave

AGE_GROUP = "age_group"
"""The demographic that [records] derives."""

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
Years = Annotated[int, Field(ge=0, le=100)]


class Events(Source):
    """One row per hospital episode, or per death."""

    id: str
    """Identifies the person."""
    date: str
    """The date of admission, not discharge; of death, not registration."""
    codes: Names = ()
    """The columns of diagnoses or causes. A listed code in any of them counts."""
    icd: Literal[9, 10] = 10
    """The revision of the ICD in which the codes are written."""
    icd10_from: datetime.date | None = None
    """Where the file spans both revisions, the first day of ICD-10."""


class Outcome(Settings):
    """A linked outcome: any listed admission or death within the window."""

    admissions: Names = ()
    """Built-in code lists, the wave's own lists, or codes (each a prefix); or "any"."""
    deaths: Names = ()
    """The same, for causes of death."""
    main_only: bool = False
    """Search only the first code in the first column of `codes`."""
    bands: tuple[Annotated[int, Field(ge=1)], ...] = ()
    """Count days with an admission, in bands that start at these numbers: [1, 2, 5] gives 0, 1,
    2-4 and 5+."""
    years: Years | None = None
    """In place of the section's `years`."""
    years_before: Years | None = None
    """In place of the section's `years_before`."""

    @model_validator(mode="after")
    def _is_defined(self) -> Self:
        if not self.admissions and not self.deaths:
            raise ValueError('give admissions or deaths: a code list, codes, or "any".')
        if self.bands and self.deaths:
            raise ValueError("bands count admissions. Make deaths an outcome of their own.")
        if self.bands and (self.bands[0] != 1 or not _rises(self.bands)):
            raise ValueError("give bands in rising order from 1, such as [1, 2, 5].")
        return self


class Records(MethodSettings):
    """Derive the outcomes and age_group, for survey and population alike."""

    admissions: Events | None = None
    """Hospital episodes."""
    deaths: Events | None = None
    """Death records."""
    baseline: datetime.date
    """The day on which age is taken and follow-up starts."""
    years: Years = 0
    """Follow up for this long after baseline. The day of baseline is out, the last day in."""
    years_before: Years = 0
    """Look back this long, up to and including the day of baseline."""
    end_of_data: datetime.date | None = None
    """The last day for which the records are complete. Follow-up stops there."""
    ages: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(le=130)]] | None = None
    """The youngest and oldest age at baseline, in completed years. Default: all ages. They are
    grouped in fives, unless [cells] gives bands for age_group."""
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    """The outcomes, by the names that [cells] gives them."""
    code_lists: Source | None = None
    """Your own lists: a row per code, with columns list and code, and optionally system."""
    with_events: Population | None = None
    """Where [population] holds estimates without outcomes: the people who had events, as counts
    by cell or as a register. Everybody else had none."""
    exit_date: str | None = None
    """In a population of people, the date of emigration. Whoever left by baseline is out."""
    person_id: str | None = None
    """With no [linkage], the survey's column that holds the records' id."""
    age: str | None = None
    """The survey's column of age at baseline. Default: from the linked birth date."""
    interview_date: str | None = None
    """The survey's column from which each respondent's window runs. Default: baseline."""

    @staticmethod
    def implementation() -> Method:
        from fullsample.methods.records.method import METHOD

        return METHOD

    @property
    def derived(self) -> tuple[str, ...]:
        """The survey's columns that this section makes."""
        return (AGE_GROUP, *self.outcomes)

    def span(self, outcome: Outcome) -> tuple[int, int]:
        """The outcome's window, in years before and after baseline."""
        if outcome.years is None and outcome.years_before is None:
            return self.years_before, self.years
        return outcome.years_before or 0, outcome.years or 0

    def needs(self, wave: BaseWave) -> Needs:
        return Needs(survey={self.age: "number"} if self.age else {})

    def covers(self) -> list[str]:
        said = [f"Baseline is {self.baseline}."]
        if self.ages:
            said.append(
                f"Only people aged {self.ages[0]} to {self.ages[1]} at baseline are covered."
            )
        for name, outcome in self.outcomes.items():
            before, after = self.span(outcome)
            said.append(
                f"'{name}' counts events from {before} years before baseline to {after} after."
            )
        return said + [f"Records end on {self.end_of_data}."] * bool(self.end_of_data)

    def bands(self, wave: BaseWave) -> dict[str, list[str]]:
        from fullsample.methods.records.bands import age_bands

        return (
            {AGE_GROUP: list(age_bands(wave).spans)}
            if AGE_GROUP in self.supplies(wave).survey
            else {}
        )

    def supplies(self, wave: BaseWave) -> Supplies:
        return Supplies(survey=frozenset(self.derived), population=True)

    def check_against(self, wave: BaseWave) -> None:
        if wave.cells and wave.cells.bands.keys() & wave.cells.outcomes:
            raise ValueError("With [records], give an outcome's bands under [records.outcomes].")
        if wave.survey and not wave.survey.id:
            raise ValueError("[records] needs an id under [survey].")
        if wave.survey and not wave.supplied().links and not self.person_id:
            ids = {each.id for each in (self.admissions, self.deaths) if each}
            if wave.survey.id not in ids:
                raise ValueError(
                    "[records] cannot tell who the respondents are. Add [linkage], or set "
                    "person_id to the survey's column that holds the records' id."
                )
        if wave.supplied().links and self.person_id:
            raise ValueError("give [linkage] or records.person_id, not both.")
        if not wave.survey and not wave.population:
            raise ValueError("[records] needs a [survey] or a [population].")
        if wave.population and not wave.cells:
            raise ValueError("[records] needs [cells], to count the population.")
        for name in wave.cells.outcomes if wave.cells else ():
            if name not in self.outcomes:
                hint = nearest(name, self.outcomes) if self.outcomes else ""
                raise ValueError(f"define the outcome '{name}' under [records.outcomes]. {hint}")
        for key, people in ("population", wave.population), ("with_events", self.with_events):
            if people and not people.count_column and not (people.id and people.birth_date):
                raise ValueError(f"with [records], {key} needs a count, or id and birth_date.")
        if self.with_events and not (wave.population and wave.population.count_column):
            raise ValueError("with_events goes with a [population] of counts.")

    @model_validator(mode="after")
    def _outcomes_can_occur(self) -> Self:
        for name, outcome in self.outcomes.items():
            for key in ("admissions", "deaths"):
                events, wanted = getattr(self, key), getattr(outcome, key)
                if wanted and not events:
                    raise ValueError(f"outcome '{name}' needs a file of {key}.")
                if wanted and [w.lower() for w in wanted] != ["any"] and not events.codes:
                    raise ValueError(f"outcome '{name}' needs the codes columns of the {key}.")
            before, after = self.span(outcome)
            if not before and not after:
                raise ValueError("give years of follow-up, or years_before to look back.")
            if not after and not outcome.admissions:
                raise ValueError(
                    f"outcome '{name}' cannot look back: everyone is alive at baseline. "
                    "Remove it, or give it years of its own."
                )
            if after and self.end_of_data and self.end_of_data <= self.baseline:
                raise ValueError("the data end before follow-up starts. Use years_before.")
        return self

    @model_validator(mode="after")
    def _ages_are_ordered(self) -> Self:
        if self.ages and self.ages[0] > self.ages[1]:
            raise ValueError("give ages as [youngest, oldest].")
        return self


def _rises(numbers: tuple[int, ...]) -> bool:
    return all(a < b for a, b in pairwise(numbers))
