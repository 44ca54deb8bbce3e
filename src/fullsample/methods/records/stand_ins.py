"""Dates, ages and ids that a record system writes where it does not know the real one."""

from collections.abc import Iterable, Mapping
from datetime import date

from fullsample.core.labels import OLDEST

IDS = (0, -1, -9, -99, -999, *(10**digits - 1 for digits in range(3, 19)))
_YEAR_ENDS = ((1, 1), (12, 30), (12, 31))
_APART = 3653
"""Ten years, in days."""
_VERY_OLD = 100
_HEAP = 10
"""No real age of the very old has this many times the people of the age before it."""


def stand_in_days(days: Iterable[date], baseline: date) -> list[date]:
    """Those, such as 1900-01-01 or 2099-12-31, that start or end a year and lie over ten years
    from baseline and from every other."""
    every = {*days, baseline}
    return [
        day
        for day in every - {baseline}
        if (day.month, day.day) in _YEAR_ENDS
        and not any(1 < abs((other - day).days) <= _APART for other in every)
    ]


def stand_in_ages(people: Mapping[int, int]) -> list[int]:
    """The ages that come of a birth date such as 1800-01-01 or 1900-01-01: those that nobody
    reaches, and heaps among the very old. `people` gives the number of each age."""
    return [
        age
        for age, count in people.items()
        if age > OLDEST or (age >= _VERY_OLD and count > _HEAP * (1 + people.get(age - 1, 0)))
    ]
