"""Follow-up windows and age groups: the edges that survey and population share."""

import math
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Self

import polars as pl

from fullsample.errors import InputError
from fullsample.labels import span
from fullsample.records.settings import AGE_GROUP, Records
from fullsample.settings.wave import Wave

_OPEN_FROM = 90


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
        starts = (0, *self.bands)
        return [*(_label(a, b - 1) for a, b in pairwise(starts)), _label(starts[-1], math.inf)]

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


@dataclass(frozen=True)
class AgeGroups:
    groups: dict[str, tuple[float, float]]
    """Each group's youngest and oldest age."""
    limited: bool
    """Whether the wave leaves some ages out."""

    @classmethod
    def of(cls, wave: Wave) -> Self:
        """Those of [cells] bands, or else five-year groups; within the ages that the wave keeps."""
        assert wave.records
        bands = wave.cells.bands.get(AGE_GROUP, ()) if wave.cells else ()
        kept = [
            e for k in (wave.cells.keep.get(AGE_GROUP, ()) if wave.cells else ()) if (e := span(k))
        ]
        youngest, oldest = wave.records.ages or (0, math.inf)
        if bands:
            spans = [ends for band in bands if (ends := span(band))]
        else:
            top = _OPEN_FROM if oldest == math.inf else int(oldest) + 1
            spans = [*((age, age + 4) for age in range(0, top, 5)), (-(-top // 5) * 5, math.inf)]
        spans = [(max(a, youngest), min(b, oldest)) for a, b in sorted(spans)]
        spans = [(a, b) for a, b in spans if not kept or any(x <= a and b <= y for x, y in kept)]
        groups = {_label(a, b): (a, b) for a, b in spans if a <= b}
        return cls(groups, bool(bands or kept or wave.records.ages))

    def holding(self, youngest: float, oldest: float) -> list[str]:
        """The groups that overlap these ages."""
        return [name for name, (a, b) in self.groups.items() if a <= oldest and youngest <= b]

    def label(self, ages: pl.Series) -> pl.Series:
        """Null outside the groups."""
        labels = {age: g for age in ages.drop_nulls().unique() for g in self.holding(age, age)}
        return ages.replace_strict(labels, default=None, return_dtype=pl.String).alias(AGE_GROUP)

    def regroup(self, labels: pl.Series, place: str) -> pl.Series:
        """A file's own ages or age groups as ours. Null outside the groups."""
        ours = {}
        for label in labels.drop_nulls().unique():
            if (ends := span(label)) is None:
                raise InputError(f"{place}: write each age group like '20-24', '65+' or '37'.")
            for group in self.holding(*ends):
                if not self.groups[group][0] <= ends[0] <= ends[1] <= self.groups[group][1]:
                    raise InputError(
                        f"{place}: the age group {_label(*ends)} does not fit within {group}. Give "
                        "the file's groups as bands under [cells], and ages that end where they do."
                    )
                ours[label] = group
        return labels.replace_strict(ours, default=None, return_dtype=pl.String).alias(AGE_GROUP)


def _label(first: float, last: float) -> str:
    return (
        f"{first:g}+"
        if last == math.inf
        else f"{first:g}"
        if first == last
        else f"{first:g}-{last:g}"
    )
