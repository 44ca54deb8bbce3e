from datetime import date

import polars as pl
import pytest

import fullsample


def _frame(rows, *columns):
    return pl.DataFrame(list(rows), dict.fromkeys(columns, pl.String), orient="row")


@pytest.fixture(scope="session")
def derive():
    """Runs a small wave. By default its population is one man, with id 1, born in 1960."""

    def derive(
        admissions=(),
        deaths=(),
        people=(("1", "1960-01-01", "m"),),
        layout=(),
        sections=(),
        **settings,
    ):
        events = {"id": "id", "date": "day", "codes": ["main", "other"], **dict(layout)}
        # Somebody outside the population keeps each file from being empty.
        files = [[*rows, ("0", "2005-01-13", "Z000", None)] for rows in (admissions, deaths)]
        files = [
            _frame(((*r, None)[:4] for r in rows), "id", "day", "main", "other") for rows in files
        ]
        records = {
            "admissions": {"file": files[0], **events},
            "deaths": {"file": files[1], **events},
            "baseline": date(2003, 7, 1),
            "years": 8,
            "ages": [20, 64],
            "outcomes": {
                "harm": {"admissions": "alcohol_hospital_phs", "deaths": "alcohol_specific_death"},
                "death": {"deaths": "any"},
            },
        } | settings
        wave = {
            "population": {
                "file": _frame(people, "id", "born", "sex"),
                "id": "id",
                "birth_date": "born",
            },
            "cells": {"demographics": ["sex", "age_group"], "outcomes": list(records["outcomes"])},
            "records": records,
        }
        return fullsample.analyse(wave | dict(sections), checks=False)

    return derive


@pytest.fixture(scope="session")
def cells(derive):
    """The cells that hold anybody."""
    return lambda *files, **settings: (
        derive(*files, **settings)["population"].filter(pl.col("count") > 0).rows()
    )
