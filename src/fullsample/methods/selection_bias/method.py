"""The selection-bias method: one unit of work for each variable, and one to make the tables."""

from collections import defaultdict
from functools import partial

from fullsample.core.errors import Faults
from fullsample.core.method import Method, Plan
from fullsample.core.study import Study
from fullsample.core.tables import Note, Tables, notes_table
from fullsample.methods.selection_bias import results
from fullsample.methods.selection_bias.assess import Job, assess
from fullsample.methods.selection_bias.disclosure import RULES
from fullsample.methods.selection_bias.evaluation import evaluate
from fullsample.methods.selection_bias.jobs import jobs
from fullsample.methods.selection_bias.report import report, summary
from fullsample.readers.kinds import as_needed


def plan(study: Study) -> list[Plan]:
    work, notes, faults = list[Job](), list[Note](), Faults()
    for section in study.wave.selection_bias:
        with faults.gather():
            found, made = jobs(as_needed(study, section.needs(study.wave)), section)
            work += found
            notes += made
    faults.raise_any()
    batches = [partial(assess, job) for job in work]
    return [Plan("selection bias", {"tables": partial(_tables, notes)}, batches)]


def _tables(notes: list[Note], parts: list[tuple[results.Rows, list[Note]]]) -> Tables:
    rows: results.Rows = defaultdict(list)
    for part, _ in parts:
        for table, found in part.items():
            rows[table] += found
    tables = results.as_tables(rows)
    if results.TRUTH in tables:
        tables[results.EVALUATION] = evaluate(tables[results.TRUTH])
    return tables | notes_table("selection_bias", notes + [n for _, made in parts for n in made])


METHOD = Method(plan=plan, report=report, rules=RULES, summary=summary)
