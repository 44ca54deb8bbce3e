from dataclasses import replace

from fullsample.core import roles
from fullsample.core.method import Method, Step
from fullsample.core.table_spec import TableSpec

from .settings import ToyTrim

TRIMMED = TableSpec("toy_trimmed", "Weights that were capped", {"people": roles.count()})


def trim(study):
    weight, most = study.survey[study.wave.survey.weight], study.wave.one(ToyTrim).most
    study = replace(study, survey=study.survey.with_columns(weight.clip(None, most)))
    return study.with_tables(TRIMMED.from_rows([{"people": int((weight > most).sum())}]))


METHOD = Method(step=Step("trim", trim), tables=[TRIMMED])
