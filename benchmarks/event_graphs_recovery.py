"""How well each search finds the true stages of participation.

python -m benchmarks.event_graphs_recovery
"""

import numpy as np
import polars as pl

import fullsample
from tests.support.event_trees import simulate

SEARCHES = ("auto", "ahc", "refined", "parsimonious")
DESIGNS = [(7, 100, 100), (9, 100, 100), (15, 100, 100), (117, 100, 100), (117, 10, 100)]
DESIGNS += [(487, 100, 20), (2187, 100, 3)]
"""Situations, people on each path to the outcome, and trees."""


def stages_found(people: pl.DataFrame) -> list[int]:
    common = {"file": people, "variables": people.columns, "equivalent_sample_size": 4}
    wave = {"event_graph": [{**common, "name": search, "search": search} for search in SEARCHES]}
    stages = fullsample.analyse(wave, checks=False)["event_stages"].filter(variable="participated")
    return [len(stages.filter(name=search)) for search in SEARCHES]


if __name__ == "__main__":
    print("| Situations | People a path | Trees | True stages |", " | ".join(SEARCHES), "|")
    print("|---" * (4 + len(SEARCHES)) + "|")
    for situations, per_path, trees in DESIGNS:
        for truth in (1, 4):
            seeds = range(1000, 1000 + trees)
            found = [stages_found(simulate(situations, seed, truth, per_path)) for seed in seeds]
            means = " | ".join(f"{mean:.2f}" for mean in np.mean(found, axis=0))
            print(f"| {situations:,} | {per_path} | {trees} | {truth} | {means} |", flush=True)
