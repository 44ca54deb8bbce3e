import numpy as np
import polars as pl

import fullsample
from fullsample.simulation import made_up

UNITS = {"variable": "units", "within": ["sex"], "by": [["sex"]], "imputations": 12}


def clustered_wave():
    return made_up(size=200_000, clustered=True).draw(6_000, np.random.default_rng(2))


def correct(drawn, *sections, register=False, survey=None, **changes):
    """The tables for a drawn wave; each section is what differs from UNITS."""
    wave = drawn.wave(register, correct=[UNITS | section for section in sections or [{}]])
    wave["survey"] |= survey or {}
    return fullsample.analyse(wave | changes, checks=False)


def row(tables, scenario="MAR", table="estimates", **where):
    defaults = {"statistic": "mean", "domain": "all"} if table == "estimates" else {}
    return tables[table].filter(**{"scenario": scenario} | defaults | where).row(0, named=True)


def estimate(tables, scenario="MAR", **where):
    return row(tables, scenario, **where)["estimate"]


def weighted_mean(frame, value, weight=".weight"):
    return frame.select((value * pl.col(weight)).sum() / pl.col(weight).sum()).item()
