"""What raking did to the weights: how far it moved them, at what cost, and to what end."""

import numpy as np

from fullsample.core.domain import EVERYONE
from fullsample.core.errors import InputError
from fullsample.core.tables import Tables, merge
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.raking import RakedWeights
from fullsample.methods.correction.tables import BALANCE, WEIGHTS
from fullsample.stats.types import Floats
from fullsample.stats.weights import kish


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
    names = "margin", "domain", "participants", "population", "before", "after"
    columns = known.margin, known.domains, people, known.people / grid.population.sum()
    rows = list(zip(*columns, *(each / len(cell) for each in shares), strict=True))
    if sample.volunteers and profiles.count is not None:
        for name, values in sample.covariates.items():
            theirs = np.average(profiles.covariates[name], weights=profiles.count * profiles.weight)
            ours = (np.average(values[sample.linked], weights=w) for w in (before, after))
            rows.append((name, EVERYONE, len(cell), theirs, *ours))
    each = (dict(zip(names, row, strict=True)) | {"participants": int(row[2])} for row in rows)
    return BALANCE.from_rows(each, analysis=sample.name)
