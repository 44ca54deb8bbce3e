"""Rank the tables that no margin gives by what each would add.

Calibrating to one more table moves an estimate, and narrows its interval, only as far as the answer
depends on that table's cells beyond what the margins' levels explain. So a table scores the share
of each answer's variance that it explains beyond them, less what chance would give it.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from fullsample import pipeline
from fullsample.core.errors import SettingsError
from fullsample.core.study import Study
from fullsample.readers.answers import read_answers
from fullsample.readers.margins.known import gives
from fullsample.readers.margins.levels import in_levels
from fullsample.stats.design import summing
from fullsample.stats.factors import Factor, renumber
from fullsample.stats.factors import combinations as crossed
from fullsample.stats.types import Floats, Ints
from fullsample.wave import Wave

_MOST_LEVELS = 1500
"""Of the margins that are allowed for. Past it, the largest are left out."""


def most_useful_tables(wave: Wave) -> list[tuple[str, ...]]:
    """The smallest sets of cell variables that no margin gives, the best first.

    It is empty unless the wave has margins alone, and they and the survey are there to be read.
    """
    if not (wave.margin and wave.cells and wave.survey) or wave.population:
        return []
    files = [each.file for each in (wave.survey, *wave.margin)]
    if any(isinstance(file, Path) and not file.exists() for file in files):
        return []
    study, columns = pipeline.uncounted_study(wave), wave.cells.columns
    exempt = [*wave.supplied().survey, *columns]
    tables = [in_levels(counts, study.survey, exempt) for counts in study.margin_counts]
    for size in range(min(2, len(columns)), len(columns) + 1):
        every = combinations(columns, size)
        if lacking := [v for v in every if all(gives(t, v, study.survey) != "yes" for t in tables)]:
            break
    else:
        raise SettingsError("A [[margin]] has every cell already, so there is nothing to ask for.")
    rows = study.survey.drop_nulls(columns)
    rows = rows.sort(pl.all())
    levels = sorted((renumber(table.level_of(rows) + 1)[1] for table in tables), key=np.max)
    sizes = np.cumsum([each.max() + 1 for each in levels])
    known = [np.zeros(len(rows), np.intp), *levels[: np.searchsorted(sizes, _MOST_LEVELS)]]
    answers = list(_answers(study, rows))

    def score(variables: tuple[str, ...]) -> float:
        cell = crossed([Factor.of(rows[each]).codes for each in variables], len(rows))[0]
        return sum(_unexplained(known, y) - _unexplained([*known, cell], y) for y in answers)

    return sorted(lacking, key=lambda each: -round(score(each), 9))


def _answers(study: Study, rows: pl.DataFrame) -> Iterator[Floats]:
    """Each question as columns of numbers: one, or for a category one for each answer."""
    for question in {each.column: each for each in study.wave.indicators()}.values():
        values = read_answers(rows[question.column], question).values[:, None]
        if question.kind == "category":
            values = np.where(np.isnan(values), np.nan, values == np.unique(values))
        yield values


def _unexplained(factors: Sequence[Ints], y: Floats) -> float:
    """One less the adjusted R-squared of a regression on these factors."""
    answered = ~np.isnan(y[:, 0])
    y = y[answered]
    if len(y) < 2 or not (spread := np.var(y, axis=0, ddof=1).sum()):
        return 1
    y = y - y.mean(axis=0)
    x = sparse.vstack([summing(each[answered], each.max() + 1) for each in factors])
    totals = x @ y
    fitted, _, rank, _ = np.linalg.lstsq((x @ x.T).toarray(), totals, rcond=1e-10)
    left = (y**2).sum() - (fitted * totals).sum()
    return float(left / (len(y) - rank) / spread) if len(y) > rank else 1
