"""The correction as a method: one plan for each variable, or group of variables."""

from functools import partial

from fullsample.core.errors import Faults, SettingsError
from fullsample.core.method import Method, Plan
from fullsample.core.settings import nearest
from fullsample.core.study import Study
from fullsample.methods.correction import derived, work
from fullsample.methods.correction.assemble import assemble
from fullsample.methods.correction.disclosure import RULES, for_release
from fullsample.methods.correction.draws import batches, draw
from fullsample.methods.correction.measures import Grouping, groupings, measures
from fullsample.methods.correction.report import report
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.methods.correction.scenarios import check_labels
from fullsample.methods.correction.summary import summary


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), []
    for section in study.wave.correct:
        group = section.companions(study.wave)
        if section is group[0]:
            with faults.gather():
                plans.append(_plan(assemble(study, group)))
    faults.raise_any()
    return plans


def _plan(sample: Sample) -> Plan:
    variables = sample.variables.values()
    domains = {variable.name: _checked(sample, variable) for variable in variables}
    names = dict.fromkeys(name for v in variables for name in v.settings.scenario_names)
    estimates = {f"scenario {name}": partial(work.estimate, name) for name in names}
    return Plan(
        f"correct {sample.name}",
        {**estimates, "describe": work.describe},
        [partial(draw, sample, batch) for batch in batches(sample)],
        partial(work.gather, sample, domains),
        batch_task="impute",
    )


def _checked(sample: Sample, variable: Variable) -> list[Grouping]:
    """The variable's domains, once its settings are known to fit the data's labels."""
    check_labels(sample, variable)
    if variable.settings.standardise:
        derived.standard(sample.grid, variable.settings)
    known = [measure.statistic for measure in measures(sample, variable)]
    for asked in variable.settings.tipping:
        if asked.statistic not in known:
            hint = nearest(asked.statistic, known)
            raise SettingsError(f"'{variable.name}' has no statistic '{asked.statistic}'. {hint}")
    return groupings(sample, variable)


METHOD = Method(
    plan=plan,
    report=report,
    rules=RULES,
    for_release=for_release,
    restricted=frozenset({"completed", "raked_weights"}),
    summary=summary,
)
