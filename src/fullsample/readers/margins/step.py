"""Turn the margins as they were read into tables that agree, and that hold every participant."""

from dataclasses import replace

from fullsample.core.errors import Faults
from fullsample.core.margins import MarginCounts
from fullsample.core.study import Study
from fullsample.readers.margins.levels import crossed


def with_margins(study: Study) -> Study:
    """Fill `study.margins`, once the cells are counted."""
    given, faults, tables = [*_population(study), *study.margin_counts], Faults(), []
    for counts in given:
        with faults.gather():
            tables.append(crossed(counts, study.survey))
    faults.raise_any()
    return replace(study, margins=tuple(each.table() for each in tables))


def _population(study: Study) -> list[MarginCounts]:
    assert study.wave.cells is not None
    if not study.wave.population:
        return []
    names = {f"c{i}": column for i, column in enumerate(study.wave.cells.columns)}
    labels = study.cells.select(list(names)).rename(names)
    return [MarginCounts("[population]", labels, study.cells["people"])]
