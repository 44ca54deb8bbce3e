"""The invited sample as arrays, in an order that the files' own order cannot change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.study import Study, weights
from fullsample.methods.correction.among import (
    in_asked_cells,
    refuse_groups_without_answers,
    split_conditions,
    with_filters,
)
from fullsample.methods.correction.cells import Grid, build_grid, cells_of, locate
from fullsample.methods.correction.settings import Correct
from fullsample.readers.answers import Answers, read_answers
from fullsample.readers.asked import asked
from fullsample.readers.kinds import as_needed
from fullsample.readers.survey import SurveyData
from fullsample.stats.design import Design, summing
from fullsample.stats.factors import MISSING, dense_ranks
from fullsample.stats.groupings import Grouping
from fullsample.stats.linearised import PatternTotals
from fullsample.stats.types import Flags, Floats, Ints

MOST_RECORDS = 200_000_000
"""Invited people times imputations: each needs about ten bytes per variable."""
MOST_RESPONSE = 0.99
"""Weighting raises a response rate no further than this."""
FEWEST_LATE = 0.1
"""The share of respondents who should count as late."""


@dataclass(frozen=True)
class CorrectedVariable:
    """One [[correct]] section, and the participants' answers to its question."""

    settings: Correct
    values: Floats
    """By row, NaN if not answered. A category is its level's place in `levels`."""
    levels: tuple[str, ...]
    late: Floats | None
    """By row: 1 for a late respondent, 0 for an early one, NaN if unknown."""
    by_cell: Floats | None = None
    """The values, where the variable is itself a cell variable and so needs no imputing."""
    filter: str | None = None
    """The binary variable that is 1 for those who are asked this one. See `among`."""
    not_asked: Flags | np.bool_ = np.False_
    """By row: those for whom that variable is 0."""
    asked: Flags | np.bool_ = np.True_
    reported: bool = True
    """False for a filter that is imputed only for another variable's sake."""

    @property
    def condition(self) -> tuple[tuple[str, int], ...]:
        """The `Condition` of all its estimands."""
        return ((self.filter, 1),) if self.filter else ()

    @cached_property
    def standing(self) -> Floats:
        """By row, a factor for weighting: 1 for an answer, and 0 for a gap. Those not asked get the
        rate at which the rest answered, so that gaps do not shrink the share who were asked."""
        rate = self.answered.sum() / max((self.asked | self.answered).sum(), 1)
        return np.where(self.not_asked, rate, self.answered)

    @property
    def name(self) -> str:
        return self.settings.variable

    @cached_property
    def answered(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def range(self) -> tuple[float, float]:
        """The least and the greatest answer."""
        return float(np.nanmin(self.values)), float(np.nanmax(self.values))

    @property
    def components(self) -> int:
        """How many numbers make a delta: one, or for a category one a level after the first."""
        return max(len(self.levels) - 1, 1)


@dataclass(frozen=True)
class NonParticipantProfiles:
    """Non-participants who are alike share a profile: a cell, or a distinct row of a register."""

    cell: Ints
    weight: Floats
    covariates: Mapping[str, Floats]
    count: Ints | None = None
    """The people with each profile in a register. None where their numbers are inferred."""

    @property
    def inferred(self) -> bool:
        return self.count is None

    @property
    def typical_weight(self) -> float:
        """sum(w^2) / sum(w): the weight of the person who holds the average unit of weight."""
        count = 1 if self.count is None else self.count
        return float((count * self.weight**2).sum() / (count * self.weight).sum())


@dataclass(frozen=True)
class CandidateLinks:
    """One entry for each person that a respondent may be. See `stats.link_draws`."""

    respondent: Ints
    person: Ints
    probability: Floats
    row: Ints
    """The respondent's row that is analysed if this link is drawn."""


@dataclass(frozen=True, repr=False)
class InvitedSample:
    """What one analysis starts from. A row is a participant in one cell, and rows go by cell.

    A respondent whose link is in doubt has a row for each cell they may be in, and an imputation
    uses at most one of them.
    """

    name: str
    seed: int
    grid: Grid
    variables: Mapping[str, CorrectedVariable]
    """In the order in which they are imputed."""
    cell: Ints
    weight: Floats
    """For imputing and for the completed data: mean 1 over the respondents."""
    published: Floats
    """The survey's own weight."""
    design: Design
    listed: Flags
    """The rows that the survey file lists: one for each respondent."""
    linked: Flags
    """The listed rows whose outcomes are known."""
    covariates: Mapping[str, Floats]
    non_participants: NonParticipantProfiles
    response: float
    """L, the design-weighted share of those invited who responded and consented."""
    response_shown: bool
    """The weights show which groups responded less, as a shifted figure for a group needs."""
    links: CandidateLinks | None
    ids: list[str] | None
    """Kept only for an export."""

    @property
    def settings(self) -> Correct:
        """For the keys that a group has in common."""
        return next(iter(self.reported.values())).settings

    @property
    def reported(self) -> dict[str, CorrectedVariable]:
        return {name: each for name, each in self.variables.items() if each.reported}

    @property
    def unlinked(self) -> Flags:
        """Rows whose cell has the right demographics and arbitrary outcomes."""
        return self.listed & ~self.linked

    @property
    def invited(self) -> int:
        return round(int(self.listed.sum()) / self.response)

    @cached_property
    def link_chance(self) -> Floats:
        """By row, the chance that an imputation analyses it."""
        if self.links is None:
            return self.linked * 1.0
        return np.minimum(np.bincount(self.links.row, self.links.probability, len(self.cell)), 1.0)

    @cached_property
    def presence(self) -> Floats:
        """By row, the share of its weight that it has on average in the completed data."""
        if self.non_participants.inferred:
            return self.link_chance
        return np.asarray(self.standing_in_for_the_unlinked(self.link_chance[None])[0])

    @cached_property
    def weight_totals(self) -> PatternTotals:
        """For the variance of a weighted count of participants, by cell."""
        return PatternTotals(self.design, self.cell, len(self.grid), self.weight * self.presence)

    @cached_property
    def design_df(self) -> int:
        return self.design.df(self.listed)

    def standing_in_for_the_unlinked(self, present: Floats) -> Floats:
        """Imputations by rows: `present`, scaled so that the linked also carry the weight of the
        unlinked of their demographics, whom a register of non-participants does not hold."""
        groups = self.grid.demographic_groups
        group = groups.index[self.cell]
        by_group = summing(group, len(groups), self.weight)
        wanted, held = by_group @ self.listed, (by_group @ present.T).T
        return np.asarray(present * (wanted / np.where(held > 0, held, 1))[:, group])

    def by_cell(self, values: Floats | Flags) -> Floats:
        """The rows' values, summed in each cell."""
        return np.bincount(self.cell, values, len(self.grid)).astype(float)


def invited_sample(study: Study, group: Sequence[Correct]) -> InvitedSample:
    """The data for sections that are imputed together."""
    first = group[0]
    for section in group:
        study = as_needed(study, section)
    whole, study = study, in_asked_cells(study, group)
    some_cells = study is not whole
    study, filters = with_filters(study, group)
    grid = build_grid(study, first)
    sections = [*(each for each in filters.values() if each not in group), *group]
    survey, cell = _sorted_survey(study, grid, sections)
    listed = survey.source_row < len(study.survey)
    linked = listed & survey.complete(grid.outcomes)
    links, id_column = None, survey.settings.id
    if study.candidates is not None:
        assert id_column is not None
        by_id = dense_ranks(survey.rows[id_column])
        survey = replace(survey, person=np.argsort(by_id[listed])[by_id])  # their listed row
        links = _candidate_links(study.candidates, survey, grid)

    weight = _analysis_weight(study, first, survey, grid.demographic_groups.index[cell], listed)
    scale = weight[listed].mean()
    profiles = _profiles(study, grid, first, scale)
    if profiles.count is None:
        response = _response(study, first, survey, grid, cell, listed)
        if some_cells:
            response = _response_in_some_cells(whole, first, study)
    else:
        response = float(listed.sum() / (listed.sum() + profiles.count.sum()))
    if not 0 < response < 1:
        raise SettingsError("Everybody invited took part, so there is nobody to rebuild.")
    if listed.sum() / response * first.imputations > MOST_RECORDS:
        raise SettingsError(
            f"'{first.variable}': invited people times imputations exceeds {MOST_RECORDS:,}. "
            "Check response_rate, or use fewer imputations."
        )

    variables: dict[str, CorrectedVariable] = {}
    # A filter is imputed before its question, and an association's outcome after its terms.
    for section in sorted(sections, key=lambda s: (s not in filters.values(), bool(s.association))):
        variable = replace(_variable(section, survey, listed, grid), reported=section in group)
        if own := filters.get(section.variable):
            side = variables[own.variable].values
            variable = replace(variable, filter=own.variable, asked=side == 1, not_asked=side == 0)
        variables[section.variable] = variable
        if variable.reported:
            refuse_groups_without_answers(study, section)
        _refuse_empty_strata(variable.name, grid.strata, cell[linked & variable.answered])
    exported = any(section.export for section in group)
    return InvitedSample(
        name=first.group or first.variable,
        seed=study.wave.seed,
        grid=grid,
        variables=variables,
        cell=cell,
        weight=weight / scale,
        published=survey.weight,
        design=survey.design,
        listed=listed,
        linked=linked,
        covariates=_covariates(survey.rows, first, "survey"),
        non_participants=profiles,
        response=response,
        response_shown=_shows_response(survey) or first.method == "paper",
        links=links,
        ids=survey.rows[id_column].to_list() if id_column and exported else None,
    )


def _sorted_survey(study: Study, grid: Grid, group: Sequence[Correct]) -> tuple[SurveyData, Ints]:
    """The rows and their cells. Calls sort late, so that naming them changes nothing else."""
    survey = study.wave.survey
    assert survey is not None
    rows = _with_other_possible_cells(study, grid)
    cell = locate(rows, grid)
    keys = [survey.strata, survey.psu, survey.weight, survey.design_weight, *group[0].covariates]
    keys += [*(c.variable for c in group), *(c.calls for c in group)]
    if study.candidates is not None or any(c.export for c in group):
        keys.append(survey.id)
    order_by = [pl.Series(cell), *dict.fromkeys(keys)]
    data = SurveyData.of(replace(study, survey=rows), order_by, survey.weight)
    return data, cell[data.source_row]


def _with_other_possible_cells(study: Study, grid: Grid) -> pl.DataFrame:
    """The survey, then a copy of a respondent's row for each other cell they may be in."""
    survey = study.survey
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


def _analysis_weight(
    study: Study, section: Correct, survey: SurveyData, group: Ints, listed: Flags
) -> Floats:
    """The published weight, rescaled in each demographic `group` to the design weights' total.

    That takes any calibration to the demographics out again. Calibrated weights hide which groups
    responded less, so deltas would land on too few people there and too many elsewhere.
    """
    published, design = survey.weight, weights(survey.rows, survey.settings.design_weight)
    if study.wave.non_participants:
        if not _shows_response(survey):
            raise SettingsError(
                f"[non_participants] have no '{survey.settings.weight}', so everybody must be "
                "weighted by their chance of being invited. Give design_weight under [survey] and "
                "weight under [non_participants], or set equal_probability = true under [survey]."
            )
        return design
    declared = survey.settings.design_weight or survey.settings.equal_probability
    if not declared or section.method == "paper":
        return published
    before, after = (np.bincount(group, weight * listed)[group] for weight in (design, published))
    return published * before / after if survey.settings.weight else design


def _shows_response(survey: SurveyData) -> bool:
    """Whether the chances of being invited are known. Weights that are all equal hide nothing."""
    settings = survey.settings
    return bool(settings.design_weight or settings.equal_probability or np.ptp(survey.weight) == 0)


def _response(
    study: Study, section: Correct, survey: SurveyData, grid: Grid, cell: Ints, listed: Flags
) -> float:
    rate = (survey.settings.response_rate or 1) * study.consent_rate
    if survey.settings.design_weight and section.method != "paper":
        return _design_weighted(rate, survey, grid, cell, listed)
    return rate


def _response_in_some_cells(whole: Study, section: Correct, part: Study) -> float:
    """The whole wave's rate, times those cells' share of the participants' weight, over their
    share of the population."""
    grid = build_grid(whole, section)
    survey, cell = _sorted_survey(whole, grid, [section])
    listed = survey.source_row < len(whole.survey)
    weight = _analysis_weight(whole, section, survey, grid.demographic_groups.index[cell], listed)
    inside = asked(whole.wave, split_conditions(whole.wave, section)[0], survey.rows)
    taking_part = weight[listed & inside].sum() / weight[listed].sum()
    people = float(part.cells["people"].sum()) / grid.population.sum()
    rate = _response(whole, section, survey, grid, cell, listed)
    return float(min(rate * taking_part / people, max(rate, MOST_RESPONSE)))


def _design_weighted(
    rate: float, survey: SurveyData, grid: Grid, cell: Ints, listed: Flags
) -> float:
    """The share of the population that would take part, from the plain `rate` among those invited:

        L = rate * mean(u) * sum_g P_g sum(w / u) / sum(w)

    for design weights u, published weights w, and demographic groups g with population shares P.
    The two differ where those who were oversampled respond more or less than the rest.
    """
    groups = grid.demographic_groups
    u, w = weights(survey.rows, survey.settings.design_weight)[listed], survey.weight[listed]
    group = groups.index[cell[listed]]
    mass, invited = (np.bincount(group, each, len(groups)) for each in (w, w / u))
    people = np.bincount(groups.index, grid.population)[mass > 0]
    chance = np.average(invited[mass > 0] / mass[mass > 0], weights=people)
    return float(min(rate * u.mean() * chance, max(rate, MOST_RESPONSE))) if rate < 1 else rate


def late_respondents(calls: pl.Series, listed: Flags) -> Floats:
    """After more calls than the median; or as many, where too few needed more."""
    given = calls.filter(listed).drop_nulls().to_numpy()
    median = np.median(given) if len(given) else 0
    too_few = (given > median).sum() < min(FEWEST_LATE * len(given), (given < median).sum())
    late = calls >= median if too_few else calls > median
    return late.cast(pl.Float64).to_numpy()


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


def _variable(section: Correct, survey: SurveyData, listed: Flags, grid: Grid) -> CorrectedVariable:
    name, [indicator], late = section.variable, section.indicators, None
    if section.calls:
        late = late_respondents(survey.rows[section.calls], listed)
    if name not in grid.factors:
        answers = survey.answers(indicator)
        return CorrectedVariable(section, answers.values, answers.levels, late)
    labels = grid[name].levels
    if name in grid.outcomes and section.kind == "binary" and not section.yes:
        any_event = (np.arange(len(labels)) != grid.no_event(name)) * 1.0
        by_label = Answers("binary", any_event, ("0", "1"))
    else:
        by_label = read_answers(pl.Series(name, labels), indicator, labels)
    values = np.append(by_label.values, np.nan)[survey.factor(name, labels).codes]
    by_cell = by_label.values[grid[name].codes]
    return CorrectedVariable(section, values, by_label.levels, late, by_cell)


def _refuse_empty_strata(name: str, strata: Grouping, cells_of_answers: Ints) -> None:
    answers = np.bincount(strata.index[cells_of_answers], minlength=len(strata))
    if empty := [strata.domains[i].name for i in np.flatnonzero(answers < 2)]:
        raise InputError(
            f"Survey column '{name}': too few answers to impute from in: {'; '.join(empty[:10])}. "
            "Check the column, or name fewer variables in `within`."
        )
