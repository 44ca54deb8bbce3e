"""The completed data sets, person by person, for regressions and for export."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from fullsample.methods.correction.estimator import Estimator
from fullsample.stats.design import Design
from fullsample.stats.domain_variance import Rows
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class Completed:
    """The participants' rows, then the absentees."""

    cell: Ints
    weight: Floats
    root_weight: Floats
    values: Mapping[str, Floats]
    """Answers and covariates."""
    design: Design


def completed(estimator: Estimator) -> Iterator[Completed]:
    people, absentees, sample = estimator.people, estimator.absentees, estimator.people.sample
    kinds, design = sample.absent, sample.design
    kind, edges = np.empty(0, np.intp), np.zeros(2, np.intp)
    answers: dict[str, Floats] = dict.fromkeys(sample.variables, np.empty(0))
    if absentees:
        kind, edges = absentees.kind, np.r_[0, np.cumsum(absentees.draws.counts.sum(axis=1))]
        answers = {name: absentees.answers(name, estimator.scenarios[name]) for name in answers}

    def whole(rows: Rows, imputation: int, absent: Floats) -> Floats:
        values = np.concatenate([rows.fixed, absent])
        values[people.varying] = rows.varying[:, imputation]
        return values

    for m in range(len(edges) - 1):
        records = slice(edges[m], edges[m + 1])
        own, count = kind[records], edges[m + 1] - edges[m]
        values = {n: whole(people.answers[n], m, answers[n][records]) for n in answers}
        values |= {n: np.r_[v, kinds.covariates[n][own]] for n, v in sample.covariates.items()}
        yield Completed(
            np.concatenate([sample.cell, kinds.cell[own]]),
            whole(people.weight, m, kinds.weight[own]),
            whole(people.root_weight, m, kinds.weight[own]),
            values,
            Design(
                np.concatenate([design.psu, len(design.stratum) + np.arange(count)]),
                np.concatenate([design.stratum, np.full(count, len(design.size))]),
                design.lonely,
            ),
        )
