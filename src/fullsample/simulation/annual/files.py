"""A survey year's files, as they would be delivered."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from fullsample.simulation.annual.codebook import BACKGROUND, NO_ANSWER, QUESTIONS, value_labels
from fullsample.simulation.annual.people import make_population
from fullsample.simulation.annual.survey import draw_survey
from fullsample.simulation.annual.true_values import count_tables, truth


def write_survey(survey: pl.DataFrame, path: Path) -> None:
    """SPSS, with the codes for no answer labelled but not declared missing, as archives send it."""
    labels: dict[str, Any] = value_labels(survey) | {"drinks": {1: "Yes", 2: "No"}}
    labels |= {name: NO_ANSWER | labels.get(name, {}) for name in QUESTIONS}
    pyreadstat.write_sav(
        survey.cast(pl.Float64),
        path,
        column_labels={**QUESTIONS, **BACKGROUND},
        variable_value_labels=labels,
    )


def write_year(
    folder: Path,
    *,
    seed: int = 1,
    year: int = 2024,
    invited: int = 9000,
    areas: int = 14,
    replicates: int = 80,
    interactions: bool = False,
) -> None:
    """Write `survey.sav`, `population.csv`, four margins and `truth.json`.

    About 55% of the `invited` take part. With `interactions`, taking part has terms that the
    margins lack.
    """
    population = make_population(seed, year, areas, max(1_000_000, 2 * invited), interactions)
    survey = draw_survey(population, invited, np.random.default_rng([seed, year, 1]), replicates)
    folder.mkdir(parents=True, exist_ok=True)
    write_survey(survey, folder / "survey.sav")
    for name, table in count_tables(population).items():
        table.write_csv(folder / f"{name}.csv")
    (folder / "truth.json").write_text(json.dumps(truth(population), indent=1), encoding="utf-8")
