"""Several waves as one."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fullsample
from fullsample import pipeline
from fullsample.core.errors import InputError, SettingsError
from fullsample.disclosure.basis import BASIS, basis
from fullsample.disclosure.same_people import same_people
from fullsample.simulation import annual, made_up
from fullsample.simulation.demo.wave import make_demo, write_demo
from fullsample.store.wave_files import wave_hash
from fullsample.wave import load_wave

CELLS = {"demographics": ["sex", "age_group", "deprivation"], "outcomes": ["harm"]}
SMOKES = {"variable": "smokes", "kind": "binary", "by": [["sex"]], "imputations": 2}
REPLICATES = {"columns": "repwt*", "method": "bootstrap", "mse": True}


@cache
def drawn(year, people, invited):
    population = annual.make_population(1, year, 4, people)
    survey = annual.draw_survey(population, invited, np.random.default_rng(year), 20)
    return annual.with_labels(survey), annual.count_tables(population)["population"]


def year(number, change=lambda frame: frame, **keys):
    rows, counts = drawn(2020 + number, 60_000 * number, 5000 // number)
    design = {} if "replicates" in keys else {"strata": "stratum", "psu": "psu"}
    survey = {"id": "serial", "weight": "weight", "design_weight": "design_weight", **design}
    return {
        "name": f"y{number}",
        "survey": {"file": change(rows), "response_rate": 0.55, **survey, **keys},
        "population": {"file": counts, "count": "count"},
        "cells": CELLS,
        "correct": [SMOKES],
    }


def estimates(wave, scenario="weighted"):
    found = fullsample.analyse(wave, checks=False)["estimates"].filter(scenario=scenario)
    return found.select("variable", "domain", "estimate", "se")


@pytest.mark.parametrize("same_clusters", [False, True])
def test_it_is_the_stacked_survey_on_the_mean_population(same_clusters):
    waves, parts = [year(1), year(2)], []
    for number, wave in enumerate(waves):
        people = wave["population"]["file"]["count"].sum()
        scaled = pl.col("weight", "nurse_weight") / pl.col("weight", "nurse_weight").sum() * people
        stratum = pl.col("stratum") + (0 if same_clusters else 100 * number)
        parts.append(wave["survey"]["file"].with_columns(scaled, stratum))
    sections = [SMOKES, {"variable": "systolic", "kind": "continuous", "weight": "nurse_weight"}]
    stacked = year(1, lambda _: pl.concat(parts), id=None) | {"correct": sections}
    pool = {"pool": waves, "same_clusters": same_clusters, "correct": sections}
    assert_frame_equal(estimates(pool), estimates(stacked), rel_tol=1e-9)
    counted = pipeline.prepare(load_wave(pool), checks=False).tables["population"]["count"]
    assert counted.sum() == sum(w["population"]["file"]["count"].sum() for w in waves) / 2


def test_each_wave_keeps_its_own_names_scale_and_spelling():
    def recast(rows):
        rows = rows.with_columns(pl.col("weight", "design_weight") * 37, s=pl.col("smokes"))
        return rows.rename({"weight": "w22"}).drop("smokes").reverse()

    other = year(2, recast, weight="w22") | {"derive": {"smokes": "s = 'Yes'"}}
    other["population"]["file"] = other["population"]["file"].with_columns(
        pl.col("sex").str.to_lowercase()
    )
    for scenario in ("weighted", "MAR"):
        plain, changed = (estimates({"pool": [year(1), w]}, scenario) for w in (year(2), other))
        assert_frame_equal(
            plain.sort("estimate").drop("domain"), changed.sort("estimate").drop("domain")
        )


def test_independent_replicates_add_their_variances():
    waves = [year(number, replicates=REPLICATES) for number in (1, 2)]
    people = np.array([wave["population"]["file"]["count"].sum() for wave in waves])
    alone = np.array([estimates(wave).row(0)[2:] for wave in waves]).T * people / people.sum()
    _, _, estimate, se = estimates({"pool": waves}).row(0)
    assert estimate == pytest.approx(alone[0].sum(), rel=1e-3)
    assert se == pytest.approx(np.hypot(*alone[1]), rel=0.01)


@pytest.mark.parametrize("design_weight", ["design_weight", None])
def test_a_shift_moves_each_waves_own_share_of_non_participants(design_weight):
    section = {"variable": "height_cm", "kind": "continuous", "imputations": 2}
    section["custom"] = [{"name": "taller", "shifts": [{"delta": 1}]}]
    waves = [
        year(number, response_rate=rate, design_weight=design_weight) | {"correct": [section]}
        for number, rate in ((1, 0.7), (2, 0.3))
    ]

    def moved(wave):
        return (estimates(wave, "taller")["estimate"] - estimates(wave, "MAR")["estimate"])[0]

    people = [wave["population"]["file"]["count"].sum() for wave in waves]
    each = np.average(list(map(moved, waves)), weights=people)
    assert moved({"pool": waves}) == pytest.approx(each, abs=0.005)


def test_a_release_knows_each_waves_people_though_ids_repeat():
    def people(wave):
        return basis(pipeline.prepare(load_wave(wave), checks=False))[BASIS]

    for keys in ({}, {"id": None}):
        waves = [year(1, **keys), year(2, **keys)]
        pool, second = people({"pool": waves}), people(waves[1])
        place = same_people(second, pool, one_wave=False)
        assert set(place) == set(np.flatnonzero(pool["pooled_wave"] == "y2"))
        assert second["smokes"].equals(pool["smokes"][place])


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (lambda: year(2, design_weight=None), "`design_weight` or `equal_probability` in every"),
        (lambda: year(2, replicates=REPLICATES), "`replicates` in every wave"),
        (lambda: year(1), "a `name` of its own"),
        (lambda: year(2) | {"correct": [SMOKES | {"definition": "new"}]}, "different `definition`"),
        (lambda: {"pool": [year(1), year(2)]}, "is a pool itself"),
        (lambda: year(2, lambda rows: rows.drop("smokes")), "pooled wave 'y2'.*no column 'smokes'"),
    ],
)
def test_waves_that_do_not_add_up_are_refused(other, said):
    with pytest.raises((SettingsError, InputError), match=said):
        estimates({"pool": [year(1), other()]})


def test_a_renamed_answer_is_refused():
    other = year(2, lambda rows: rows.with_columns(pl.col("activity").replace("Some", "A bit")))
    section = {"variable": "activity", "kind": "category"}
    with pytest.raises(InputError, match="a label of 'activity' that nobody"):
        estimates({"pool": [year(1), other], "correct": [section]})


def test_a_breakdown_in_codes_beside_one_in_words_is_refused():
    other = year(2, lambda rows: rows.with_columns(pl.col("tenure").rank("dense")))
    with pytest.raises(InputError, match="a label of 'tenure' that nobody"):
        estimates({"pool": [year(1), other], "correct": [SMOKES | {"by": [["tenure"]]}]})


def test_a_stored_pool_holds_its_waves_settings_and_files(tmp_path):
    (tmp_path / "base.toml").write_text(
        'series = "s"\nsurvey = { file = "a.csv", response_rate = 1 }\npopulation.file = "p.csv"\n'
        'cells.demographics = ["sex"]\ncorrect = [{ variable = "x" }]'
    )
    (tmp_path / "b").mkdir()
    (tmp_path / "b/b.toml").write_text('extends = "../base.toml"\nsurvey.file = "b.csv"')
    (pool := tmp_path / "pool.toml").write_text(
        'extends = "base.toml"\npool = ["base.toml", "b/b.toml"]'
    )
    wave, before = load_wave(pool), wave_hash(pool)
    assert [each.survey.file for each in wave.pool] == [tmp_path / "a.csv", tmp_path / "b/b.csv"]
    assert wave.series is None
    assert load_wave(wave.model_dump(mode="json", by_alias=True)) == wave
    (tmp_path / "b/b.toml").write_text('extends = "../base.toml"\nsurvey.file = "c.csv"')
    assert None is not before != wave_hash(pool)


def test_waves_from_raw_registers_are_linked_one_by_one(tmp_path):
    files = [write_demo(make_demo(12_000, 2500, seed), tmp_path / str(seed)) for seed in (1, 2)]
    section = {"variable": "units", "kind": "amount", "imputations": 10}
    waves = [{"extends": file, "name": file.parent.name} for file in files]
    alone = [estimates(wave | {"correct": [section]}, "MAR").row(0) for wave in waves]
    _, _, estimate, se = estimates({"pool": waves, "correct": [section]}, "MAR").row(0)
    assert estimate == pytest.approx((alone[0][2] + alone[1][2]) / 2, abs=se / 2)
    assert se == pytest.approx(np.hypot(alone[0][3], alone[1][3]) / 2, rel=0.25)


@pytest.mark.parametrize("counted", [True, False])
def test_registers_of_non_participants_are_pooled_too(counted):
    universe, section = made_up(50_000), {"variable": "units", "kind": "amount", "imputations": 2}
    waves = [
        universe.draw(invited, np.random.default_rng(invited)).wave(
            register=True, correct=[section]
        )
        for invited in (3000, 6000)
    ]
    waves = [wave if counted else wave | {"population": None} for wave in waves]
    alone = [estimates(wave, "MAR").row(0) for wave in waves]
    _, _, estimate, se = estimates({"pool": waves}, "MAR").row(0)
    assert estimate == pytest.approx((alone[0][2] + alone[1][2]) / 2, abs=se / 3)
    assert se == pytest.approx(np.hypot(alone[0][3], alone[1][3]) / 2, rel=0.1)


def test_each_area_is_compared_with_the_nation():
    section = SMOKES | {"by": [["area"]], "compare": [{"over": "area"}]}
    found = fullsample.analyse({"pool": [year(1), year(2)], "correct": [section]}, checks=False)
    areas = dict(found["estimates"].filter(scenario="MAR")["domain", "estimate"].rows())
    gaps = found["contrasts"].filter(scenario="MAR", contrast="difference", reference="all")
    expected = {area: value - areas["all"] for area, value in areas.items() if area != "all"}
    assert dict(gaps["domain", "estimate"].rows()) == pytest.approx(expected)
