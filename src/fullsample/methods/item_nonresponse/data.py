"""The people who were asked a question, as arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.errors import Faults, InputError
from fullsample.core.indicator import AnswerKind, Indicator
from fullsample.core.study import Study
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.readers.answers import Answers
from fullsample.readers.asked import only_those_asked
from fullsample.readers.kinds import as_needed
from fullsample.readers.sub_sample import sub_sample
from fullsample.readers.survey import SurveyData
from fullsample.stats.covariates import Covariate
from fullsample.stats.groupings import groupings
from fullsample.stats.replicates import AnyDesign
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True, repr=False)
class ItemData:
    variable: str
    kind: AnswerKind
    design: AnyDesign
    weight: Floats
    answered: Flags
    y: Floats
    """0 where the question was skipped."""
    covariates: Mapping[str, Covariate]
    domains: list[tuple[Domain, Ints]]
    """Everyone, then each grouping's domains, with their rows."""

    @classmethod
    def of(cls, study: Study, section: ItemNonresponse) -> ItemData:
        study = sub_sample(as_needed(study, section), section)
        settings = study.wave.survey
        assert settings is not None
        study = only_those_asked(study, study.wave.routed(section.variable))
        weight = settings.weight or settings.design_weight
        order = (settings.strata, settings.psu, weight, section.variable, *section.covariates)
        survey = SurveyData.of(study, dict.fromkeys(order), weight)
        design, faults, covariates = survey.design, Faults(), {}
        with faults.gather():
            answers = _answers(survey, section.indicators[0])
        for name in section.covariates:
            with faults.gather():
                covariates[name] = Covariate.of(survey.rows[name])
        faults.raise_any()

        factors = {name: covariates[name].factor for name in section.grouping_columns}
        split = groupings(factors, section.by, len(survey), section.variable)
        return cls(
            variable=section.variable,
            kind=answers.kind,
            design=design,
            weight=survey.weight,
            answered=answers.answered,
            y=np.nan_to_num(answers.values),
            covariates=covariates,
            domains=[pair for each in split for pair in zip(each.domains, each.rows, strict=True)],
        )

    @property
    def binary(self) -> bool:
        return self.kind == "binary"

    @property
    def by_response(self) -> dict[str, Flags]:
        """The rows of those who answered, and of those who skipped."""
        return {"answered": self.answered, "skipped": ~self.answered}


def _answers(survey: SurveyData, indicator: Indicator) -> Answers:
    if not survey.complete([indicator.column]).any():
        raise InputError(
            f"Survey column '{indicator.column}' holds no answer, so nothing can be estimated."
        )
    return survey.answers(indicator)
