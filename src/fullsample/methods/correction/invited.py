"""The invited sample before any answer is read. Sections that are alike share one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import SettingsError
from fullsample.core.study import REPLICATE_ROW, Study
from fullsample.methods.correction.cells import Grid, build_grid, cells_of, locate
from fullsample.methods.correction.data import CandidateLinks, InvitedSample
from fullsample.methods.correction.others import (
    covariates_of,
    population_error,
    population_profiles,
    register_profiles,
    volunteers_share,
)
from fullsample.methods.correction.response import (
    analysis_weight,
    rate_in_some_cells,
    response_rate,
    shows_response,
)
from fullsample.methods.correction.settings import Correct
from fullsample.readers.survey import SurveyData, sort_order
from fullsample.stats.factors import MISSING, dense_ranks
from fullsample.stats.types import Flags, Floats, Ints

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


def invited_to(
    study: Study, section: Correct, part_of: tuple[InvitedSample, Flags] | None = None
) -> Invited:
    """For a sub-sample, or a question put in some cells: `part_of` is everybody's sample, and those
    of its cells that count."""
    settings = study.wave.survey
    assert settings is not None
    grid = build_grid(study, section, part_of and (part_of[0].grid, part_of[1]))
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
    profiles, by_row = register_profiles(study, grid, section, scale), None
    if settings.volunteers:
        response = volunteers_share(study, grid, section, int(listed.sum()))
        if section.covariates:
            profiles, by_row = population_profiles(study, grid, section, listed.sum() / response)
    elif part_of and (profiles.inferred or section.weight):
        response = rate_in_some_cells(*part_of)
    elif profiles.count is not None:
        response = float(listed.sum() / (listed.sum() + profiles.count.sum()))
    else:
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
        covariates=covariates_of(survey.rows, section, "survey"),
        non_participants=profiles,
        response=response,
        response_shown=shows_response(survey) or settings.volunteers or section.method == "paper",
        links=links,
        design_df=survey.design.df(listed),
        volunteers=settings.volunteers,
        bounds=section.bounds,
    )
    sample = replace(sample, population_error=population_error(study, sample, by_row, part_of))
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
