"""From a study's frames to a `Sample`, refusing input on which the method is undefined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.correction.grid import Grid, known_label
from fullsample.correction.sample import Absent, Links, Sample, Variable
from fullsample.correction.settings import Correct
from fullsample.errors import InputError, SettingsError
from fullsample.labels import domain_name, in_order
from fullsample.stats.types import Flags, Floats, Ints
from fullsample.study import Study, codes, places, weights

MOST_CELLS = 50_000
MOST_LEVELS = 30
MOST_RECORDS = 200_000_000
"""Invited people times imputations: each needs about ten bytes per variable."""


def assemble(study: Study, group: Sequence[Correct]) -> Sample:
    wave, first = study.wave, group[0]
    survey = wave.survey
    assert survey is not None
    grid = _grid(study, first)
    rows, listed = _rows(study, grid)
    cell = _locate(rows, grid)

    # Ties are rows that no result can tell apart. Calls come late, so that naming them changes
    # nothing else.
    keys = [survey.strata, survey.psu, survey.weight, survey.design_weight, *first.covariates]
    keys += [*(c.variable for c in group), *(c.calls for c in group)]
    if study.candidates is not None or any(c.export for c in group):
        keys.append(survey.id)
    by = [pl.Series(cell), *(rows[key] for key in dict.fromkeys(keys) if key)]
    table = pl.DataFrame({str(i): key for i, key in enumerate(by)})
    order = table.select(pl.arg_sort_by(table.columns)).to_series().to_numpy()
    rows, cell, listed = rows[order], cell[order], listed[order]
    linked = listed.astype(bool)
    for outcome in grid.outcomes:
        linked &= rows[outcome].is_not_null().to_numpy()

    links = person = None
    if study.candidates is not None:
        assert survey.id is not None
        by_id = codes(rows[survey.id])
        person = np.argsort(by_id[listed])[by_id]  # the place of their listed row
        links = _links(study.candidates, rows[survey.id], person, rows, grid)
    demographic = grid.partition(grid.within + grid.demographics).group[cell]
    weight = _weight(study, first, rows, demographic, listed)
    scale = weight[listed].mean()
    absent = _absent(study, grid, first, scale)
    if absent.count is None:
        response = (survey.response_rate or 1) * study.consent_rate
    else:
        response = float(listed.sum() / (listed.sum() + absent.count.sum()))
    if not 0 < response < 1:
        raise SettingsError("Everybody invited took part, so there is nobody to rebuild.")
    if listed.sum() / response * first.imputations > MOST_RECORDS:
        raise SettingsError(
            f"'{first.variable}': invited people times imputations exceeds {MOST_RECORDS:,}. "
            "Check response_rate, or use fewer imputations."
        )
    # An association's outcome is imputed after its terms, so that its model can hold them.
    ordered = sorted(group, key=lambda section: bool(section.association))
    return Sample(
        name=first.group or first.variable,
        seed=wave.seed,
        grid=grid,
        variables={c.variable: _variable(c, rows, cell, listed, grid) for c in ordered},
        cell=cell,
        weight=weight / scale,
        published=weights(rows, survey.weight),
        design=study.design(rows, person),
        listed=listed,
        linked=linked,
        covariates=_covariates(rows, first, "survey"),
        absent=absent,
        response=response,
        links=links,
        ids=rows[survey.id].to_list() if survey.id and any(c.export for c in group) else None,
    )


def _weight(
    study: Study, section: Correct, rows: pl.DataFrame, group: Ints, listed: Flags
) -> Floats:
    """The published weight, with any calibration to the demographics taken out again.

    Calibrated weights hide which groups responded less, so shifts would land on too few people
    there and too many elsewhere. Only design weights can show that.
    """
    survey = study.wave.survey
    assert survey is not None
    published, design = weights(rows, survey.weight), weights(rows, survey.design_weight)
    if study.wave.non_participants:
        return design
    if not survey.design_weight or section.method == "paper":
        return published
    before, after = (np.bincount(group, weight * listed)[group] for weight in (design, published))
    return published * before / after if survey.weight else design


def _grid(study: Study, section: Correct) -> Grid:
    wave = study.wave
    assert wave.cells is not None
    columns = wave.cells.columns
    if wave.population:
        cells = study.cells
        summed = "no_duplicate_cell" in wave.checks.overrides
        _refuse_bad_cells(cells, columns, summed)
        cells = cells.filter(cells["people"] > 0)
        labels = {column: cells[f"c{i}"] for i, column in enumerate(columns)}
        people = cells["people"].to_numpy()
    else:
        labels, people = _invited(study, columns)
    if not 0 < len(people) <= MOST_CELLS:
        raise InputError(f"The population must fill between 1 and {MOST_CELLS:,} cells.")
    levels = {column: in_order(labels[column]) for column in columns}
    coded = {column: places(labels[column], levels[column]) for column in columns}
    within = tuple(dict.fromkeys(section.within))
    others = tuple(c for c in wave.cells.demographics if c not in within)
    outcomes = tuple(sorted(wave.cells.outcomes, key=lambda c: c != section.harm))
    order = np.lexsort([coded[c] for c in (*others, *outcomes[::-1], *within[::-1])])
    coded = {column: values[order] for column, values in coded.items()}
    return Grid(within, others, outcomes, levels, coded, people[order], not wave.population)


def _refuse_bad_cells(cells: pl.DataFrame, columns: Sequence[str], summed: bool) -> None:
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
    absent = study.non_participants
    both = pl.concat([study.survey.select(columns), absent.select(columns)])
    weight = np.r_[
        weights(study.survey, survey.design_weight),
        weights(absent, register.weight) * weights(absent, register.count),
    ]
    cells = pl.DataFrame({"cell": both.to_struct(), "weight": weight})
    cells = cells.filter(both.select(pl.all_horizontal(pl.all().is_not_null())).to_series())
    cells = cells.group_by("cell").agg(pl.col("weight").sort()).sort("cell")
    people = np.array([each.sum() for each in cells["weight"]])
    return cells["cell"].filter(people > 0).struct.unnest().to_dict(), people[people > 0]


def _find(coded: Mapping[str, Ints], grid: Grid) -> Ints:
    """The first cell that has these codes, or -1."""
    key = cell_key = np.zeros(1, np.intp)
    for column, values in coded.items():
        span = len(grid.levels[column]) + 1
        key, cell_key = key * span + values + 1, cell_key * span + grid.codes[column] + 1
    known, first = np.unique(cell_key, return_index=True)
    place = np.minimum(np.searchsorted(known, key), len(known) - 1)
    return np.where(known[place] == key, first[place], -1)


def _cells_of(rows: pl.DataFrame, grid: Grid, columns: Sequence[str]) -> Ints:
    return _find({column: places(rows[column], grid.levels[column]) for column in columns}, grid)


def _locate(rows: pl.DataFrame, grid: Grid) -> Ints:
    """Each row's cell. Somebody with no link is filed under any cell of their demographics."""
    cell = _cells_of(rows, grid, list(grid.levels))
    if (cell < 0).any():
        cell = np.where(cell < 0, _cells_of(rows, grid, grid.within + grid.demographics), cell)
    if (cell < 0).any():
        raise InputError(
            f"Some participants' {', '.join(grid.within + grid.demographics)} occur nowhere in "
            "the population. Make the labels and ages agree."
        )
    return cell


