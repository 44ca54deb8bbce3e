"""Those who did not take part: a register's list of them, or the population beside volunteers."""

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.study import Study, weights
from fullsample.methods.correction.cells import Grid, cells_of
from fullsample.methods.correction.data import InvitedSample, NonParticipantProfiles
from fullsample.methods.correction.population_error import BenchmarkError, MarginError
from fullsample.methods.correction.settings import Correct
from fullsample.stats.design import Design
from fullsample.stats.factors import MISSING, dense_ranks
from fullsample.stats.types import Flags, Floats, Ints

FEWEST_VOLUNTEERS = 0.01
"""Volunteers are taken to be at least this share of the population, which bounds the number of
synthetic records."""
NEGLIGIBLE_SHARE = 1e-6
"""What they count for beside a population whose covariates are known, since it holds them too."""


def register_profiles(
    study: Study, grid: Grid, section: Correct, scale: float
) -> NonParticipantProfiles:
    """A register's non-participants, or with none, one profile for each cell."""
    register, rows = study.wave.non_participants, study.non_participants
    if register is None:
        return NonParticipantProfiles(np.arange(len(grid)), np.ones(len(grid)), {})
    count = weights(rows, register.count)
    if (count < 0).any() or (count != count.round()).any():
        raise InputError(f"Non-participants, '{register.count}': give whole numbers of people.")
    rows, count = rows.filter(count > 0), count[count > 0]
    cell = cells_of(rows, grid, grid.factors)
    if (cell == MISSING).any():
        raise InputError("Some non-participants are in cells of no population. Check the labels.")
    covariates = covariates_of(rows, section, "non-participants")
    return _alike(cell, weights(rows, register.weight) / scale, covariates, count)[0]


def volunteers_share(study: Study, grid: Grid, section: Correct, volunteers: int) -> float:
    """Their share of the population, which takes the place of a response rate. A benchmark's
    weights may be on any scale, so they say nothing of it."""
    if section.covariates:
        return NEGLIGIBLE_SHARE
    counted = not study.wave.has_benchmark()
    return float(np.clip(counted * volunteers / grid.population.sum(), FEWEST_VOLUNTEERS, 0.99))


def population_profiles(
    study: Study, grid: Grid, section: Correct, invited: float
) -> tuple[NonParticipantProfiles, Ints]:
    """The population's rows in these cells, with weights that add up to those `invited`; and each
    row's profile, or `MISSING`."""
    assert study.wave.population is not None
    rows, by_row = study.population, np.full(len(study.population), MISSING)
    cell = cells_of(rows, grid, grid.factors)
    count = weights(rows, study.population_count)
    weight = weights(rows, study.wave.population.weight)
    kept = (cell != MISSING) & (count * weight > 0)
    covariates = covariates_of(rows.filter(kept), section, "population")
    whole = np.maximum(count[kept].round(), 1)
    weight = weight[kept] * (count[kept] / whole) * (invited / grid.population.sum())
    profiles, by_row[kept] = _alike(cell[kept], weight, covariates, whole)
    return profiles, by_row


def _alike(
    cell: Ints, weight: Floats, covariates: dict[str, Floats], count: Floats
) -> tuple[NonParticipantProfiles, Ints]:
    table = pl.DataFrame({str(k): x for k, x in enumerate([cell, weight, *covariates.values()])})
    profile = dense_ranks(table.to_struct())
    first = np.empty(profile.max() + 1, np.intp)
    first[profile] = np.arange(len(profile))
    own = {name: values[first] for name, values in covariates.items()}
    people = np.bincount(profile, count).astype(np.intp)
    return NonParticipantProfiles(cell[first], weight[first], own, people), profile


def covariates_of(rows: pl.DataFrame, section: Correct, source: str) -> dict[str, Floats]:
    if incomplete := [name for name in section.covariates if rows[name].has_nulls()]:
        raise InputError(
            f"The {source} file has gaps in {', '.join(incomplete)}. A covariate must be known for "
            "everybody: fill the gaps, or make it a cell variable with a level for unknown."
        )
    return {name: rows[name].to_numpy() for name in section.covariates}


def population_error(
    study: Study,
    sample: InvitedSample,
    profile: Ints | None,
    part_of: tuple[InvitedSample, Flags] | None,
) -> MarginError | BenchmarkError | None:
    """`profile` is by row of the population, where the profiles are not the cells."""
    grid, source = sample.grid, study.wave.population
    if part_of and isinstance(whole := part_of[0].population_error, MarginError):
        cells = cells_of(grid.labels, part_of[0].grid, grid.factors)
        return whole.within(cells, sample.invited)
    if grid.margins:
        people = grid.population * sample.invited / grid.population.sum()
        weight, cells = sample.weight * sample.linked, np.arange(len(grid))
        return MarginError(sample.design, sample.cell, weight, people, grid.margins.x, cells)
    if source is None or source.weight is None:
        return None
    rows = study.population
    profile = cells_of(rows, grid, grid.factors) if profile is None else profile
    weight = weights(rows, source.weight) * weights(rows, study.population_count)
    weight = weight * (profile != MISSING) * (sample.invited / grid.population.sum())
    stratum, psu = (dense_ranks(rows[c]) if c else None for c in (source.strata, source.psu))
    order = np.lexsort([weight, profile, *(each for each in (psu, stratum) if each is not None)])
    stratum, psu = (None if each is None else each[order] for each in (stratum, psu))
    design = Design.of(len(rows), stratum, psu, source.lonely_psu)
    if source.lonely_psu is None and design.is_lonely.any():
        raise InputError(
            "The benchmark has a stratum of one cluster. Merge strata, or set lonely_psu = "
            '"certainty", "adjust" or "average" under [population].'
        )
    return BenchmarkError(design, weight[order], np.maximum(profile[order], 0))
