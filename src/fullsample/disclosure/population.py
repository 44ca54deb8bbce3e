"""The population table. Its margins appear in other tables, so its cells need protecting too."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.labels import fold
from fullsample.core.standard_tables import POPULATION
from fullsample.core.view import View
from fullsample.disclosure.aggregates import Aggregate, Quantity
from fullsample.disclosure.membership import as_domains
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.secondary import Basis, refused

MOST_CELLS = 1500
"""The work of protecting the table grows with the cube of its cells."""


def _cells(view: View) -> pl.DataFrame:
    assert view.wave.cells is not None
    return pl.DataFrame([view.tables["population"][column] for column in view.wave.cells.columns])


def _named(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Name each cell as a domain. A benchmark survey's counts are weights, so they stay inside."""
    if not view.wave.population or view.wave.population.weight or len(table) > MOST_CELLS:
        return table.clear()
    names = [Domain.of(row).name for row in _cells(view).iter_rows(named=True)]
    return table.with_columns(domain=pl.Series(names))


RELEASED_POPULATION = replace(POPULATION, prepare=_named)


def cell_aggregates(view: View, rows: Iterable[int]) -> list[Aggregate]:
    cells = _cells(view)
    levels = (zip(cells.columns, map(fold, cells.row(row)), strict=True) for row in rows)
    return [Aggregate(Quantity(), frozenset(each)) for each in levels]


def refused_cells(view: View, rows: list[int], known: list[Aggregate], policy: Policy) -> list[int]:
    """Those of the safe `rows` that would, with the `known` aggregates, give another cell away."""
    cells, counts = _cells(view), view.tables["population"]["count"].to_numpy()
    # To count a large cell as smaller than it is can only withhold more. Each cell also gets one
    # person who counts for nothing, so that an empty one is protected too.
    copies = counts.clip(0, 100 * policy.threshold).astype(int) + 1
    real = np.ones(copies.sum())
    real[copies.cumsum() - 1] = 0
    people = cells[np.arange(len(cells)).repeat(copies)].with_columns(pl.Series("[real]", real))
    rows = sorted(rows, key=lambda row: -counts[row])
    wanted = cell_aggregates(view, rows)
    out = refused(Basis(people, real="[real]"), policy, [*_margins(known, cells), *wanted])
    return [row for row, aggregate in zip(rows, wanted, strict=True) if aggregate in out]


def _margins(known: Iterable[Aggregate], cells: pl.DataFrame) -> Iterator[Aggregate]:
    """The sums over the population's cells that published aggregates may have given."""
    yield Aggregate(Quantity(), frozenset())
    for quantity, levels in known:
        if levels is not None and all(column in cells.columns for column, _ in levels):
            yield Aggregate(Quantity(), levels)
            if quantity.variable is not None and quantity.variable in cells.columns:
                yield from as_domains(Aggregate(quantity, levels), cells[quantity.variable])
