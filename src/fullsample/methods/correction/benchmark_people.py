"""A benchmark survey's cells are estimates from real people, whom a release must count."""

from functools import cache

import polars as pl

from fullsample.core.view import View
from fullsample.methods.correction.among import split_conditions
from fullsample.methods.correction.settings import Correct
from fullsample.readers.asked import asked

COLUMN = "[benchmark]"


def behind(estimates: pl.DataFrame, view: View) -> pl.Series:
    """By row, those whose weight it gives, or null. A total gives that of its group, and a cell
    variable's figure that of each of its levels there."""
    population, wave = view.tables.get("population"), view.wave
    if not (wave.has_benchmark() and wave.cells and population is not None):
        return pl.Series(COLUMN, dtype=pl.Float64).extend_constant(None, len(estimates))
    cells = wave.cells.columns
    questions = {each.variable: split_conditions(wave, each)[0] for each in wave.all(Correct)}

    @cache
    def counted(variable: str, domain: str) -> float:
        levels = view.glossary.domain(domain).levels
        inside = (population[c] == level for c, level in levels if c in cells)
        own = population.filter(asked(wave, questions[variable], population), *inside)
        if variable in cells:
            own = own.group_by(variable).agg(pl.sum("count")).bottom_k(1, by="count")
        return float(own["count"].sum())

    people = [
        counted(name, domain) if name in cells or view.glossary.statistic(name, of).total else None
        for name, of, domain in estimates.select("variable", "statistic", "domain").rows()
    ]
    return pl.Series(COLUMN, people, pl.Float64)
