"""Turn a section into one job for each variable, refusing input that can have no index."""

import numpy as np
import polars as pl

from fullsample.core.errors import Faults, InputError
from fullsample.core.study import Study, weights
from fullsample.core.tables import Note
from fullsample.methods.selection_bias.assess import Job
from fullsample.methods.selection_bias.balance import matched_terms
from fullsample.methods.selection_bias.coding import Coding, levels
from fullsample.methods.selection_bias.moments import Moments
from fullsample.methods.selection_bias.population import Population, populations
from fullsample.methods.selection_bias.sample import Answers, complete, where
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.stats.types import Floats


def jobs(study: Study, section: SelectionBias) -> tuple[list[Job], list[Note]]:
    assert study.wave.survey is not None
    subject = ", ".join(section.variable)
    survey = where(study.survey, complete(study.survey, [*section.columns]))
    weight = weights(survey, study.wave.survey.design_weight)
    if not weight.any():
        raise InputError(f"No participant has every auxiliary of '{subject}'. Name fewer.")
    _check_folds(survey, section)
    coding = Coding.of(survey, section.columns)
    domains = populations(study, section, survey, coding)
    z = coding.matrix(survey)
    _check_overlap(z, domains[0], coding)

    sample = Moments.of(z, weight, len(z))
    matched = matched_terms(sample, domains[0].moments, coding, weighted=bool(np.ptp(weight)))
    # Matched means leave the slopes' index standing, since that rests on covariances.
    calibrated = matched.all() and not section.predictors
    notes = _on_sources(study, section, subject)
    if matched.any() and not calibrated:
        text = (
            f"The sample matches the population on {coding.columns(matched)}, as it does after "
            "calibration or quotas. Bias that goes with these cannot show, so the index may be "
            "too near zero. Give the weight from before calibration as design_weight."
        )
        notes.append(Note(subject, text, "warning"))

    found, faults = [], Faults()
    for variable in section.variable:
        answers = Answers.of(study, section, variable)
        found.append(Job(section, study.wave.seed, coding, answers, domains, bool(calibrated)))
        if obstacle := found[-1].obstacle(domains[0]):
            faults.add(f"Survey column '{variable}' can have no bias index, because {obstacle}")
        if left_out := int((~answers.usable).sum()):
            text = (
                "Those who lack the variable, an auxiliary or a weight count as non-participants."
            )
            notes.append(Note(variable, text, count=left_out))
    faults.raise_any()
    return found, notes


def _check_folds(survey: pl.DataFrame, section: SelectionBias) -> None:
    for folds in map(survey.get_column, section.folds):
        if folds.has_nulls() or not 2 <= len(levels(folds, "Survey") or []) <= 20:
            raise InputError(
                f"Survey column '{folds.name}' must put every participant in one of 2 to 20 folds."
            )


def _check_overlap(z: Floats, population: Population, coding: Coding) -> None:
    low, high, mean = z.min(axis=0), z.max(axis=0), population.moments.mean
    slack = 1e-9 * np.abs(mean)
    # A constant is dropped later, with a note.
    if (outside := (high > low) & ((mean < low - slack) | (mean > high + slack))).any():
        raise InputError(
            f"The population's mean of {coding.columns(outside)} lies outside the participants' "
            "range. Give it the same unit and coding in both sources."
        )


def _on_sources(study: Study, section: SelectionBias, subject: str) -> list[Note]:
    survey, population = study.wave.survey, study.wave.population
    notes = []
    if survey and survey.weight and not survey.design_weight:
        text = (
            "The index is for the unweighted sample. The published weight is not used, because a "
            "calibrated weight forces the index to zero. Name a design_weight if there is one."
        )
        notes.append(Note(subject, text, "warning"))
    if section.published and not section.published.covariances:
        text = "With means alone, the non-participants are given the participants' covariances."
        notes.append(Note(subject, text))
    if (section.published or (population and population.weight)) and not section.population_size:
        text = (
            "With no population_size, the sample is taken as a negligible part of the population."
        )
        notes.append(Note(subject, text))
    return notes
