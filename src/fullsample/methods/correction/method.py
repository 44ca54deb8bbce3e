"""The correction as a method: one plan for each variable, or group of variables.

A plan fits the model, draws the imputations in batches and gathers them once. It then has one unit
of work for each scenario, and one that describes what was done.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from fullsample.core.errors import Faults, SettingsError
from fullsample.core.method import Method, Plan
from fullsample.core.notes import Note, notes_table
from fullsample.core.settings import nearest
from fullsample.core.study import Study
from fullsample.core.tables import Tables, merge
from fullsample.methods.correction import description, notes
from fullsample.methods.correction.completed import completed_table, raked_table
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample, invited_sample
from fullsample.methods.correction.derived import standard_population
from fullsample.methods.correction.draws import FittedSample, Imputations, batches, draw
from fullsample.methods.correction.estimands import Breakdown, breakdowns_of, estimands_of
from fullsample.methods.correction.estimate import Estimator
from fullsample.methods.correction.raking import raked_participants
from fullsample.methods.correction.regression import association_table
from fullsample.methods.correction.report import report
from fullsample.methods.correction.report.summary import summary
from fullsample.methods.correction.results import (
    FixedParts,
    WantedFigures,
    contrasts_table,
    estimates_table,
)
from fullsample.methods.correction.scenarios import Scenario, check_labels, scenarios_of
from fullsample.methods.correction.settings import BASELINES, imputed_together
from fullsample.methods.correction.tables import TABLES, for_release, from_released
from fullsample.methods.correction.tipping import calibrated_scenario, tipping_tables
from fullsample.methods.correction.totals import ImputedRecords, Participants


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), []
    for group in imputed_together(study.wave):
        with faults.gather():
            plans.append(_plan(invited_sample(study, group)))
    faults.raise_any()
    return plans


def _plan(sample: InvitedSample) -> Plan:
    variables = sample.reported.values()
    breakdowns = {variable.name: _checked(sample, variable) for variable in variables}
    fitted = FittedSample.of(sample)
    names = dict.fromkeys(name for v in variables for name in v.settings.scenario_names)
    estimates = {f"scenario {name}": partial(estimate_scenario, name) for name in names}
    return Plan(
        f"correct {sample.name}",
        {**estimates, "describe": describe},
        [partial(draw, fitted, batch) for batch in batches(sample)],
        partial(gather, fitted, breakdowns),
        batch_task="impute",
    )


def _checked(sample: InvitedSample, variable: CorrectedVariable) -> list[Breakdown]:
    """The variable's domains, once its settings are known to fit the data's labels."""
    check_labels(sample, variable)
    if variable.settings.standardise:
        standard_population(sample.grid, variable.settings)
    known = [estimand.statistic.name for estimand in estimands_of(sample, variable)]
    for asked in variable.settings.tipping:
        if asked.where and not sample.response_shown:
            raise SettingsError(
                f"'{variable.name}': a group has no tipping point. {notes.NAME_THE_DESIGN}"
            )
        if asked.statistic not in known:
            hint = nearest(asked.statistic, known)
            raise SettingsError(f"'{variable.name}' has no statistic '{asked.statistic}'. {hint}")
    return breakdowns_of(sample, variable)


@dataclass(frozen=True, repr=False)
class ImputedSample:
    """What every scenario starts from. The mappings are by variable."""

    draws: Imputations
    estimator: Estimator
    wanted: Mapping[str, WantedFigures]
    fixed: Mapping[str, FixedParts]
    scenarios: Mapping[str, Mapping[str, Scenario]]

    def under(self, name: str) -> Estimator:
        """A variable with no scenario of this name stays at MAR."""
        chosen = {variable: own.get(name, own["MAR"]) for variable, own in self.scenarios.items()}
        return replace(self.estimator, scenarios=chosen)


def gather(
    fitted: FittedSample, breakdowns: Mapping[str, list[Breakdown]], parts: list[Imputations]
) -> ImputedSample:
    """Join the batches, and compute all that no scenario changes."""
    sample, draws = fitted.sample, Imputations.join(parts)
    wanted = {n: WantedFigures.of(sample, v, breakdowns[n]) for n, v in sample.reported.items()}
    estimator = Estimator(Participants.imputed(sample, draws), ImputedRecords.of(sample, draws))
    if fitted.models:
        estimands = {each.key: each for own in wanted.values() for each in own.restricted()}
        estimator = replace(estimator, fitted=fitted)
        estimator = replace(estimator, forms={k: estimator.form(e) for k, e in estimands.items()})
    scenarios = {}
    for name, variable in sample.variables.items():
        own = scenarios[name] = scenarios_of(sample, variable, fitted.deltas[name], draws.deltas)
        for custom in variable.settings.custom:
            if figure := custom.calibrate:
                direction = own[custom.name]
                own[custom.name] = calibrated_scenario(estimator, variable, direction, figure)
    fixed = {name: each.fixed_parts(estimator) for name, each in wanted.items()}
    return ImputedSample(draws, estimator, wanted, fixed, scenarios)


def estimate_scenario(scenario: str, imputed: ImputedSample) -> Tables:
    """Every variable's estimates, contrasts, associations and exports under one scenario."""
    sample, parts, said = imputed.estimator.sample, list[Tables](), list[Note]()
    for name, wanted in imputed.wanted.items():
        variable, settings = wanted.variable, wanted.variable.settings
        estimator, fixed = imputed.under(scenario), imputed.fixed[name]
        if scenario == "weighted":
            weight = sample.published * sample.listed * variable.standing
            estimator = Estimator(Participants.observed(sample, weight))
        elif scenario == "raked":
            raked, merged = raked_participants(sample, variable)
            estimator, said = Estimator(raked), said + merged
        if scenario in BASELINES:
            fixed = wanted.fixed_parts(estimator)
        if scenario in settings.scenario_names:
            parts.append(estimates_table(estimator, wanted, fixed, scenario))
            if settings.compare and estimator.gives_groups(name):
                parts.append(contrasts_table(estimator, wanted, scenario))
        related = scenario != "raked" and all(map(estimator.gives_groups, sample.variables))
        for asked in settings.association if related else ():
            table, dropped = association_table(estimator, variable, asked, scenario)
            parts, said = [*parts, table], said + dropped
        if scenario == "raked" and scenario in settings.export:
            parts.append(raked_table(estimator, name))
    exported = any(scenario in each.settings.export for each in sample.variables.values())
    if exported and scenario != "raked":
        parts.append(completed_table(imputed.under(scenario), scenario))
    return merge([*parts, notes_table("correct", said)] if said else parts)


