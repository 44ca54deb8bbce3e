"""The population's table by itself: its cells for the expectations, and words for their faults."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod

import numpy as np
import polars as pl

from fullsample.checks.evidence import FEW, Explain, some_of
from fullsample.core.check_settings import CheckName, Checks, ControlTotal
from fullsample.core.domain import Domain
from fullsample.core.errors import SettingsError
from fullsample.core.labels import find, in_order
from fullsample.core.settings import nearest
from fullsample.expectations.suite import ControlRange, PopulationCells
from fullsample.stats.factors import Factor

_POPULATION = "The population"
_ROUNDING = 5e-13
"""Added to a tolerance, so that a population exactly at its limit passes."""


@dataclass(frozen=True, repr=False)
class PopulationTable:
    cells: pl.DataFrame
    """See `fullsample.readers.cells.count_cells`."""
    columns: tuple[str, ...]
    checks: Checks
    counted_by_user: bool
    """A table that we count from people cannot lack, repeat or subtract a cell."""
    name: str = _POPULATION
    sparse: bool = False
    """Whether it may leave out cells that count nobody."""

    def for_expectations(self) -> PopulationCells:
        """The cells as codes and counts, with what is expected of them."""
        copies = np.minimum(self._listed["population_rows"].to_numpy(), 2)
        cell = np.repeat(np.arange(len(copies)), copies)
        return PopulationCells(
            codes={factor.name: factor.codes[cell].tolist() for factor in self._factors.values()},
            cell=cell.tolist(),
            people=(self._listed["people"].to_numpy() / copies)[cell].tolist(),
            smallest_count=self._listed["smallest_row"].gather(cell).to_list(),
            combinations=self._combinations if self.counted_by_user else None,
            controls=[self._range(control) for control in self.checks.control_totals],
        )

    def explanations(self) -> dict[CheckName, Explain]:
        """For each check of the table, how to say what broke it."""
        return {
            "complete_grid": lambda broken: self._gaps(),
            "no_duplicate_cell": lambda broken: self._faulty(broken, "more than one row"),
            "no_negative_cell": lambda broken: self._faulty(broken, "a negative count"),
            "control_totals": lambda broken: " ".join(
                self._missed(self.checks.control_totals[place]) for place in broken
            ),
        }

    @property
    def _table(self) -> str:
        """Its name within a sentence."""
        return self.name.lower() if self.name == _POPULATION else self.name

    @cached_property
    def _listed(self) -> pl.DataFrame:
        return self.cells.filter(pl.col("population_rows") > 0)

    @cached_property
    def _factors(self) -> dict[str, Factor]:
        """By column of [cells], the listed cells' labels. Each factor is named as in `cells`."""
        return {name: Factor.of(self._listed[f"c{i}"]) for i, name in enumerate(self.columns)}

    @cached_property
    def _labels(self) -> pl.DataFrame:
        return self._listed.select(factor.name for factor in self._factors.values())

    @property
    def _combinations(self) -> int:
        if self.sparse:
            return len(self._listed)
        return prod(len(factor.levels) for factor in self._factors.values())

    def _name(self, labels: tuple[str, ...]) -> str:
        return Domain(tuple(zip(self.columns, labels, strict=True))).phrase

    def _gaps(self) -> str:
        present = set(self._labels.iter_rows())
        every = product(*(factor.levels for factor in self._factors.values()))
        names = some_of(self._name(cell) for cell in every if cell not in present)
        lacking = self._combinations - len(present)
        return f"{self.name} has no row for {_cells(lacking)}: {names}."

    def _faulty(self, cells: list[int], fault: str) -> str:
        names = some_of(self._name(self._labels.row(cell)) for cell in cells)
        return f"{self.name} has {fault} for {_cells(len(cells))}: {names}."

    def _range(self, control: ControlTotal) -> ControlRange:
        where = []
        for column, label in self._domain(control).levels:
            factor = self._factors[column]
            only_in_survey = label not in factor.levels  # Then no row has its code.
            where.append((factor.name, -1 if only_in_survey else factor.levels.index(label)))
        margin = control.total * (self._tolerance(control) + _ROUNDING)
        return ControlRange(tuple(where), control.total - margin, control.total + margin)

    def _missed(self, control: ControlTotal) -> str:
        levels = self._domain(control).levels
        inside = (pl.col(self._factors[column].name) == label for column, label in levels)
        people = float(self.cells.filter(pl.lit(True), *inside)["people"].sum())
        held = "far fewer" if people < FEW else f"{people:,.0f} ({people / control.total - 1:+.2%})"
        return (
            f"For {Domain.of(control.where).phrase} the control total is {control.total:,.0f} and "
            f"{self._table} holds {held}; the tolerance is {100 * self._tolerance(control):g}%."
        )

    def _tolerance(self, control: ControlTotal) -> float:
        return self.checks.tolerance if control.tolerance is None else control.tolerance

    def _domain(self, control: ControlTotal) -> Domain:
        """Whom a control total counts, with its labels as the data spell them."""
        levels = {}
        for column, wanted in control.where.items():
            if column not in self.columns:
                hint = nearest(column, self.columns)
                raise SettingsError(f"checks.control_totals: '{column}' is not in [cells]. {hint}")
            labels = self.cells[self._factors[column].name]
            if (label := find(wanted, labels.unique())) is None:
                hint = nearest(wanted, in_order(labels.filter(self.cells["people"] >= FEW)))
                raise SettingsError(f"checks.control_totals: '{column}' has no '{wanted}'. {hint}")
            levels[column] = label
        return Domain.of(levels)


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count != 1)}"
