"""The window in which each outcome counts, and its levels."""

import math
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import polars as pl

from fullsample.core.labels import band_label
from fullsample.methods.records.settings import Records


@dataclass(frozen=True)
class Window:
    """One outcome: events after `before` years before baseline, up to `after` years after it."""

    name: str
    before: int
    after: int
    first_day: date
    last_day: date
    bands: tuple[int, ...]
    """The counts at which each level but "0" starts."""
    counted: bool

    @property
    def levels(self) -> list[str]:
        if not self.counted:
            return ["0", "1"]
        return [band_label(a, b - 1) for a, b in pairwise((0, *self.bands, math.inf))]

    def label(self, events: pl.Series) -> pl.Series:
        band = pl.Series(self.bands).search_sorted(events.cast(pl.Int64), side="right")
        return pl.Series(self.name, self.levels).gather(band)


def windows_of(records: Records) -> list[Window]:
    found = []
    for name, outcome in records.outcomes.items():
        before, after = records.span(outcome)
        first = date.fromordinal(_shift(records.baseline, -before).toordinal() + 1)
        last = min(_shift(records.baseline, after), records.end_of_data or date.max)
        found.append(
            Window(name, before, after, first, last, outcome.bands or (1,), bool(outcome.bands))
        )
    return found


def _shift(day: date, years: int) -> date:
    """As in SQL, 29 February falls back to the 28th."""
    try:
        return day.replace(year=day.year + years)
    except ValueError:
        return day.replace(year=day.year + years, day=28)
