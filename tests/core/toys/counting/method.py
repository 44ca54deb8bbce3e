from functools import partial

import numpy as np

from fullsample.core import roles
from fullsample.core.method import Method, Plan
from fullsample.core.notes import NoteCode, notes_table
from fullsample.core.table_spec import TableSpec
from fullsample.core.tables import merge
from fullsample.disclosure.declaring import means_by_domain
from fullsample.readers.survey import SurveyData
from fullsample.stats.groupings import groupings

from .settings import ToyMean

MEANS = TableSpec(
    "toy_means",
    "Toy means by group",
    {
        "variable": roles.label(),
        "domain": roles.label(),
        "mean": roles.estimate(),
        "largest": roles.internal(),
        "people": roles.denominator(),
    },
    sums=means_by_domain,
)
SMALL = NoteCode("small", "Hardly anybody is in {group}.")


def plan(study):
    section = study.wave.one(ToyMean)
    survey = SurveyData.of(study, [section.by, section.variable], study.wave.survey.weight)
    return [Plan("toy", {"means": partial(means, section, survey)})]


def means(section, survey, _):
    answers, rows = survey.answers(*section.indicators).values, []
    factors = {section.by: survey.factor(section.by)}
    for grouping in groupings(factors, [[section.by]], len(survey), section.variable):
        for domain, members in zip(grouping.domains, grouping.rows, strict=True):
            mean = np.average(answers[members], weights=survey.weight[members])
            largest = answers[members].max()
            rows.append(
                {"domain": domain, "mean": mean, "largest": largest, "people": len(members)}
            )
    small = [SMALL(section.variable, group=row["domain"]) for row in rows if row["people"] < 5]
    return merge([MEANS.from_rows(rows, variable=section.variable), notes_table("toy", small)])


METHOD = Method(plan=plan, tables=[MEANS])