def describe(imputed: ImputedSample) -> Tables:
    """The tables and notes that belong to no one scenario."""
    sample, draws = imputed.estimator.sample, imputed.draws
    said, fitted = list(notes.about_the_cells(sample, draws.inferred)), imputed.estimator.fitted
    for name, model in fitted.models.items() if fitted else ():
        if name in sample.reported:
            said += notes.about_the_model(sample, name, model)
    parts = [description.composition_table(sample, draws)]
    if sample.non_participants.inferred:
        parts.append(description.repair_table(sample, draws))
    for name, variable in sample.reported.items():
        said += notes.about_the_variable(sample, variable, imputed.wanted[name].domain_sizes())
        if not sample.response_shown and any(s.shifted for s in imputed.scenarios[name].values()):
            said.append(notes.NO_SHIFTED_GROUPS(name))
        parts += [
            description.scenarios_table(variable.settings),
            description.shifts_table(sample, variable, imputed.scenarios[name]),
            description.distributions_table(sample, variable, draws),
        ]
        if variable.settings.tipping:
            parts.append(tipping_tables(imputed.estimator, variable))
    return merge([*parts, notes_table("correct", dict.fromkeys(said))])


METHOD = Method(
    tables=TABLES,
    plan=plan,
    report=report,
    for_release=for_release,
    from_released=from_released,
    summary=summary,
)
