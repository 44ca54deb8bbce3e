"""From a study's frames to a `Sample`: the participants in a fixed order, and who is absent."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.study import Study, codes, weights
from fullsample.methods.correction.answers import read_variable
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.links import links_of, possible_rows
from fullsample.methods.correction.population import build_grid, cells_of, locate
from fullsample.methods.correction.sample import Absent, Sample
from fullsample.methods.correction.settings import Correct
from fullsample.readers.kinds import as_needed
from fullsample.stats.types import Flags, Floats, Ints

MOST_RECORDS = 200_000_000
"""Invited people times imputations: each needs about ten bytes per variable."""


def assemble(study: Study, group: Sequence[Correct]) -> Sample:
    wave, first = study.wave, group[0]
    survey = wave.survey
    assert survey is not None
    for section in group:
        study = as_needed(study, section.needs(wave))
    grid = build_grid(study, first)
    rows, listed = possible_rows(study, grid)
    cell = locate(rows, grid)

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
        links = links_of(study.candidates, rows[survey.id], person, rows, grid)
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
        variables={c.variable: read_variable(c, rows, cell, listed, linked, grid) for c in ordered},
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


def _absent(study: Study, grid: Grid, section: Correct, scale: float) -> Absent:
    register, rows = study.wave.non_participants, study.non_participants
    if register is None:
        return Absent(np.arange(len(grid)), np.ones(len(grid)), {})
    count = weights(rows, register.count)
    if (count < 0).any() or (count != count.round()).any():
        raise InputError(f"Non-participants, '{register.count}': give whole numbers of people.")
    rows, count = rows.filter(count > 0), count[count > 0]
    cell = cells_of(rows, grid, list(grid.levels))
    if (cell < 0).any():
        raise InputError("Some non-participants are in cells of no population. Check the labels.")
    covariates = _covariates(rows, section, "non-participants")
    table = np.column_stack([cell, weights(rows, register.weight) / scale, *covariates.values()])
    kinds, kind = np.unique(table, axis=0, return_inverse=True)
    return Absent(
        cell=kinds[:, 0].astype(np.intp),
        weight=kinds[:, 1],
        covariates=dict(zip(covariates, kinds.T[2:], strict=True)),
        count=np.bincount(kind, count).astype(np.intp),
    )


def _covariates(rows: pl.DataFrame, section: Correct, source: str) -> dict[str, Floats]:
    if gaps := [name for name in section.covariates if rows[name].has_nulls()]:
        raise InputError(
            f"The {source} file has gaps in {', '.join(gaps)}. A covariate must be known for "
            "everybody: fill the gaps, or make it a cell variable with a level for unknown."
        )
    return {name: rows[name].to_numpy() for name in section.covariates}
