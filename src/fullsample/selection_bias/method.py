"""The selection-bias method: one unit of work for each variable, and one to make the tables."""

from collections import defaultdict
from functools import partial

from fullsample.errors import Faults
from fullsample.method import Method, Plan
from fullsample.readers.kinds import as_needed
from fullsample.selection_bias import results
from fullsample.selection_bias.assess import Job, assess
from fullsample.selection_bias.disclosure import RULES
from fullsample.selection_bias.evaluation import evaluate
from fullsample.selection_bias.jobs import jobs
from fullsample.selection_bias.report import report, summary
from fullsample.study import Study
from fullsample.tables import Note, Tables, notes_table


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


METHOD = Method(plan, report, rules=RULES, summary=summary)
