"""The method's work: build the two models side by side, then make the tables."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fullsample.core.errors import Faults, InputError
from fullsample.core.labels import domain_name
from fullsample.core.method import Method, Plan
from fullsample.core.study import Study
from fullsample.core.tables import Tables, notes_table
from fullsample.methods.item_nonresponse.building import MODELS, Built, build
from fullsample.methods.item_nonresponse.caveats import note_caveats
from fullsample.methods.item_nonresponse.comparison import comparison_rows
from fullsample.methods.item_nonresponse.diagnostics import diagnostic_rows
from fullsample.methods.item_nonresponse.disclosure import RULES, for_release
from fullsample.methods.item_nonresponse.estimators import Estimators
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.report import report, summary
from fullsample.methods.item_nonresponse.results import result_rows
from fullsample.methods.item_nonresponse.sample import Domain, Sample, domains_of, sample_of
from fullsample.methods.item_nonresponse.schemas import Row, frame
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.support import no_answerer

MOST_JACKKNIFE_WORK = 10**9
"""Clusters times people."""


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), []
    for section in study.wave.item_nonresponse:
        with faults.gather():
            sample = sample_of(study, section)
            domains = domains_of(sample, section.by)
            _refuse_the_impossible(sample, section, domains)
            plans.append(
                Plan(
                    f"item non-response of {section.variable}",
                    batches=[partial(build, sample, section, name) for name in MODELS],
                    estimates={
                        "estimates": partial(_estimate, sample, section, domains),
                        "comparison": partial(_compare, sample),
                    },
                )
            )
    faults.raise_any()
    return plans


def _refuse_the_impossible(sample: Sample, section: ItemNonresponse, domains: list[Domain]) -> None:
    for domain in domains:
        if len(domain.levels) == 1 and not sample.answered[domain.rows].any():
            raise no_answerer(sample.variable, domain_name(domain.levels))
    work = len(sample.design.stratum) * len(sample.y)
    if section.variance == "jackknife" and work > MOST_JACKKNIFE_WORK:
        raise InputError(
            f"'{sample.variable}': the survey has too many clusters and rows for a jackknife. "
            'With so many, variance = "linearised" gives the same answer.'
        )


def _estimate(
    sample: Sample, section: ItemNonresponse, domains: list[Domain], built: Sequence[Built]
) -> Tables:
    response, outcome = built
    record = Record(sample.variable, notes=response.record.notes + outcome.record.notes)
    estimators = Estimators(
        sample, response.model, outcome.model, domains, section.propensity_floor
    )
    note_caveats(sample, section, built, record)
    rows = result_rows(estimators, section, record)
    rows |= diagnostic_rows(sample, estimators.propensity, record)
    rows["item_models"] = [row for each in built for row in _coefficients(each)]
    rows["item_steps"] = [row for each in built for row in _steps(each)]
    tables = {name: frame(name, sample.variable, each) for name, each in rows.items()}
    return tables | notes_table("item_nonresponse", record.notes)


def _compare(sample: Sample, _: object) -> Tables:
    return {"item_comparison": frame("item_comparison", sample.variable, comparison_rows(sample))}


def _coefficients(built: Built) -> Iterator[Row]:
    model = built.model
    figures = zip(model.fit.coefficients, np.sqrt(np.diag(model.covariance)), strict=True)
    for column, (coefficient, se) in zip(model.columns, figures, strict=True):
        centres = {part.name: f"{part.centre:.15g}" for part in column.parts if part.centre}
        yield {
            "model": model.target.name,
            "column": column.name,
            "coefficient": coefficient / column.scale,
            "se": se / column.scale,
            "centred_at": domain_name(centres) if centres else None,
        }


def _steps(built: Built) -> Iterator[Row]:
    for number, step in enumerate(built.record.steps, 1):
        row = {"model": built.model.target.name, "step": number, "action": step.action}
        row["term"] = step.term
        if test := step.test:
            row |= {"statistic": test.statistic, "columns": test.terms, "df": test.df, "p": test.p}
        yield row


METHOD = Method(plan=plan, report=report, rules=RULES, for_release=for_release, summary=summary)
