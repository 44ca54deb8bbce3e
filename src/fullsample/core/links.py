"""What a step that finds respondents in a register hands to the steps after it."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from fullsample.core.notes import Note
from fullsample.core.sources import Source
from fullsample.core.tables import Tables


@dataclass(frozen=True, repr=False)
class BirthDates:
    """A file that gives people's birth dates."""

    source: Source
    id: str
    column: str


@dataclass(frozen=True, repr=False)
class FoundLinks:
    chosen: pl.DataFrame
    """One row per `respondent_id`: their best `person_id`, whether it counts as `linked`, and
    whether they count as having `no_events`."""
    candidates: pl.DataFrame
    """One row per `respondent_id` and `person_id` that they may be, with its `probability`. A null
    person stands for "has no events"."""
    register_lists_everybody: bool
    """False if it lists only people with events."""
    registered_births: BirthDates | None
    """By `person_id`."""
    stated_births: BirthDates | None
    """By `respondent_id`."""
    account_for: Callable[[pl.DataFrame, pl.Series], tuple[Tables, list[Note]]]
    """Given new groups of the respondents who stay in the analysis, and which of them have known
    outcomes, gives the further rows of the tables on the links' quality."""
