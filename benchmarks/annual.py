"""The annual report, margins and volunteers: speed beside the peers, and scores on known truth.

    python dev.py python -m benchmarks.annual speed [--invited 91000 727000]
    python dev.py python -m benchmarks.annual raking
    python dev.py python -m benchmarks.annual truth|margins|volunteers [--waves 1000]

svy and balance cannot be installed together, so uv gives each an environment of its own.
"""

import argparse
import secrets
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.harness import measure, middle
from fullsample import analyse, pipeline
from fullsample.methods.correction.prepare import Preparer
from fullsample.simulation import annual
from fullsample.wave import load_wave
from tests.support import annual_truth, volunteer_studies

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/peers"
ANALYSE = "import sys, fullsample; fullsample.analyse(sys.argv[1], checks=False)"
REPLICATES = {"columns": "repwt*", "method": "bootstrap"}


def peer(package: str, *arguments: object) -> list[str]:
    uv = [str(ROOT / ".tools/bin/uv"), "run", "-q", "--no-project", "--isolated", "--with", package]
    measure([*uv, "--compile-bytecode", "python", "-c", f"import {package}"])
    return [*uv, "python", *map(str, arguments)]


def speed(folder: Path, seed: int, invited: int) -> None:
    """Whole processes: imports and reading are included on both sides."""
    annual.write_year(folder, seed=seed, invited=invited)
    (folder / "clusters.toml").write_text((ROOT / "data/annual/wave.toml").read_text())
    amended = "strata = false\npsu = false\n"
    amended += "\n".join(f"replicates.{key} = '{value}'" for key, value in REPLICATES.items())
    (folder / "replicates.toml").write_text(f"extends = 'clusters.toml'\n[survey]\n{amended}\n")
    peers = {
        "clusters": ["Rscript", str(PEERS / "annual.R"), str(folder), "linearised"],
        "replicates": peer("svy", PEERS / "annual_svy.py", folder),
    }
    for design, command in peers.items():
        own = [sys.executable, "-c", ANALYSE, str(folder / f"{design}.toml")]
        pairs = [(measure(own), measure(command)) for _ in range(3 if invited < 200_000 else 1)]
        ours, theirs = (middle(list(side)) for side in zip(*pairs, strict=True))
        print(
            f"{invited:,} invited, {design}: {ours.cpu_seconds:.1f} s, {ours.peak_mb:,.0f} MB; "
            f"peer {theirs.cpu_seconds:.1f} s, {theirs.peak_mb:,.0f} MB; "
            f"ratio {theirs.cpu_seconds / ours.cpu_seconds:.1f}"
        )


def raking(folder: Path, seed: int) -> None:
    """100,000 people, five margins and 80 replicates. Every side starts from data in memory."""
    population = annual.make_population(seed)
    survey = annual.draw_survey(population, 182_000, np.random.default_rng(seed), replicates=80)
    columns = ["sex", "age_group", "deprivation", "area", "harm"]
    survey = survey.select(*columns, "life_satisfaction", "weight", "^repwt.*$")
    survey = survey.with_columns(
        pl.col("weight", "^repwt.*$") * len(population.people) / len(survey)
    )
    margins = [population.people.group_by(c).len("count").sort(c) for c in columns]
    survey.write_csv(folder / "survey.csv")
    named = (
        m.select(column=pl.lit(c), level=c, count="count")
        for c, m in zip(columns, margins, strict=True)
    )
    pl.concat(named).write_csv(folder / "margins.csv")
    wave = {
        "survey": {
            "file": survey,
            "weight": "weight",
            "response_rate": 0.55,
            "replicates": REPLICATES,
        }
        | {"missing": {"life_satisfaction": [-9, -8]}},
        "margin": [{"file": each, "count": "count"} for each in margins],
        "cells": {"demographics": columns[:-1], "outcomes": ["harm"]},
        "correct": [{"variable": "life_satisfaction", "kind": "continuous"}],
    }
    analyse(wave, checks=False)
    study = pipeline.prepare(load_wave(wave), checks=False)
    jobs = {
        "raking": lambda: Preparer(study).raked(study.wave.correct),
        "analyse, with reading and MAR": lambda: analyse(wave, checks=False),
    }
    for name, job in jobs.items():
        times = []
        for _ in range(5):
            with pipeline.blas().limit(limits=1):
                start = time.process_time()
                job()
                times.append(time.process_time() - start)
        print(f"{name}: {np.median(times):.2f} s")
    peers = {
        each: peer(each, PEERS / "raking_python.py", each, folder) for each in ("svy", "balance")
    }
    for name, command in (peers | {"R": ["Rscript", str(PEERS / "raking.R"), str(folder)]}).items():
        print(f"{name}: {measure(command).cpu_seconds:.2f} s", flush=True)


def summary(scores: pl.DataFrame) -> pl.DataFrame:
    """MAR by indicator and kind of figure, beside the weighted bias and raking's error."""
    kind = (
        pl.when(pl.col("index") != "")
        .then("index")
        .otherwise(pl.col("domain").str.extract(r"^(\w+)"))
    )
    of = {name: scores.filter(scenario=name) for name in ("MAR", "weighted", "raked")}
    rows = of["MAR"].join(of["weighted"], annual_truth.KEYS, suffix="_weighted")
    rows = rows.join(of["raked"], annual_truth.KEYS, suffix="_raked")
    return (
        rows.group_by(kind.alias("kind"), "variable")
        .agg(
            pl.mean("bias_weighted", "bias", "coverage"),
            removed=1 - pl.sum("error") / pl.sum("error_weighted"),
            under_90=(pl.col("coverage") < 0.9).sum(),
            figures=pl.len(),
            rmse_over_raked=(pl.col("rmse") / pl.col("rmse_raked")).mean(),
        )
        .sort("kind", "variable")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["speed", "raking", "truth", "margins", "volunteers"])
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--waves", type=int, default=1000)
    parser.add_argument("--invited", type=int, nargs="+", default=[91_000, 727_000])
    given = parser.parse_args()
    waves, seed = given.waves, given.seed
    print(f"Seed {seed}")
    pl.Config(tbl_rows=200, tbl_cols=20, tbl_width_chars=160, float_precision=3)
    with TemporaryDirectory() as folder:
        for invited in given.invited if given.study == "speed" else ():
            speed(Path(folder), seed, invited)
        if given.study == "raking":
            raking(Path(folder), seed)
    if given.study == "truth":
        print(summary(annual_truth.scores(waves, seed)))
    if given.study == "margins":
        sections = [
            {"variable": "smokes"},
            {"variable": "units", "kind": "amount"},
            {"variable": "wellbeing", "kind": "continuous"},
        ]
        table, margins = annual_truth.wave, annual_truth.from_margins
        for interactions, make in ((False, margins), (True, margins), (True, table)):
            by = [["sex", "deprivation"]]
            scores = annual_truth.scores(
                waves,
                seed,
                make_wave=lambda *data, make=make, by=by: make(*data, sections, by),
                interactions=interactions,
            )
            print(f"{make.__name__}, interactions in taking part: {interactions}")
            poorest = pl.col("domain").is_in(
                ["all", "sex=Male,deprivation=1", "sex=Female,deprivation=1"]
            )
            print(summary(scores.filter(poorest).with_columns(index="domain")))
    if given.study == "volunteers":
        for answers, taking_part in ((True, True), (False, True), (True, False)):
            right = {"answers_right": answers, "taking_part_right": taking_part}
            print(right, volunteer_studies.scores(waves, seed, **right))


if __name__ == "__main__":
    main()
