"""The population as a grid of cells, and the cell that each person is in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.errors import InputError, SettingsError
from fullsample.core.study import Study, weights
from fullsample.methods.correction.margins import (
    TRACE,
    KnownTotals,
    fitted_cells,
    margin_columns,
    published_totals,
)
from fullsample.methods.correction.settings import Correct
from fullsample.readers.answers import event_labels, known_label
from fullsample.stats.factors import MISSING, Factor, dense_ranks
from fullsample.stats.groupings import Grouping, group_by
from fullsample.stats.terms import Reference, model_matrix
from fullsample.stats.types import Flags, Floats, Ints

MOST_CELLS = 50_000
MOST_FITTED_CELLS = 100_000
"""Every further margin splits the cells, until nearly each participant has their own."""


@dataclass(frozen=True)
class Grid:
    """The cells that hold people, ordered by `within`, the outcomes, then `demographics`."""

    within: tuple[str, ...]
    demographics: tuple[str, ...]
    """Those that are not in `within`."""
    outcomes: tuple[str, ...]
    """The harm outcome comes first."""
    factors: Mapping[str, Factor]
    """Each cell's level of every cell variable, in the wave file's order."""
    population: Floats
    """The people in each cell."""
    sampled: bool
    """`population` is an estimate from the invited sample, there being no population file."""
    event_labels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The labels that mean that something happened, for each outcome of which that is known."""
    margins: KnownTotals | None = None
    """The published margins, where `population` was fitted to them."""
    fitted: bool = False
    """Whether it was, even if these are only some of the wave's cells."""

    def __len__(self) -> int:
        return len(self.population)

    def __getitem__(self, column: str) -> Factor:
        return self.factors[column]

    @property
    def harm(self) -> tuple[str, ...]:
        """The harm outcome, if there is any outcome."""
        return self.outcomes[:1]

    def grouping(self, columns: Sequence[str]) -> Grouping:
        return group_by([self[column] for column in columns], len(self))

    @cached_property
    def strata(self) -> Grouping:
        """The cells by `within`. Each of these imputation strata has models of its own."""
        return self.grouping(self.within)

    @cached_property
    def harm_groups(self) -> Grouping:
        """The cells by `within` and harm. Each group has its own donors and its own deltas."""
        return self.grouping(self.within + self.harm)

    @cached_property
    def demographic_groups(self) -> Grouping:
        """The cells by every demographic, which is all that is known of somebody with no link."""
        return self.grouping(self.within + self.demographics)

    @property
    def labels(self) -> pl.DataFrame:
        """A row for each cell."""
        return pl.DataFrame(
            [pl.Series(f.name, f.levels).gather(f.codes) for f in self.factors.values()]
        )

    @cached_property
    def known_totals(self) -> KnownTotals:
        """The published margins; or else, within `within`, each demographic and the outcomes."""
        if self.margins:
            return self.margins
        tables = []
        for columns in [*zip(self.demographics), *filter(None, [self.outcomes])] or [()]:
            levels = self.grouping(columns := self.within + columns)
            people = np.bincount(levels.index, self.population).astype(float)
            tables.append((" by ".join(columns), levels.index, levels.domains, people))
        return KnownTotals.of(tables)

    def needs_link(self, columns: Iterable[str]) -> bool:
        return not set(columns).isdisjoint(self.outcomes)

    def no_event(self, outcome: str) -> int:
        """The code of an outcome's reference level: that which means that nothing happened.

        Where that is not known, no figure may depend on it, and the commonest level serves.
        """
        if (events := self.event_labels.get(outcome)) is None:
            return self[outcome].commonest(self.population)
        return next((i for i, x in enumerate(self[outcome].levels) if x not in events), MISSING)

    def require_event(self, outcome: str, needed_by: str) -> None:
        if outcome not in self.event_labels:
            raise SettingsError(
                f"{needed_by} must know which label of '{outcome}' means that nothing happened. "
                f'Name it under [cells]: no_event = {{ "{outcome}" = "..." }}.'
            )

    def has_event(self, outcome: str) -> Flags:
        """The cells in which the outcome happened."""
        return np.asarray(self[outcome].codes != self.no_event(outcome))

    def events(self, outcome: str) -> Floats:
        """Cells by the levels of an outcome at which something happened."""
        return self[outcome].indicators(omit=self.no_event(outcome))

    def model_columns(self, columns: Iterable[str], reference: Reference) -> Floats:
        """Cells by regressors: an intercept, then the main effects of these cell variables."""
        terms = [(), *((column,) for column in columns)]
        return np.ascontiguousarray(model_matrix(self.factors, terms, len(self), reference).x)

    def domain(self, where: Mapping[str, str]) -> Domain:
        """The domain that a wave file means, with its labels as the data spell them."""
        return Domain.of({c: known_label(c, label, self[c].levels) for c, label in where.items()})

    def select(self, where: Mapping[str, str]) -> Flags:
        """The cells of that domain."""
        chosen = np.ones(len(self), bool)
        for column, label in self.domain(where).levels:
            chosen &= self[column].codes == self[column].levels.index(label)
        return chosen


