"""Chain event graphs as a method of the wave."""

from functools import partial

import polars as pl

from fullsample.core.errors import Faults
from fullsample.core.method import Method, Plan
from fullsample.core.notes import notes_table
from fullsample.core.study import Study
from fullsample.core.tables import Tables, merge
from fullsample.methods.event_graphs import disclosure, report
from fullsample.methods.event_graphs.analysis import Analysis, about
from fullsample.methods.event_graphs.counts import by_source, count_people
from fullsample.methods.event_graphs.notes import search_notes, section_notes
from fullsample.methods.event_graphs.outcomes import refuse_undeclared_labels
from fullsample.methods.event_graphs.settings import EventGraph
from fullsample.methods.event_graphs.tables import CELLS, TABLES
from fullsample.readers.kinds import as_needed


def plan(study: Study) -> list[Plan]:
    faults, plans = Faults(), {}
    for sections in by_source(study.wave):
        source, counted = sections[0].name, []
        weighted = sections[0].reads_survey and _weights_vary(study)
        with faults.gather(), about(source):
            counted = count_people(sections, as_needed(study, sections[0]).survey)
        for section, counts in zip(sections, counted, strict=False):
            with faults.gather():
                analysis, survey = Analysis.of(section, counts), study.wave.survey
                files = [survey] if section.reads_survey and survey else [section, *section.studies]
                with about(section.name):
                    refuse_undeclared_labels(analysis.model, files)
                work = partial(_estimate, analysis, source, weighted)
                plans[section.name] = Plan(f"event graph {section.name}", {"fit": work})
    faults.raise_any()
    return [plans[section.name] for section in study.wave.all(EventGraph)]


def _weights_vary(study: Study) -> bool:
    survey = study.wave.survey
    columns = filter(None, (survey.weight, survey.design_weight)) if survey else ()
    return any(study.survey[column].n_unique() > 1 for column in columns)


def _estimate(analysis: Analysis, source: str, weighted: bool, _: None) -> Tables:
    model, graphs = analysis.model, analysis.fit()
    notes = list(section_notes(model, graphs[model.section.name], weighted))
    for name, graph in graphs.items():
        notes += search_notes(name, analysis.model_of(name), graph)
    cells = model.counts.cells.select(
        pl.lit(model.section.name).alias("section"), pl.lit(source).alias("source"), pl.all()
    )
    parts = analysis.counted(graphs), analysis.judged(graphs), {CELLS.name: cells}
    return merge([*parts, notes_table("event_graph", notes)])


METHOD = Method(
    plan=plan,
    report=report.sections,
    files=report.files,
    tables=TABLES,
    for_release=disclosure.for_release,
    summary=report.summary,
)
