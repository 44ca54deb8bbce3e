"""Search random waves' released files for anybody's answer, or any count under the threshold."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import fullsample
from fullsample.store import Store
from tests.release.reader import Reader
from tests.release.waves import store_version

THRESHOLD, LIMIT = 10, 45
"""The second release moves an age band's limit from here by a year."""


def random_wave(seed):
    """Areas of very unequal size and risk, two nested questions, and few people at the limit."""
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(np.log(25), np.log(450), rng.integers(3, 6))).astype(int)
    area = np.repeat(np.arange(len(sizes)), sizes)
    risk, still = rng.choice([0.02, 0.1, 0.3, 0.5], len(sizes)), rng.choice([0.6, 0.97], len(sizes))
    ever = rng.random(len(area)) < risk[area]
    age = rng.choice([LIMIT - 1, LIMIT + 3], len(area))
    age[rng.choice(len(area), rng.integers(1, 4), replace=False)] = LIMIT + 1
    return pl.DataFrame(
        {
            "id": np.arange(len(area)),
            "area": [f"a{each}" for each in area],
            "age": age,
            "ever": ever * 1,
            "last_year": (ever & (rng.random(len(area)) < still[area])) * 1,
            "units": rng.gamma(1.5, 8, len(area)).round(1) + 0.1,
            "raked": rng.choice([20, 50, 200], len(sizes))[area],
        }
    )


def release_twice(people, folder):
    """Raking gives each area's weight exactly, since the population is in proportion within it."""
    store, outs = Store(folder / "results"), []
    ages = pl.DataFrame({"age": range(LIMIT - 1, LIMIT + 4)})
    counts = people.group_by("area", "age").agg(count=pl.col("raked").sum())
    cells = people.select("area").unique(maintain_order=True).join(ages, how="cross")
    population = cells.join(counts, ["area", "age"], "left", maintain_order="left").fill_null(0)
    groups = [[["area"], ["age"]], [["age"], ["area", "age"]]]
    for limit, by in zip((LIMIT, LIMIT + 1), groups, strict=True):
        kinds = {"ever": "binary", "last_year": "binary", "units": "amount"}
        bands = {"age": [f"{LIMIT - 1}-{limit}", f"{limit + 1}-{LIMIT + 3}"]}
        given = {
            "name": "health",
            "survey": {"file": people.drop("raked"), "id": "id", "response_rate": 0.6},
            "population": {"file": population, "count": "count"},
            "cells": {"demographics": ["area", "age"], "bands": bands},
            "correct": [
                {"variable": name, "kind": kind, "by": by, "imputations": 2}
                for name, kind in kinds.items()
            ],
            "event_graph": [{"variables": ["area", "ever"], "outcome": {"ever": "1"}}],
        }
        version, out = store_version(store, given), folder / f"out{limit}"
        options = {"store": store, "accept_difference": "The bands moved."}
        draft = fullsample.release(version, out, **options)
        fullsample.release(
            version, out, approved_by="A", content_hash=draft.content_hash, **options
        )
        outs.append(out)
    return outs


def release_with_comparisons(people, folder):
    """Two bandings of age that the population lacks, and areas given by contrasts and indices."""
    store, age = Store(folder / "results"), pl.col("age")
    bands = {
        name: pl.when(age <= limit).then(pl.lit(f"16-{limit}")).otherwise(pl.lit(f"{limit + 1}-90"))
        for name, limit in (("band", LIMIT), ("other_band", LIMIT + 1))
    }
    asked = {
        "by": [["band"], ["other_band"], ["area", "band"]],
        "compare": [{"over": "area"}, {"over": "other_band"}],
        "inequality": {"over": "area", "order": sorted(people["area"].unique())},
    }
    kinds = {"ever": "binary", "last_year": "binary", "units": "amount"}
    survey = people.with_columns(**bands).drop("raked")
    population = people.group_by("area").agg(count=pl.col("raked").sum())
    given = {
        "name": "health",
        "survey": {"file": survey, "id": "id", "response_rate": 0.6},
        "population": {"file": population, "count": "count"},
        "cells": {"demographics": ["area"]},
        "correct": [{"variable": name, "kind": kind, **asked} for name, kind in kinds.items()],
    }
    fullsample.release(store_version(store, given), folder / "out", store=store)
    return [folder / "out"]


def recovered(people, outs, with_comparisons=False):
    kinds = people.group_by("area", "age", "raked").agg(
        pl.col("last_year", "units").sum(),
        stopped=(pl.col("ever") - pl.col("last_year")).sum(),
        people=pl.len(),
    )
    reader, found = Reader(kinds.sort("area", "age")), []
    for out in outs:
        reader.read(out)
    assert reader.bounds["units"], "To withhold everything would pass, and be of no use."
    assert reader.comparisons or not with_comparisons
    truth = reader.kinds
    areas = ["all", *(f"area={each}" for each in truth["area"].unique())]
    ages = ["all", f"age=16-{LIMIT}", f"age={LIMIT + 1}-{LIMIT + 1}", f"age={LIMIT + 2}-90"]
    for domain in map(",".join, product(areas, ages)):
        inside = reader.members(domain)
        if not (size := inside @ reader.people):
            continue
        for last_year, stopped in ((1, 0), (0, 1), (1, 1)):
            count = (
                inside @ (last_year * truth["last_year"] + stopped * truth["stopped"]).to_numpy()
            )
            small = min(count, size - count) < THRESHOLD
            if small and reader.knows_count(inside * 1.0, last_year, stopped, count):
                found.append((domain, last_year, stopped, count))
        units, close = inside @ truth["units"].to_numpy(), people["units"].std() / 4
        if size < THRESHOLD and reader.knows_units(inside * 1.0, units, close):
            found.append((domain, "units"))
    return found


@settings(max_examples=10, phases=[Phase.generate])
@given(st.integers(0, 10**6))
def test_nothing_small_is_recovered_from_two_releases_of_several_methods(seed):
    people = random_wave(seed)
    with TemporaryDirectory() as folder:
        assert recovered(people, release_twice(people, Path(folder))) == []


def test_the_reader_does_recover_them_without_the_audit(monkeypatch, tmp_path):
    monkeypatch.setattr("fullsample.disclosure.clear.withhold_until_safe", lambda *given: {})
    waves = [random_wave(seed) for seed in range(4)]
    for number in range(len(waves)):
        (tmp_path / str(number)).mkdir()
    leaks = [recovered(w, release_twice(w, tmp_path / str(n))) for n, w in enumerate(waves)]
    assert any(leaks)


@pytest.mark.parametrize("seed", range(8))
def test_nor_from_survey_only_groups_contrasts_and_indices(seed, tmp_path):
    people = random_wave(seed)
    assert recovered(people, release_with_comparisons(people, tmp_path), True) == []


def test_it_does_from_those_too_without_the_audit(monkeypatch, tmp_path):
    monkeypatch.setattr("fullsample.disclosure.clear.withhold_until_safe", lambda *given: {})
    leaks = []
    for seed in range(4):
        (folder := tmp_path / str(seed)).mkdir()
        people = random_wave(seed)
        leaks += recovered(people, release_with_comparisons(people, folder), True)
    assert leaks
