"""The completed data sets, person by person: for regressions, and for export to `restricted/`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from fullsample.core.tables import Tables
from fullsample.methods.correction.data import InvitedSample
from fullsample.methods.correction.estimate import Estimator
from fullsample.methods.correction.tables import COMPLETED, COMPLETED_FACTORS, RAKED_WEIGHTS
from fullsample.methods.correction.totals import Participants
from fullsample.stats.design import Design
from fullsample.stats.domain_variance import RowValues
from fullsample.stats.replicates import JoinedDesign, ReplicateDesign
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class CompletedData:
    """One imputation: the participants' rows, then the non-participants'."""

    cell: Ints
    weight: Floats
    variance_weight: Floats
    """See `Participants.variance_weight`."""
    values: Mapping[str, Floats]
    """Answers and covariates."""
    design: Design | JoinedDesign


def completed_sets(estimator: Estimator) -> Iterator[CompletedData]:
    people, records, sample = estimator.participants, estimator.non_participants, estimator.sample
    profiles = sample.non_participants
    profile, edges = np.empty(0, np.intp), np.zeros(2, np.intp)
    answers: dict[str, Floats] = dict.fromkeys(sample.variables, np.empty(0))
    if records:
        profile, edges = records.profile, np.r_[0, np.cumsum(records.draws.counts.sum(axis=1))]
        answers = {name: records.answers(name, estimator.scenarios[name]) for name in answers}

    def stacked(participants: RowValues, imputation: int, others: Floats) -> Floats:
        values = np.concatenate([participants.fixed, others])
        values[people.varying] = participants.varying[:, imputation]
        return values

    for m in range(len(edges) - 1):
        here = slice(edges[m], edges[m + 1])
        own = profile[here]
        values = {n: stacked(people.answers[n], m, answers[n][here]) for n in answers}
        for name, variable in sample.variables.items():
            if variable.filter:
                values[name] = np.where(values[variable.filter] == 1, values[name], np.nan)
        values |= {n: np.r_[v, profiles.covariates[n][own]] for n, v in sample.covariates.items()}
        yield CompletedData(
            np.concatenate([sample.cell, profiles.cell[own]]),
            stacked(people.weight, m, profiles.weight[own]),
            stacked(people.variance_weight, m, profiles.weight[own]),
            values,
            sample.design.with_extra_stratum(len(own)),
        )


def observed_set(sample: InvitedSample) -> CompletedData:
    """The participants alone, with NaN for their missing answers."""
    observed = Participants.observed(sample, sample.weight * sample.listed)
    return next(completed_sets(Estimator(observed)))


def completed_table(estimator: Estimator, scenario: str) -> Tables:
    """The long layout of mice's `as.mids` and Stata's `mi import flong`.

    `.imp` 0 holds the data as observed, with an empty row for each non-participant. Every
    imputation has the same `.id`s; where their number varies, rows of weight 0 make it up.
    """
    sample = estimator.sample
    sets = [_frame(sample, data) for data in (observed_set(sample), *completed_sets(estimator))]
    rows, size, ids = len(sample.cell), max(map(len, sets)), sample.ids or []
    design = sample.design.with_extra_stratum(size - rows)
    people: dict[str, object] = {
        ".id": np.arange(size) + 1,
        ".participant": np.arange(size) < rows,
        **(_cluster_columns(design) if isinstance(design, Design) else {}),
        ".respondent": pl.Series(ids, dtype=pl.String).extend_constant(None, size - len(ids)),
    }
    long = []
    for m, data in enumerate(sets):
        weightless = data.tail(1).with_columns(pl.lit(0.0).alias(".weight"))
        filler = data.clear(1) if m == 0 else weightless
        data = pl.concat([data, filler[[0] * (size - len(data))]])
        labels = {".analysis": sample.name, ".scenario": scenario, ".imp": m}
        long.append(pl.DataFrame(labels | people).hstack(data))
    tables = {COMPLETED.name: pl.concat(long)}
    if isinstance(sample.design, ReplicateDesign):
        factors = _factors(sample.design, size - rows, stream(sample.seed, "completed factors"))
        columns = {"analysis": sample.name, "scenario": scenario, "id": people[".id"]}
        tables[COMPLETED_FACTORS.name] = pl.DataFrame(columns | {"factors": factors})
    return tables


def _cluster_columns(design: Design) -> dict[str, object]:
    stratum = design.stratum[design.psu]
    columns: dict[str, object] = {".stratum": stratum + 1, ".psu": design.psu + 1}
    return columns | ({} if design.fraction is None else {".fpc": design.fraction[stratum]})


def _factors(design: ReplicateDesign, others: int, rng: np.random.Generator) -> pl.Series:
    """The participants' own, then the non-participants'. Those are 1 + s / sqrt(sum of scales),
    with signs s at random, which gives them the variance of a simple random sample."""
    signs = rng.permuted(np.resize([-1.0, 1.0], (others, len(design.scale))), axis=1)
    factors = np.vstack([design.factors, 1 + signs / np.sqrt(design.scale.sum())])
    return pl.Series(factors).arr.to_list()


def _frame(sample: InvitedSample, data: CompletedData) -> pl.DataFrame:
    """With categories as their labels, and no outcome for a participant with no link."""
    columns = {".weight": pl.Series(data.weight)}
    for name, values in data.values.items():
        columns[name] = pl.Series(values, nan_to_null=True)
        if name in sample.variables and sample.variables[name].settings.kind == "category":
            columns[name] = pl.Series(sample.variables[name].levels).gather(columns[name].cast(int))
    cells = {
        name: pl.Series(factor.levels).gather(factor.codes[data.cell])
        for name, factor in sample.grid.factors.items()
    }
    for outcome in sample.grid.outcomes:
        cells[outcome].scatter(np.flatnonzero(sample.unlinked), None)
    return pl.DataFrame(columns | cells)


def raked_table(sample: InvitedSample, weight: Floats, variable: str) -> Tables:
    """Weights that add up to the population. Somebody with no link has none."""
    rows = np.flatnonzero(weight > 0)
    return RAKED_WEIGHTS.from_columns(
        {
            "variable": [variable] * len(rows),
            "id": pl.Series(sample.ids).gather(rows),
            "weight": weight[rows] * sample.grid.population.sum() / (weight.sum() or 1),
        }
    )
