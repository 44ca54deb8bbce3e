"""The raked weights and their replicates, row by row, for use in other programs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.study import Study
from fullsample.methods.correction.invited import Invited
from fullsample.methods.correction.prepare import Preparer
from fullsample.methods.correction.rakers import raker_of
from fullsample.methods.correction.raking import RakedWeights, raked_again
from fullsample.methods.correction.settings import Correct, imputed_together
from fullsample.stats.design import summing
from fullsample.stats.replicates import ReplicateDesign
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats


class CorrectedWeight(NamedTuple):
    """One weight. Under it, a weighted mean of any of its sections' variables is their `raked`."""

    sections: list[Correct]
    rows: pl.DataFrame
    """Those of the study's survey that have it."""
    weight: Floats
    """By row. It adds up to the population, and is zero for somebody with no link."""
    replicates: Floats
    """Rows by replicates: the survey's own or else a bootstrap's, each raked afresh."""


def corrected_weights(study: Study, bootstraps: int) -> Iterator[CorrectedWeight]:
    """One for all the sections that are alike in `weight`, `within` and their use of linkage, with
    the most widely used first. A design with no replicates gets so many of Rao and Wu's."""
    preparer, sharing = Preparer(study), dict[int, list[list[Correct]]]()
    for group in imputed_together(study.wave):
        whole = preparer.invited(group, everybody=not group[0].weight)
        sharing.setdefault(id(whole), []).append(group)
    for groups in sorted(sharing.values(), key=lambda each: (bool(each[0][0].weight), -len(each))):
        everybody = not groups[0][0].weight
        invited = preparer.invited(groups[0], everybody=everybody)
        raked = preparer.raked(groups[0], everybody=everybody)
        if not raked.enough:
            raise InputError(f"'{groups[0][0].variable}' has too few participants to rake.")
        sample = invited.sample
        order = np.flatnonzero(sample.listed)[np.argsort(invited.survey_row[sample.listed])]
        scale = sample.grid.population.sum() / sample.invited
        yield CorrectedWeight(
            [section for group in groups for section in group],
            invited.study.survey,
            raked.weight[order] * scale,
            _replicates(invited, raked, bootstraps)[order] * scale,
        )


def _replicates(invited: Invited, raked: RakedWeights, bootstraps: int) -> Floats:
    sample, weight = invited.sample, raked.weight
    raker = raker_of(sample)
    if isinstance(sample.design, ReplicateDesign):
        found = sample.design.factors * weight[:, None]
    else:
        rng = stream(sample.seed, "bootstrap")
        found = np.column_stack([sample.design.resample(rng) * weight for _ in range(bootstraps)])
    held = summing(raker.unit, len(raker.held)) @ np.column_stack([weight, found])
    found *= raked_again(raker, weight, held.T)[1:].T[raker.unit]
    return found