def build_grid(study: Study, section: Correct, whole: tuple[Grid, Flags] | None = None) -> Grid:
    """For a part of the wave, `whole` gives everybody's grid and those of its cells that count."""
    wave = study.wave
    assert wave.cells is not None
    columns = [*wave.cells.columns, *margin_columns(study)]
    counted = bool(wave.population or study.margins)
    if whole and counted:
        labels, people = whole[0].labels.filter(whole[1]).to_dict(), whole[0].population[whole[1]]
    elif study.margins:
        labels, people = fitted_cells(study)
    elif wave.has_benchmark():
        labels, people = _benchmark(study, columns)
    elif wave.population:
        cells = study.cells
        _refuse_bad_cells(cells, columns, summed="no_duplicate_cell" in wave.checks.overrides)
        cells = cells.filter(cells["people"] > 0)
        labels = {column: cells[f"c{i}"] for i, column in enumerate(columns)}
        people = cells["people"].to_numpy()
    else:
        labels, people = _invited(study, columns)
    if study.margins and len(people) > MOST_FITTED_CELLS:
        raise InputError(
            f"The participants have over {MOST_FITTED_CELLS:,} combinations of the margins' "
            "variables. Merge bands, name a column under `sum_over`, or leave a [[margin]] out."
        )
    if not 0 < len(people) <= (MOST_FITTED_CELLS if study.margins else MOST_CELLS):
        raise InputError(f"The population must fill between 1 and {MOST_CELLS:,} cells.")
    factors = {column: Factor.of(labels[column].alias(column)) for column in columns}
    within = tuple(dict.fromkeys(section.within))
    others = tuple(c for c in columns if c not in within + wave.cells.outcomes)
    outcomes = tuple(sorted(wave.cells.outcomes, key=lambda c: c != section.harm))
    order = np.lexsort([factors[c].codes for c in (*others, *outcomes[::-1], *within[::-1])])
    factors = {column: factor[order] for column, factor in factors.items()}
    events = {name: event_labels(wave, name, factors[name].levels) for name in outcomes}
    known = {name: labels for name, labels in events.items() if labels is not None}
    grid = Grid(within, others, outcomes, factors, people[order], not counted, known)
    grid = replace(grid, fitted=bool(study.margins))
    if study.margins and (not whole or whole[1].all()):
        return replace(grid, margins=published_totals(study.margins, grid.labels))
    return grid


def require_events(grid: Grid, section: Correct) -> None:
    if "harmed" in section.sources:
        grid.require_event(grid.outcomes[0], "MNAR3 to MNAR5")
    if section.variable in grid.outcomes and section.kind == "binary" and not section.yes:
        grid.require_event(section.variable, "A binary outcome's [[correct]] section")


def require_grossed_benchmark(study: Study, section: Correct) -> None:
    """Published weights often have a mean of 1. A total would then be the benchmark's own."""
    source = study.wave.population
    if not (source and source.weight):
        return
    if section.totals or any(each.calibrate and each.calibrate.total for each in section.custom):
        weight = weights(study.population, source.weight)
        if weight[weight > 0].mean() < 2:
            raise InputError(
                f"'{section.variable}': a total needs the population's size, but the benchmark's "
                f"weights in '{source.weight}' average under 2. Under [population], name a weight "
                "that adds up to the population, or ask for no total."
            )


