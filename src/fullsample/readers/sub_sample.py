"""A sub-sample: those who have an indicator's own weight, such as that of a nurse's visit."""

from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.indicator import IndicatorSettings
from fullsample.core.inputs import Survey
from fullsample.core.study import SUB_SAMPLE_DESIGN_WEIGHT, Study, weights
from fullsample.readers.asked import asked
from fullsample.stats.types import Floats


def sub_sample(study: Study, section: IndicatorSettings) -> Study:
    """The study of those who have the section's `weight`, or this one if it names none.

    Call it after `as_needed`. The others leave every figure, but stay in the design. In the wave
    that comes back, `survey.weight` names the sub-sample's weight, and `survey.design_weight` the
    main design weight times that weight over the main one. So what the sub-sample's weight does
    for its own non-response is kept by a method that starts from design weights. Replicates are
    held as factors, and so apply to the new weight as they are.
    """
    survey, column = study.wave.survey, section.weight
    if survey is None or column is None or column == survey.weight:
        return study
    rows = study.survey
    own = rows[column].cast(pl.Float64).fill_null(0).to_numpy()
    if not own.any():
        raise InputError(f"No participant has a weight in '{column}'. Check the column.")
    keys: dict[str, object] = {"weight": column}
    added = [pl.Series(column, own)]
    if (design := sub_sample_design_weights(survey, rows, own)) is not None:
        if study.wave.non_participants:  # Their weights are on the whole sample's scale.
            inside = asked(study.wave, section.indicators[0], rows)
            total = weights(rows, survey.design_weight)[inside].sum()
            design = design * total / (design[inside].sum() or 1)
        keys |= {"design_weight": SUB_SAMPLE_DESIGN_WEIGHT, "equal_probability": False}
        added.append(pl.Series(SUB_SAMPLE_DESIGN_WEIGHT, design))
    wave = study.wave.model_copy(update={"survey": survey.model_copy(update=keys)})
    whole = replace(study, wave=wave, survey=rows.with_columns(added))
    return whole.without(own == 0)


def sub_sample_design_weights(survey: Survey, rows: pl.DataFrame, own: Floats) -> Floats | None:
    """From the sub-sample's `own` weights. None where the chances of being invited are unknown."""
    main = weights(rows, survey.weight or survey.design_weight)
    known = survey.design_weight or survey.equal_probability or np.ptp(main) == 0
    return weights(rows, survey.design_weight) * own / main if known else None
