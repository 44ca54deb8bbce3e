"""The method's work: build the two models side by side, then make the tables."""

from collections.abc import Sequence
from functools import partial

from fullsample.core.errors import Faults, InputError
from fullsample.core.method import Method, Plan
from fullsample.core.notes import notes_table
from fullsample.core.study import Study
from fullsample.core.tables import Tables, merge
from fullsample.core.view import View
from fullsample.methods.item_nonresponse import diagnostics, results, tables
from fullsample.methods.item_nonresponse.building import BuiltModel, build
from fullsample.methods.item_nonresponse.comparison import comparison_rows
from fullsample.methods.item_nonresponse.data import ItemData
from fullsample.methods.item_nonresponse.estimators import FourEstimators
from fullsample.methods.item_nonresponse.models import MODELS
from fullsample.methods.item_nonresponse.positivity import refuse_groups_without_answers
from fullsample.methods.item_nonresponse.report import report, summary
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.support import no_answerer
from fullsample.stats.design import Design

MOST_JACKKNIFE_WORK = 10**9
"""Clusters, or replicates, times people."""


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), []
    for section in study.wave.all(ItemNonresponse):
        with faults.gather():
            item = ItemData.of(study, section)
            _refuse_the_impossible(item, section)
            plans.append(
                Plan(
                    f"item non-response of {section.variable}",
                    batches=[partial(build, item, section, name) for name in MODELS],
                    estimates={
                        "estimates": partial(_estimate, item, section),
                        "comparison": partial(_compare, item),
                    },
                )
            )
    faults.raise_any()
    return plans


def _refuse_the_impossible(item: ItemData, section: ItemNonresponse) -> None:
    for domain, rows in item.domains:
        if len(domain.levels) == 1 and not item.answered[rows].any():
            raise no_answerer(item.variable, domain.name)
    refuse_groups_without_answers(item)
    design = item.design
    work = len(design.stratum if isinstance(design, Design) else design.scale) * len(item.y)
    if section.variance == "jackknife" and work > MOST_JACKKNIFE_WORK:
        raise InputError(
            f"'{item.variable}': the survey has too many clusters and rows for a jackknife. "
            'With so many, variance = "linearised" gives the same answer.'
        )


def _estimate(item: ItemData, section: ItemNonresponse, built: Sequence[BuiltModel]) -> Tables:
    response, outcome = built
    estimators = FourEstimators(item, response.model, outcome.model, section.propensity_floor)
    estimates, tests, differences, warnings = results.result_rows(
        estimators, jackknife=section.variance == "jackknife", paper_tests=section.paper_tests
    )
    propensity = estimators.propensity
    weights = diagnostics.weights_row(item, propensity)
    balance = list(diagnostics.balance_rows(item, propensity))
    rows = {
        tables.ESTIMATES: estimates,
        tables.TESTS: tests,
        tables.DIFFERENCES: differences,
        tables.WEIGHTS: [weights],
        tables.BALANCE: balance,
        tables.OVERLAP: diagnostics.overlap_rows(item, propensity),
        tables.COEFFICIENTS: [r for each in built for r in results.coefficient_rows(each.model)],
        tables.STEPS: results.step_rows(built),
    }
    notes = [
        *response.notes,
        *outcome.notes,
        *diagnostics.assumptions(item, section, built),
        *warnings,
        *diagnostics.weight_warnings(item.variable, propensity, weights, balance),
    ]
    made = [spec.from_rows(each, variable=item.variable) for spec, each in rows.items()]
    return merge([*made, notes_table("item_nonresponse", notes)])


def _compare(item: ItemData, _: object) -> Tables:
    return tables.COMPARISON.from_rows(comparison_rows(item), variable=item.variable)


def for_release(view: View, threshold: int) -> Tables:
    """The overlap table, in bands wide enough to be released."""
    parts = []
    for section in view.wave.all(ItemNonresponse):
        bands = view.rows(tables.OVERLAP.name, variable=section.variable)
        joined = diagnostics.joined_bands(bands, threshold)
        parts.append(tables.OVERLAP.from_rows(joined, variable=section.variable))
    return merge(parts)


METHOD = Method(
    tables=tables.TABLES, plan=plan, report=report, for_release=for_release, summary=summary
)
