"""Every input's rows are counted, beside the number that its sender promised."""

from datetime import date

import polars as pl
import pytest

from fullsample.core.study import Delivery
from fullsample.methods.records.step import derive
from fullsample.readers.study import read_study
from fullsample.wave import load_wave


def test_rows_are_counted_before_filters(frames, wave):
    def study(promised):
        keys = {"rows": promised, "drop": {"id": "7"}}
        return read_study(load_wave(wave(*frames, in_survey=keys)))

    assert study(400).deliveries == {"survey": Delivery(400, 400), "population": Delivery(None, 8)}
    assert study(399).deliveries["survey"] == Delivery(399, 400)


@pytest.mark.parametrize("form", ["csv", "parquet", "excel"])
def test_streamed_files_are_counted(tmp_path, form):
    people = pl.DataFrame({"id": range(30), "born": date(1960, 1, 13), "sex": "f"})
    stays = pl.DataFrame({"id": range(9), "day": [date(2004, 1 + i, 20) for i in range(9)]})
    getattr(stays, f"write_{form}")(path := tmp_path / "stays.xlsx")

    def study(promised):
        given = {
            "population": {"file": people, "id": "id", "birth_date": "born"},
            "cells": {"demographics": ["sex"], "outcomes": ["harm"]},
            "records": {
                "admissions": {"file": path, "id": "id", "date": "day", "rows": promised},
                "baseline": date(2004, 1, 1),
                "years": 1,
                "outcomes": {"harm": {"admissions": "any"}},
            },
        }
        return derive(read_study(load_wave(given)))

    expected = {"population": Delivery(None, 30), "records.admissions": Delivery(9, 9)}
    assert study(9).deliveries == expected
