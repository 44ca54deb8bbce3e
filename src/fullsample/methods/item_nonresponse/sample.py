"""The people who were asked a question, as arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fullsample.core.errors import Faults, InputError
from fullsample.core.study import Study, weights
from fullsample.methods.item_nonresponse.answers import read_answers
from fullsample.methods.item_nonresponse.covariates import Covariate
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.terms import Covariates
from fullsample.readers.kinds import as_needed
from fullsample.stats.design import Design
from fullsample.stats.types import Flags, Floats, Ints

MOST_DOMAINS = 2000


@dataclass(frozen=True, repr=False)
class Sample:
    variable: str
    binary: bool
    design: Design
    weight: Floats
    answered: Flags
    y: Floats
    """0 where the question was skipped."""
    covariates: Covariates


@dataclass(frozen=True, repr=False)
class Domain:
    levels: dict[str, str]
    rows: Ints


def sample_of(study: Study, section: ItemNonresponse) -> Sample:
    study, survey = as_needed(study, section.needs(study.wave)), study.wave.survey
    assert survey is not None
    weight_column = survey.weight or survey.design_weight
    named = (survey.strata, survey.psu, weight_column, section.variable, *section.covariates)
    used = list(dict.fromkeys(filter(None, named)))
    # Sorted, so that no sum's last digit, and so no tie between terms, rests on the file's order.
    rows = pl.DataFrame([study.survey[name] for name in used])
    rows = rows.sort([pl.nth(place) for place in range(len(used))])
    design, weight = study.design(rows), weights(rows, weight_column)
    # A weight of 0 takes the person out, but leaves their cluster in the design.
    counted = weight > 0
    rows, design = rows.filter(counted), replace(design, psu=design.psu[counted])

    faults, covariates = Faults(), {}
    with faults.gather():
        y, binary = read_answers(rows[section.variable], section.kind)
    for name in section.covariates:
        with faults.gather():
            covariates[name] = Covariate.of(rows[name])
    faults.raise_any()
    answered = ~np.isnan(y)
    return Sample(
        section.variable, binary, design, weight[counted], answered, np.nan_to_num(y), covariates
    )


def domains_of(sample: Sample, by: Sequence[Sequence[str]]) -> list[Domain]:
    """Everyone, then each grouping's cells. A person with a gap in a grouping is in none."""
    everyone = Domain({}, np.arange(len(sample.y)))
    found = [everyone]
    for grouping in dict.fromkeys(tuple(dict.fromkeys(names)) for names in by if names):
        cells = [everyone]
        for name in grouping:
            cells = [part for cell in cells for part in _split(cell, sample.covariates[name])]
            if len(found) + len(cells) > MOST_DOMAINS:
                raise InputError(
                    f"'{sample.variable}': `by` makes more than {MOST_DOMAINS:,} groups. "
                    "Give fewer or coarser groupings."
                )
        found += cells
    return found


def _split(domain: Domain, covariate: Covariate) -> list[Domain]:
    code = covariate.code[domain.rows]
    return [
        Domain(domain.levels | {covariate.name: covariate.labels[k]}, domain.rows[code == k])
        for k in np.flatnonzero(np.bincount(code)[: covariate.gap])
    ]
