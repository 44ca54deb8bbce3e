"""Sound deliveries of known shape: calendars of events, and a linked wave drawn afresh."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

BASELINE = date(2003, 7, 1)


@dataclass(frozen=True)
class Country:
    """A register, its admissions and deaths, and a survey of it."""

    people: int = 4000
    respondents: int = 500
    admissions: int = 1500
    years: int = 8
    season: float = 0.0
    """The winter peak, as a share of the mean."""
    growth: float = 1.0
    """The rate at the end of follow-up over that at its start."""
    lockdown: bool = False
    """For three months admissions fall by 60%."""
    stays: float = 1.0
    """The mean number of admissions in one patient's run."""
    grain: str = "1d"
    harmful: float = 0.2
    """The share of patients whose diagnosis counts."""
    response_of_harmed: float = 0.6
    """Relative to other people's."""
    found: float = 0.95

    def days(self, rng, number):
        t = np.arange(round(365.25 * self.years)) / 365.25
        rate = (1 - self.season * np.cos(2 * np.pi * t)) * self.growth ** (t / self.years)
        rate *= np.where(self.lockdown & (abs(t - 0.6 * self.years) < 0.125), 0.4, 1)
        return 1 + rng.choice(len(t), rng.poisson(number), p=rate / rate.sum())

    def dates(self, days):
        return (pl.Series(days + (BASELINE - date(1970, 1, 1)).days).cast(pl.Date)).dt.truncate(
            self.grain
        )

    def wave(self, rng, **checks):
        starts = self.days(rng, self.admissions / self.stays)
        patients = rng.integers(self.people, size=len(starts))
        listed = rng.random(len(starts)) < self.harmful
        run = np.repeat(np.arange(len(starts)), rng.geometric(1 / self.stays, len(starts)))
        days = starts[run] + 2 * (np.arange(len(run)) - np.searchsorted(run, run))
        code = np.where(listed[run], "F10", "I10")
        stays = pl.DataFrame({"id": patients[run], "day": self.dates(days), "code": code})
        died = self.days(rng, min(self.admissions / 10, self.people / 4))
        dead = {"id": rng.choice(self.people, len(died), replace=False), "day": self.dates(died)}
        ids = np.arange(self.people)
        sex = np.array(["f", "m"])[ids % 2]
        will = np.where(np.isin(ids, patients[listed]), self.response_of_harmed, 1)
        asked = np.flatnonzero(rng.random(self.people) < self.respondents * will / will.sum())
        survey = {
            "id": np.where(rng.random(len(asked)) < self.found, asked, asked + self.people),
            "sex": sex[asked],
            "weight": rng.lognormal(0, 0.5, len(asked)),
            "units": rng.lognormal(1.5, 1.2, len(asked)),
        }
        register = pl.DataFrame({"id": ids, "sex": sex, "born": date(1960, 1, 13)})
        return {
            "survey": {
                "file": pl.DataFrame(survey),
                "id": "id",
                "weight": "weight",
                "response_rate": 0.5,
            },
            "population": {"file": register, "id": "id", "birth_date": "born"},
            "cells": {"demographics": ["sex"], "outcomes": ["harm", "death"]},
            "records": {
                "admissions": {"file": stays, "id": "id", "date": "day", "codes": "code"},
                "deaths": {"file": pl.DataFrame(dead), "id": "id", "date": "day"},
                "baseline": BASELINE,
                "years": self.years,
                "outcomes": {"harm": {"admissions": "F10"}, "death": {"deaths": "any"}},
            },
            "correct": [{"variable": "units", "kind": "amount", "imputations": 2}],
            "checks": checks,
        }

    def calendar(self, rng):
        """The admissions by day, with the window's first and last day."""
        days = self.dates(self.days(rng, self.admissions))
        last = BASELINE.replace(year=BASELINE.year + self.years)
        return Counter(days.to_list()), BASELINE + timedelta(days=1), last


COUNTRIES = {
    "small": Country(people=600, respondents=60, admissions=40),
    "middling": Country(),
    "large": Country(people=60_000, respondents=6000, admissions=120_000, harmful=0.03),
    "winter peak of 100%": Country(admissions=8000, season=1.0, harmful=0.05),
    "fivefold rise over 20 years, and a lockdown": Country(
        admissions=20_000, years=20, growth=5, lockdown=True, season=0.3, harmful=0.02
    ),
    "one year, winter peak of 40%": Country(admissions=3000, years=1, season=0.4),
    "runs of 8 admissions": Country(admissions=800, stays=8),
    "dates to the month": Country(admissions=8000, grain="1mo", harmful=0.05),
    "rare outcome": Country(harmful=0.01),
    "harmed respond a quarter as often, 70% found": Country(response_of_harmed=0.25, found=0.7),
}
