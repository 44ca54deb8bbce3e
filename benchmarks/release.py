"""How long a release takes, and how much secondary suppression withholds.

python -m benchmarks.release [--people 5000] [--areas 14] [--indicators 30] [--seed 1]
"""

import argparse
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fullsample

AGES = ["16-24", "25-34", "35-44", "45-54", "55-64", "65-74", "75+"]


def residents(size, shares, rng):
    return pl.DataFrame(
        {
            "sex": rng.choice(["f", "m"], size),
            "age": rng.choice(AGES, size),
            "deprivation": rng.integers(1, 6, size),
            "area": rng.choice([f"A{n}" for n in range(len(shares))], size, p=shares),
        }
    )


def indicator(number, people, rng):
    """A sixth are amounts and a sixth measurements. The rest are shares of 3% to 70%."""
    size, age = len(people), people["age"].rank("dense").to_numpy() - 4.0
    risk = rng.normal(0, 0.15) * age + rng.normal(0, 0.15) * (people["deprivation"].to_numpy() - 3)
    if number % 6 == 0:
        return "amount", ((rng.random(size) < 0.8) * rng.gamma(1.2, 9 * np.exp(risk / 3))).round(1)
    if number % 6 == 1:
        return "continuous", rng.normal(27 + risk, 5).round(1)
    if number % 15 == 2:
        return "category", rng.choice(list("abcd"), size, p=[0.4, 0.3, 0.22, 0.08])
    share = np.exp(rng.uniform(np.log(0.03), np.log(0.7)))
    return "binary", (rng.random(size) < 1 / (1 + (1 - share) / share * np.exp(-risk))) * 1


def wave(size, areas, indicators, rng):
    """With hundreds of areas, they are the only grouping beside sex."""
    shares = rng.gamma(3, 1, areas) + 0.3
    shares /= shares.sum()
    people, sections = residents(size, shares, rng), []
    people = people.with_columns(weight=rng.lognormal(0, 0.35, size), id=np.arange(size))
    by, cells = [["sex"], ["area"]], ["sex", "area"]
    if areas < 100:
        by, cells = [*by, ["age"], ["sex", "age"], ["deprivation"]], [*cells, "age", "deprivation"]
    for number in range(indicators):
        kind, values = indicator(number, people, rng)
        skipped = np.flatnonzero(rng.random(size) < 0.02)
        people = people.with_columns(pl.Series(f"v{number}", values).scatter(skipped, None))
        sections.append({"variable": f"v{number}", "kind": kind, "by": by, "imputations": 5})
    population = residents(2_000_000, shares, rng).group_by(cells).len("count")
    design = {"weight": "weight", "id": "id", "response_rate": 0.6, "equal_probability": True}
    return {
        "name": "ordinary",
        "survey": {"file": people, **design},
        "population": {"file": population, "count": "count", "sparse": True},
        "cells": {"demographics": cells},
        "correct": sections,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"people": 5000, "areas": 14, "indicators": 30, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    settings = wave(given.people, given.areas, given.indicators, np.random.default_rng(given.seed))
    with TemporaryDirectory() as folder:
        version = fullsample.run(settings, store=Path(folder, "results"))
        wall, cpu = time.perf_counter(), time.process_time()
        made = fullsample.release(version, Path(folder, "out"))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        rows = pl.read_csv(made.checkers_copies[0] / "estimates.csv", infer_schema=False)
    withheld = rows["decision"].str.starts_with("withheld")
    secondary = (withheld & rows["reason"].str.starts_with("with other figures")).sum()
    passed = (~withheld).sum() + secondary
    spreads = (rows["decision"] == "released without its spread").sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{wall:.1f} s ({cpu:.1f} s of CPU), {peak} MB; {len(rows):,} estimates")
    print(f"{passed:,} pass the primary rules, and {secondary / passed:.1%} of those are withheld")
    print(f"{spreads / passed:.1%} leave without their standard errors")


if __name__ == "__main__":
    main()