def _rows(study: Study, grid: Grid) -> tuple[pl.DataFrame, Flags]:
    """The survey, then a copy of a respondent's row for each other cell they may be in."""
    survey = study.survey
    if study.candidates is None or not grid.outcomes:
        return survey, np.ones(len(survey), bool)
    assert study.wave.survey is not None and study.wave.survey.id is not None
    key, outcomes = study.wave.survey.id, list(grid.outcomes)
    others = study.candidates["outcomes"].struct.unnest().select(outcomes)
    others = others.with_columns(study.candidates["respondent"].alias(key)).unique()
    others = others.join(survey, on=[key, *outcomes], how="anti")
    others = others.join(survey.drop(outcomes), on=key).select(survey.columns)
    others = others.filter(_cells_of(others, grid, list(grid.levels)) >= 0)
    rows = pl.concat([survey, others])
    return rows, np.arange(len(rows)) < len(survey)


def _links(
    candidates: pl.DataFrame, ids: pl.Series, person: Ints, rows: pl.DataFrame, grid: Grid
) -> Links:
    outcomes = list(grid.outcomes)
    homes = pl.DataFrame({"respondent": ids, "code": person, "row": np.arange(len(rows))})
    on = ["respondent"]
    if outcomes:
        homes = homes.with_columns(outcomes=rows.select(outcomes).to_struct())
        wanted = candidates["outcomes"].struct.unnest().select(outcomes).to_struct()
        candidates, on = candidates.with_columns(outcomes=wanted), [*on, "outcomes"]
    found = candidates.join(homes, on=on).sort("code", "person")
    return Links(
        found["code"].to_numpy(),
        found["person"].cast(pl.Int64).fill_null(-1).to_numpy(),
        found["probability"].to_numpy(),
        found["row"].to_numpy(),
    )


