"""The units of work that follow the draws: gather them once, then one unit for each scenario."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fullsample.core.tables import Note, Tables, merge, notes_table
from fullsample.methods.correction import cautions, description, export, participants, tipping
from fullsample.methods.correction.absentees import Absentees
from fullsample.methods.correction.adjustment import Adjuster
from fullsample.methods.correction.associations import association
from fullsample.methods.correction.contrasts import contrasts_table
from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.estimates import Questions, estimates_table
from fullsample.methods.correction.estimator import Estimator, Seen
from fullsample.methods.correction.measures import Grouping
from fullsample.methods.correction.raking import raked
from fullsample.methods.correction.sample import Sample
from fullsample.methods.correction.scenarios import Scenario, scenarios


@dataclass(frozen=True, repr=False)
class Shared:
    """What every scenario starts from. The mappings are by variable."""

    sample: Sample
    absentees: Absentees
    estimator: Estimator
    questions: Mapping[str, Questions]
    seen: Mapping[str, Mapping[tuple[str, int], Seen]]
    scenarios: Mapping[str, Mapping[str, Scenario]]

    def under(self, name: str) -> Estimator:
        """A variable with no scenario of this name stays at MAR."""
        chosen = {variable: own.get(name, own["MAR"]) for variable, own in self.scenarios.items()}
        return replace(self.estimator, scenarios=chosen)


def gather(sample: Sample, groupings: Mapping[str, list[Grouping]], batches: list[Draws]) -> Shared:
    draws = Draws.join(batches)
    absentees = Absentees.of(sample, draws)
    adjuster = None if sample.settings.method == "paper" else Adjuster.of(sample, draws)
    estimator = Estimator(participants.imputed(sample, draws), absentees, adjuster)
    questions, assumed = {}, {}
    for name, variable in sample.variables.items():
        questions[name] = Questions.of(sample, variable, groupings[name])
        own = assumed[name] = scenarios(sample, variable, draws)
        for custom in variable.settings.custom:
            if figure := custom.calibrate:
                own[custom.name] = tipping.calibrated(estimator, variable, own[custom.name], figure)
    seen = {name: asked.seen(estimator) for name, asked in questions.items()}
    return Shared(sample, absentees, estimator, questions, seen, assumed)


def estimate(scenario: str, shared: Shared) -> Tables:
    sample, parts, notes = shared.sample, list[Tables](), list[Note]()
    for name, questions in shared.questions.items():
        variable, settings = questions.variable, questions.variable.settings
        estimator, seen = shared.under(scenario), shared.seen[name]
        if scenario == "weighted":
            estimator = Estimator(participants.observed(sample, sample.published * sample.listed))
        elif scenario == "raked":
            people, merged = raked(sample, variable)
            estimator, notes = Estimator(people), notes + merged
        if estimator.absentees is None:
            seen = questions.seen(estimator)
        if scenario in settings.scenario_names:
            parts.append({"estimates": estimates_table(estimator, questions, seen, scenario)})
            if settings.compare:
                parts.append({"contrasts": contrasts_table(estimator, questions, scenario)})
        for asked in settings.association if scenario != "raked" else ():
            table, dropped = association(estimator, variable, asked, scenario)
            parts, notes = [*parts, {"associations": table}], notes + dropped
        if scenario == "raked" and scenario in settings.export:
            parts.append(export.raked_table(estimator, name))
    if scenario != "raked" and any(
        scenario in v.settings.export for v in sample.variables.values()
    ):
        parts.append(export.completed_table(shared.under(scenario), scenario))
    return merge([*parts, notes_table("correct", notes)] if notes else parts)


def describe(shared: Shared) -> Tables:
    sample, draws = shared.sample, shared.absentees.draws
    notes = [*draws.notes, *cautions.about_the_cells(sample, draws)]
    parts = [{"composition": description.composition(sample, draws)}]
    if sample.absent.count is None:
        parts.append({"repair": description.repair(sample, draws)})
    for name, variable in sample.variables.items():
        notes += cautions.about_the_variable(sample, shared.questions[name])
        parts.append(
            {
                "scenarios": description.assumptions(variable),
                "shifts": description.shifts(sample, variable, shared.scenarios[name]),
                "distributions": description.distribution(sample, variable, shared.absentees),
            }
        )
        if variable.settings.tipping:
            parts.append(tipping.tipping_tables(shared.estimator, variable))
    return merge([*parts, notes_table("correct", notes)])
