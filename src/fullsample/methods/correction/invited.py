"""The invited sample before any answer is read. Sections that are alike share one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.study import REPLICATE_ROW, Study, weights
from fullsample.methods.correction.cells import Grid, build_grid, cells_of, locate
from fullsample.methods.correction.data import CandidateLinks, InvitedSample, NonParticipantProfiles
from fullsample.methods.correction.response import analysis_weight, response_rate, shows_response
from fullsample.methods.correction.settings import Correct
from fullsample.readers.survey import SurveyData, sort_order
from fullsample.stats.factors import MISSING, dense_ranks
from fullsample.stats.types import Floats, Ints

SURVEY_ROW = "(survey row)"


@dataclass(frozen=True, repr=False)
class Invited:
    """The participants in the order of their design, cells and weights, with the non-participants.

    Rows that tie on all of those are the same in every array here. Each analysis puts such rows in
    the order of its own answers, so that no result rests on the file's order, or on which other
    variables the wave has.
    """

    study: Study
    sample: InvitedSample
    """With no variable."""
    survey_row: Ints
    """By row: where the participant is in `study.survey`."""
    tie: Ints
    """By row: a rising number, which rows that tie share."""

    @cached_property
    def _tied(self) -> Ints:
        return np.flatnonzero(np.bincount(self.tie)[self.tie] > 1)

    def ties_in_order_of(self, columns: Sequence[Floats | Ints | pl.Series]) -> Ints:
        """The order of the rows once those that tie are sorted by these columns."""
        order, tied = np.arange(len(self.tie)), self._tied
        if len(tied):
            order[tied] = tied[sort_order([pl.Series(each[tied]) for each in (self.tie, *columns)])]
        return order


def invited_to(study: Study, section: Correct, response: float | None = None) -> Invited:
    """A `response` rate takes the place of the wave's own."""
    settings, grid = study.wave.survey, build_grid(study, section)
    assert settings is not None
    rows = _with_other_possible_cells(study, grid)
    cell, linked = locate(rows, grid), np.arange(len(rows)) < len(study.survey)
    for outcome in grid.outcomes:
        linked &= rows[outcome].is_not_null().to_numpy()
    clusters = [REPLICATE_ROW] if settings.replicates else [settings.strata, settings.psu]
    named = [settings.weight, settings.design_weight, *section.covariates]
    named += [settings.id] if study.candidates is not None else []
    keys = [
        *(pl.Series(dense_ranks(rows[c])) for c in clusters if c),
        *map(pl.Series, (cell, linked)),
        *(rows[c] for c in named if c),
    ]
    survey = SurveyData.of(replace(study, survey=rows), keys, settings.weight)
    order = survey.source_row
    cell, linked, listed = cell[order], linked[order], order < len(study.survey)
    changes = [key.gather(order).rle_id().to_numpy() for key in keys]
    tie = np.cumsum(np.diff(np.sum(changes, axis=0, dtype=np.intp), prepend=0) > 0).astype(np.intp)

    links = None
    if study.candidates is not None:
        assert settings.id is not None
        by_id = dense_ranks(survey.rows[settings.id])
        survey = replace(survey, person=np.argsort(by_id[listed])[by_id])  # their listed row
        links = _candidate_links(study.candidates, survey, grid)
    weight = analysis_weight(study, section, survey, grid.demographic_groups.index[cell], listed)
    scale = weight[listed].mean()
    profiles = _profiles(study, grid, section, scale)
    if response is None and profiles.count is not None:
        response = float(listed.sum() / (listed.sum() + profiles.count.sum()))
    elif response is None:
        response = response_rate(study, section, survey, grid, cell, listed)
    if not 0 < response < 1:
        raise SettingsError("Everybody invited took part, so there is nobody to rebuild.")
    sample = InvitedSample(
        name="",
        seed=study.wave.seed,
        grid=grid,
        variables={},
        cell=cell,
        weight=weight / scale,
        published=survey.weight,
        design=survey.design,
        listed=listed,
        linked=linked,
        covariates=_covariates(survey.rows, section, "survey"),
        non_participants=profiles,
        response=response,
        response_shown=shows_response(survey) or section.method == "paper",
        links=links,
        design_df=survey.design.df(listed),
    )
    return Invited(study, sample, survey.rows[SURVEY_ROW].to_numpy().astype(np.intp), tie)


def _with_other_possible_cells(study: Study, grid: Grid) -> pl.DataFrame:
    """The survey, then a copy of a respondent's row for each other cell they may be in."""
    survey = study.survey.with_row_index(SURVEY_ROW)
    if study.candidates is None or not grid.outcomes:
        return survey
    assert study.wave.survey is not None and study.wave.survey.id is not None
    key, outcomes = study.wave.survey.id, list(grid.outcomes)
    others = study.candidates["outcomes"].struct.unnest().select(outcomes)
    others = others.with_columns(study.candidates["respondent"].alias(key)).unique()
    others = others.join(survey, on=[key, *outcomes], how="anti")
    others = others.join(survey.drop(outcomes), on=key).select(survey.columns)
    return pl.concat([survey, others.filter(cells_of(others, grid, grid.factors) != MISSING)])


def _candidate_links(candidates: pl.DataFrame, survey: SurveyData, grid: Grid) -> CandidateLinks:
    """Each candidate, with the respondent's row that has that candidate's outcomes."""
    assert survey.settings.id is not None
    outcomes, ids = list(grid.outcomes), survey.rows[survey.settings.id]
    rows = pl.DataFrame({"respondent": ids, "code": survey.person, "row": np.arange(len(ids))})
    on = ["respondent"]
    if outcomes:
        rows = rows.with_columns(outcomes=survey.rows.select(outcomes).to_struct())
        theirs = candidates["outcomes"].struct.unnest().select(outcomes).to_struct()
        candidates, on = candidates.with_columns(outcomes=theirs), [*on, "outcomes"]
    found = candidates.join(rows, on=on).sort("code", "person")
    return CandidateLinks(
        found["code"].to_numpy(),
        found["person"].cast(pl.Int64).fill_null(-1).to_numpy(),
        found["probability"].to_numpy(),
        found["row"].to_numpy(),
    )


def _profiles(study: Study, grid: Grid, section: Correct, scale: float) -> NonParticipantProfiles:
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
    covariates = _covariates(rows, section, "non-participants")
    table = np.column_stack([cell, weights(rows, register.weight) / scale, *covariates.values()])
    distinct, profile = np.unique(table, axis=0, return_inverse=True)
    return NonParticipantProfiles(
        cell=distinct[:, 0].astype(np.intp),
        weight=distinct[:, 1],
        covariates=dict(zip(covariates, distinct.T[2:], strict=True)),
        count=np.bincount(profile, count).astype(np.intp),
    )


def _covariates(rows: pl.DataFrame, section: Correct, source: str) -> dict[str, Floats]:
    if incomplete := [name for name in section.covariates if rows[name].has_nulls()]:
        raise InputError(
            f"The {source} file has gaps in {', '.join(incomplete)}. A covariate must be known for "
            "everybody: fill the gaps, or make it a cell variable with a level for unknown."
        )
    return {name: rows[name].to_numpy() for name in section.covariates}
