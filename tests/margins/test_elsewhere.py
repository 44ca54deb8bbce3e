"""Validation, trends and the store, for waves of margins."""

import numpy as np
import polars as pl
import pytest

import fullsample
from fullsample import pipeline
from fullsample.disclosure.basis import basis
from fullsample.simulation import Universe
from fullsample.validation.margins import simulated_margins
from fullsample.wave import load_wave
from tests.margins.waves import banded, counts, margin, people, study, usual, wave
from tests.ops.stores import add_version


def test_simulated_waves_get_the_waves_own_tables():
    coarse = counts("age_group", "region", among=banded(people(), 20, 50, name="age_group"))
    given = [
        *usual(),
        margin(coarse),
        margin(counts("sex", among=people().filter(region="East")), where={"region": "East"}),
    ]
    universe = Universe(
        people().cast({"deprivation": pl.String, "harm": pl.String}),
        demographics=("sex", "age_group", "deprivation", "region"),
        outcomes=("harm",),
        respond=np.full(len(people()), 0.6),
        rate=np.ones(len(people())),
    )
    tables = study(given).margins
    again = study(simulated_margins(tables, universe)).margins
    for one, other in zip(tables, again, strict=True):
        assert (one.domains, one.people.tolist()) == (other.domains, other.people.tolist())


def test_validation_says_what_it_cannot_show():
    tables = pipeline.analyse(load_wave(wave(usual(), validation={"waves": 10})), checks=False)
    assert "MAR" in tables["validation"]["scenario"]
    notes = " ".join(tables["notes"]["note"])
    assert "fitted to the margins" in notes and "too few answers" not in notes


def test_a_trend_keeps_one_standard_and_breaks_where_the_tables_change(tmp_path):
    section = {"variable": "units", "kind": "amount", "standardise": "age_group"}
    older = usual()
    older[0]["file"] = older[0]["file"].with_columns(
        pl.col("count")
        + pl.col("age_group").replace_strict({"20-29": -900, "70-79": 900}, default=0)
    )
    for period, given in enumerate([usual(), older, usual()[:3]]):
        settings = load_wave(wave(given, name=f"w{period}", period=period, correct=[section]))
        found = pipeline.prepare(settings, checks=False)
        dumped = settings.model_dump(mode="json", by_alias=True)
        add_version(tmp_path, f"w{period}", pipeline.compute(found) | basis(found), settings=dumped)
    rows = fullsample.trend(None, tmp_path).tables["trend"].filter(statistic="standardised_mean")
    assert rows.filter(scenario="MAR")["break"].to_list() == [None, None, "the published tables"]
    first, second, _ = rows.filter(scenario="weighted")["estimate"]
    assert second == pytest.approx(first, abs=1e-9)
