"""What raking did to the weights: how far it moved them, at what cost, and to what end."""

import numpy as np

from fullsample.core.domain import EVERYONE
from fullsample.core.errors import InputError
from fullsample.core.tables import Tables, merge
from fullsample.methods.correction.data import InvitedSample, NonParticipantProfiles
from fullsample.methods.correction.population_error import BenchmarkError
from fullsample.methods.correction.raking import RakedWeights
from fullsample.methods.correction.tables import BALANCE, WEIGHTS
from fullsample.stats.types import Floats
from fullsample.stats.weights import kish, two_largest


def weights_tables(sample: InvitedSample, raked: RakedWeights) -> Tables:
    """Nothing for a question that was put in some cells, whose weights are the whole wave's."""
    if raked.outside:
        return {}
    before, after = (
        w[sample.linked] / w[sample.linked].mean() for w in (sample.published, raked.weight)
    )
    adjustment, (low, high) = after / before, sample.bounds or (None, None)
    at_bounds = np.isclose(adjustment[:, None], sample.bounds or ()).any(axis=1)
    row = {
        "participants": len(before),
        "design_effect_before": len(before) / kish(before),
        "design_effect_after": len(after) / kish(after),
        "least": adjustment.min(),
        "low": np.quantile(adjustment, 0.05),
        "high": np.quantile(adjustment, 0.95),
        "greatest": adjustment.max(),
        "lower_bound": low,
        "upper_bound": high,
        "at_bounds": at_bounds.mean(),
    }
    return merge([WEIGHTS.from_rows([row], analysis=sample.name), _balance(sample, before, after)])


def _balance(sample: InvitedSample, before: Floats, after: Floats) -> Tables:
    """Each level's share of everybody, and each covariate's mean."""
    grid, profiles, cell = sample.grid, sample.non_participants, sample.cell[sample.linked]
    try:
        known = grid.known_totals
    except InputError:  # A table with thousands of areas is raked to, but not listed.
        return {}
    people, *shares = (known.x.T @ np.bincount(cell, w, len(grid)) for w in (None, before, after))
    names = (
        "margin",
        "domain",
        "participants",
        "population",
        "before",
        "after",
        "others",
        "dominance",
    )
    columns = known.margin, known.domains, people, known.people / grid.population.sum()
    others = known.people
    if isinstance(error := sample.population_error, BenchmarkError):
        theirs = profiles.cell[error.profile[error.weight > 0]]
        others = known.x.T @ np.bincount(theirs, minlength=len(grid))
    figures = *(each / len(cell) for each in shares), others, np.nan * others
    rows = list(zip(*columns, *figures, strict=True))
    if sample.volunteers and profiles.count is not None:
        for name, values in sample.covariates.items():
            mean = np.average(profiles.covariates[name], weights=profiles.count * profiles.weight)
            ours = (np.average(values[sample.linked], weights=w) for w in (before, after))
            rows.append((name, EVERYONE, len(cell), mean, *ours, *_behind(profiles, name)))
    each = (dict(zip(names, row, strict=True)) | {"participants": int(row[2])} for row in rows)
    return BALANCE.from_rows(each, analysis=sample.name)


def _behind(profiles: NonParticipantProfiles, covariate: str) -> tuple[int, float]:
    """Of the population's mean: the people who lack the commonest value, and the share of the
    total that the two largest make."""
    assert profiles.count is not None
    values, count = profiles.covariates[covariate], profiles.count
    commonest = np.bincount(np.unique(values, return_inverse=True)[1], count).max()
    size = np.abs(values) * profiles.weight
    each = np.repeat(size, np.minimum(count, 2))
    largest = two_largest(each, np.zeros(len(each), np.intp), 1).sum()
    return int(count.sum() - commonest), float(largest / (size @ count or 1))
