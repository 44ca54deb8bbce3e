"""Chain event graphs as a method of the wave."""

from fullsample.errors import Faults
from fullsample.event_graphs.analysis import Analysis
from fullsample.method import Method, Plan
from fullsample.study import Study


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), []
    for section in study.wave.event_graph:
        with faults.gather():
            plans.append(
                Plan(f"event graph {section.name}", {"fit": Analysis.of(section, study).run})
            )
    faults.raise_any()
    return plans


METHOD = Method(plan)