def _absent(study: Study, grid: Grid, section: Correct, scale: float) -> Absent:
    register, rows = study.wave.non_participants, study.non_participants
    if register is None:
        return Absent(np.arange(len(grid)), np.ones(len(grid)), {})
    count = weights(rows, register.count)
    if (count < 0).any() or (count != count.round()).any():
        raise InputError(f"Non-participants, '{register.count}': give whole numbers of people.")
    rows, count = rows.filter(count > 0), count[count > 0]
    cell = _cells_of(rows, grid, list(grid.levels))
    if (cell < 0).any():
        raise InputError("Some non-participants are in cells of no population. Check the labels.")
    covariates = _covariates(rows, section, "non-participants")
    table = np.column_stack([cell, weights(rows, register.weight) / scale, *covariates.values()])
    kinds, kind = np.unique(table, axis=0, return_inverse=True)
    absent = Absent(
        kinds[:, 0].astype(np.intp), kinds[:, 1], dict(zip(covariates, kinds.T[2:], strict=True))
    )
    return replace(absent, count=np.bincount(kind, count).astype(np.intp))


def _covariates(rows: pl.DataFrame, section: Correct, source: str) -> dict[str, Floats]:
    if gaps := [name for name in section.covariates if rows[name].has_nulls()]:
        raise InputError(
            f"The {source} file has gaps in {', '.join(gaps)}. A covariate must be known for "
            "everybody: fill the gaps, or make it a cell variable with a level for unknown."
        )
    return {name: rows[name].to_numpy() for name in section.covariates}


def _variable(
    section: Correct, rows: pl.DataFrame, cell: Ints, listed: Flags, grid: Grid
) -> Variable:
    name, column = section.variable, rows[section.variable]
    levels, by_cell = ["0", "1"] if section.kind == "binary" else [], None
    if column.dtype != pl.String:
        values = column.to_numpy().astype(float)
    else:
        labels = grid.levels.get(name) or in_order(column.drop_nulls().unique())
        meaning = np.arange(len(labels), dtype=float)
        if section.kind == "category":
            levels = labels
        elif section.yes:
            meaning = np.isin(labels, [known_label(name, y, labels) for y in section.yes]) * 1.0
        elif name in grid.outcomes:
            meaning = (meaning != grid.no_event(name)) * 1.0
        else:
            raise SettingsError(f"'{name}': name the labels that count, with yes = [...].")
        values = np.append(meaning, np.nan)[places(column, labels)]
        by_cell = meaning[grid.codes[name]] if name in grid.codes else None
    if section.kind == "category" and not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(f"Survey column '{name}': a category needs 2 to {MOST_LEVELS} levels.")

    strata = grid.partition(grid.within)
    answered = np.bincount(strata.group[cell], listed & ~np.isnan(values), len(strata.labels))
    if empty := [domain_name(strata.labels[i]) for i in np.flatnonzero(answered < 2)]:
        raise InputError(
            f"Survey column '{name}': too few answers to impute from in: {'; '.join(empty[:10])}. "
            "Check the column, or name fewer variables in `within`."
        )
    late = None
    if section.calls:
        calls = rows[section.calls]
        late = (calls > (calls.filter(listed).median() or 0)).cast(pl.Float64).to_numpy()
    return Variable(section, values, levels, late, by_cell)
