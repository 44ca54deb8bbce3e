"""Made-up waves on disk, for the studies and tests of whole runs."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from fullsample.simulation.made_up import PAPER_INVITED, made_up

COMMAND = [sys.executable, "-m", "fullsample"]

_WAVE = """\
name = "{name}"
seed = {seed}

[survey]
file = "respondents.csv"
id = "id"
weight = "weight"
design_weight = "design_weight"
response_rate = {sample.response_rate}
consent_rate = {sample.consent_rate}

[population]
file = "population_cells.csv"
count = "count"

[cells]
demographics = ["sex", "age_group", "deprivation"]
outcomes = ["harm", "death"]

[[correct]]
variable = "units"
kind = "amount"
within = ["sex"]
by = [["sex"], ["sex", "deprivation"]]
calls = "calls"
imputations = {imputations}
scenarios = {scenarios}
"""
_universe = cache(made_up)


def write_wave(
    folder: Path,
    name: str = "health",
    seed: int = 1,
    invited: int = PAPER_INVITED,
    imputations: int = 70,
    scenarios: str = '"paper"',
) -> Path:
    """By default the paper's job: its size, its imputations and all its scenarios."""
    universe = _universe(200_000)
    sample = universe.draw(invited, np.random.default_rng(seed))
    folder.mkdir(parents=True, exist_ok=True)
    columns = ["id", *universe.demographics, *universe.outcomes, "weight", "design_weight"]
    columns += ["calls", "units"]
    sample.participants.select(columns).write_csv(folder / "respondents.csv")
    universe.cells.write_csv(folder / "population_cells.csv")
    text = _WAVE.format(
        name=name, seed=seed, sample=sample, imputations=imputations, scenarios=scenarios
    )
    (folder / "wave.toml").write_text(text)
    return folder / "wave.toml"
