"""Which checks stop waves that are drawn from a known population."""

from dataclasses import replace
from typing import Any

import polars as pl

from fullsample import pipeline
from fullsample.checks.run import gather
from fullsample.expectations.suite import SUITE, validate
from fullsample.simulation import Universe
from fullsample.stats.streams import stream
from fullsample.wave import load_wave


def stops(
    universe: Universe, invited: int, waves: int, reverse: bool = False, register: bool = False
) -> list[set[str]]:
    """For each wave, the statistical checks that stop it, all judged in one batch."""
    values: dict[Any, list[float]] = {name: [] for name, each in SUITE.items() if each.stops}
    owner: dict[Any, list[int]] = {name: [] for name in values}
    for number in range(waves):
        sample = universe.draw(invited, stream(0, "checks", number))
        if reverse:
            turned = sample.participants.with_columns(deprivation=6 - pl.col("deprivation"))
            sample = replace(sample, participants=turned)
        wave = sample.wave(register, correct=[{"variable": "units", "kind": "amount"}])
        if register:
            del wave["population"]
        for name, evidence in gather(pipeline.prepare(load_wave(wave), checks=False)).items():
            if name in values:
                values[name] += evidence.values.tolist()
                owner[name] += [number] * len(evidence.values)
    found: list[set[str]] = [set() for _ in range(waves)]
    for name, broken in validate({name: each for name, each in values.items() if each}).items():
        for place in broken:
            found[owner[name][place]].add(name)
    return found
