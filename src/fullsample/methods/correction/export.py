"""Tables with one row per person, for `restricted/`."""

import numpy as np
import polars as pl

from fullsample.core.tables import Tables
from fullsample.methods.correction.completed import Completed, completed
from fullsample.methods.correction.estimator import Estimator
from fullsample.methods.correction.participants import observed
from fullsample.methods.correction.sample import Sample


def completed_table(estimator: Estimator, scenario: str) -> Tables:
    """The long layout of mice's `as.mids` and Stata's `mi import flong`.

    `.imp` 0 holds the data as observed, with an empty row for each non-participant. Every
    imputation has the same `.id`s; where their number varies, rows of weight 0 make it up.
    """
    sample = estimator.people.sample
    given = next(completed(Estimator(observed(sample, sample.weight * sample.listed))))
    sets = [_frame(sample, data) for data in (given, *completed(estimator))]
    rows, design = len(sample.cell), sample.design
    extra = np.arange(max(map(len, sets)) - rows)
    people = {
        ".id": np.arange(rows + len(extra)) + 1,
        ".participant": np.arange(rows + len(extra)) < rows,
        ".stratum": np.r_[design.stratum[design.psu], 0 * extra + len(design.size)] + 1,
        ".psu": np.r_[design.psu, extra + len(design.stratum)] + 1,
        ".respondent": pl.Series(sample.ids or [], dtype=pl.String).extend_constant(
            None, len(extra) + rows - len(sample.ids or [])
        ),
    }
    long = []
    for m, data in enumerate(sets):
        filler = (
            data.clear(1) if m == 0 else data.tail(1).with_columns(pl.lit(0.0).alias(".weight"))
        )
        data = pl.concat([data, filler[[0] * (len(extra) + rows - len(data))]])
        labels = {".analysis": sample.name, ".scenario": scenario, ".imp": m}
        long.append(pl.DataFrame(labels | people).hstack(data))
    return {"completed": pl.concat(long)}


def _frame(sample: Sample, data: Completed) -> pl.DataFrame:
    grid = sample.grid
    columns = {".weight": pl.Series(data.weight)}
    for name, values in data.values.items():
        columns[name] = pl.Series(values, nan_to_null=True)
        if name in sample.variables and sample.variables[name].settings.kind == "category":
            columns[name] = pl.Series(sample.variables[name].levels).gather(columns[name].cast(int))
    cells = {
        name: pl.Series(grid.levels[name]).gather(grid.codes[name][data.cell])
        for name in grid.levels
    }
    for outcome in grid.outcomes:
        cells[outcome].scatter(np.flatnonzero(sample.unlinked), None)
    return pl.DataFrame(columns | cells)


def raked_table(estimator: Estimator, variable: str) -> Tables:
    """Weights that add up to the population. Somebody with no answer or no link has none."""
    sample, weight = estimator.people.sample, estimator.people.weight.fixed
    table = {
        "variable": variable,
        "id": sample.ids,
        "weight": weight * sample.grid.population.sum() / (weight.sum() or 1),
    }
    return {"raked_weights": pl.DataFrame(table).filter(weight > 0)}
