"""The [linkage] section of the wave file."""

from __future__ import annotations

import warnings
from difflib import get_close_matches
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, field_validator, model_validator

from fullsample.core.settings import Label, MethodSettings, Supplies
from fullsample.core.sources import Source

if TYPE_CHECKING:
    from fullsample.core.method import Method
    from fullsample.core.wave import BaseWave

ROLES = ("forename", "surname", "sex", "birth_date", "postcode", "number")
_SYNONYMS = {
    "first_name": "forename",
    "given_name": "forename",
    "last_name": "surname",
    "family_name": "surname",
    "gender": "sex",
    "dob": "birth_date",
    "date_of_birth": "birth_date",
    "zip_code": "postcode",
    "national_number": "number",
}
MOST_FIELDS = 16

Columns = str | tuple[str, str]
"""One name for both files, or the identifiers' name and then the register's."""


def both(columns: Columns) -> tuple[str, str]:
    return (columns, columns) if isinstance(columns, str) else columns


class People(Source):
    """A table of people."""

    id: str
    """Identifies the person."""


# The key `register` hides a method of every abstract class, which no instance has use for.
warnings.filterwarnings("ignore", 'Field name "register" in "Linkage"')


class Linkage(MethodSettings):
    """Find each respondent in a register of people."""

    identifiers: People
    """The respondents' names and other identifiers. Its `id` holds the survey's ids."""
    register: People = Field()
    """One row per person, or several for their earlier names and addresses. Its `id` is the one
    that hospital and death records carry."""
    register_covers: Literal["population", "events_only"]
    """What no match means. With "population" the outcomes are unknown; with "events_only", where
    the register lists only patients and the dead, there was no event."""
    fields: dict[str, Columns] = Field(default_factory=dict, max_length=MOST_FIELDS)
    """The columns to compare: any of forename, surname, sex, birth_date, postcode and number.
    Any other key, such as address, is compared as free text. Where the files name a column
    differently, give both: `["dob", "date_of_birth"]`, the identifiers' first."""
    exact: Columns | None = None
    """A trusted identifier. Equal values are a certain link; `fields` serve everybody else."""
    number_slips: bool = True
    """Whether a number one keystroke out is evidence of a match. How much it counts is found from
    the register, also for a number that spells out the birth date."""
    placeholders: tuple[Label, ...] = (
        "unknown",
        "not known",
        "NA",
        "NULL",
        "0000000000",
        "9999999999",
        "1900-01-01",
        "1800-01-01",
        "1801-01-01",
        "ZZ99 3VZ",
        "ZZ99 3WZ",
    )
    """Values that stand for a missing identifier."""
    review_between: tuple[float, float] = (0.1, 0.9)
    """A best candidate with a probability in this range goes to clerical review. So does a more
    probable one who may be a relative, or a namesake with a stock birthday."""
    decisions: Source | None = None
    """Reviewers' decisions: respondent_id, person_id and decision (match, non_match or unsure)."""
    most_pairs: int = Field(50_000_000, ge=1)
    """Refuse a linkage that would compare more pairs than this."""

    @staticmethod
    def implementation() -> Method:
        from fullsample.methods.linkage.method import METHOD

        return METHOD

    def supplies(self, wave: BaseWave) -> Supplies:
        return Supplies(links=True)

    def check_against(self, wave: BaseWave) -> None:
        if wave.survey and not wave.survey.id:
            raise ValueError("[linkage] needs an id under [survey], to find its identifiers.")

    @field_validator("fields")
    @classmethod
    def _no_misspelt_role(cls, fields: dict[str, Columns]) -> dict[str, Columns]:
        free = {role: role for role in ROLES} | _SYNONYMS
        for key in (key for key in fields if key not in ROLES):
            close = get_close_matches(key.lower(), free, n=1, cutoff=0.85)
            if close and free[close[0]] not in fields:
                raise ValueError(f"unknown key '{key}'. Did you mean '{free[close[0]]}'?")
        return fields

    @model_validator(mode="after")
    def _can_link(self) -> Self:
        if not self.exact and not set(self.fields) - {"sex"}:
            raise ValueError("give fields to compare (sex alone finds nobody), or exact.")
        low, high = self.review_between
        if not 0 < low <= 0.5 <= high <= 1:
            raise ValueError("give review_between as two probabilities, either side of 0.5.")
        return self