def _refuse_bad_cells(cells: pl.DataFrame, columns: Sequence[str], *, summed: bool) -> None:
    faults = {
        "a negative count. Correct the population file": cells["smallest_row"] < 0,
        "more than one row. Give each cell once": (cells["population_rows"] > 1) & (not summed),
        "participants but no population. Make the labels, ages and follow-up agree": (
            (cells["participants"] > 0) & (cells["people"] == 0)
        ),
    }
    if found := [f"{bad.sum()} cells have {fault}." for fault, bad in faults.items() if bad.any()]:
        raise InputError(*(f"Cells of {', '.join(columns)}: {fault}" for fault in found))


def _invited(study: Study, columns: Sequence[str]) -> tuple[dict[str, pl.Series], Floats]:
    """With a register of non-participants and no population, the invited sample stands for it."""
    survey, register = study.wave.survey, study.wave.non_participants
    assert survey is not None and register is not None
    others = study.non_participants
    both = pl.concat([study.survey.select(columns), others.select(columns)])
    weight = np.r_[
        weights(study.survey, survey.design_weight),
        weights(others, register.weight) * weights(others, register.count),
    ]
    known = both.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if not known.all():  # the unlinked are shared out among the cells of their demographics
        assert study.wave.cells is not None
        group = dense_ranks(both.select(study.wave.cells.demographics).to_struct())
        order = np.argsort(weight)  # so that the sums do not depend on the rows' order
        wanted, held = (
            np.bincount(group[order], w[order]) for w in (weight, weight * known.to_numpy())
        )
        weight = weight * (wanted / np.where(held > 0, held, 1))[group]
    return _summed(both.filter(known), weight[known])


def _benchmark(study: Study, columns: Sequence[str]) -> tuple[dict[str, pl.Series], Floats]:
    """A benchmark survey's weighted cells. It may miss one that holds participants."""
    assert study.wave.population is not None
    theirs, ours = (
        study.population.select(columns),
        study.survey.select(columns).drop_nulls().unique(),
    )
    weight = weights(study.population, study.wave.population.weight)
    weight = weight * weights(study.population, study.population_count)
    for column in columns:
        if not ours[column].is_in(theirs[column].filter(weight > 0).implode()).all():
            raise InputError(
                f"Some participants have a level of '{column}' that nobody in the benchmark has. "
                "Make the labels agree, or merge the rare levels."
            )
    return _summed(
        pl.concat([theirs, ours]), np.r_[weight, np.full(len(ours), TRACE * weight.mean())]
    )


def _summed(labels: pl.DataFrame, weight: Floats) -> tuple[dict[str, pl.Series], Floats]:
    cells = pl.DataFrame({"cell": labels.to_struct(), "weight": weight})
    cells = cells.group_by("cell").agg(pl.col("weight").sort()).sort("cell")
    people = np.array([each.sum() for each in cells["weight"]])
    return cells["cell"].filter(people > 0).struct.unnest().to_dict(), people[people > 0]


def cells_of(rows: pl.DataFrame, grid: Grid, columns: Iterable[str]) -> Ints:
    """For each row, the first cell that agrees with it on these columns, or `MISSING`."""
    key = cell_key = np.zeros(1, np.intp)
    for column in columns:
        levels = grid[column].levels
        key = key * (len(levels) + 1) + Factor.of(rows[column], levels).codes + 1
        cell_key = cell_key * (len(levels) + 1) + grid[column].codes + 1
    known, first = np.unique(cell_key, return_index=True)
    place = np.minimum(np.searchsorted(known, key), len(known) - 1)
    return np.where(known[place] == key, first[place], MISSING)


def locate(rows: pl.DataFrame, grid: Grid) -> Ints:
    """Each row's cell. Somebody with no link is filed under any cell of their demographics."""
    cell = cells_of(rows, grid, grid.factors)
    if (cell == MISSING).any():
        cell = np.where(
            cell == MISSING, cells_of(rows, grid, grid.within + grid.demographics), cell
        )
    if (cell == MISSING).any():
        raise InputError(
            f"Some participants' {', '.join(grid.within + grid.demographics)} occur nowhere in "
            "the population. Make the labels and ages agree."
        )
    return cell
