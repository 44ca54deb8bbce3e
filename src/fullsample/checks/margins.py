"""Hold each published margin to the checks that a table of cells must meet."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.checks import labels, rates
from fullsample.checks.evidence import Evidence
from fullsample.checks.order import category_order
from fullsample.checks.sources import Comparator, Sources
from fullsample.checks.table import PopulationTable
from fullsample.core.check_settings import CheckName, ControlTotal
from fullsample.core.errors import SettingsError
from fullsample.core.labels import find
from fullsample.core.margins import MarginCounts, MarginTable, population_size
from fullsample.core.study import Study
from fullsample.readers.margins.overlap import SharedGroups
from fullsample.stats.factors import Factor
from fullsample.stats.types import Floats, Ints


def tables(study: Study, controls: Sequence[ControlTotal]) -> list[PopulationTable]:
    """Each margin as it was published. A control total is for the first that can give it."""
    left, found = list(controls), []
    for source, counts in zip(study.wave.margin, study.margin_counts, strict=True):
        rows = _rows(counts)
        own = [each for each in left if _gives(rows, counts, each)]
        left = [each for each in left if each not in own]
        named = {column for each in own for column in each.where}
        columns = [c for c in rows.columns if c in named or not _is_implied(rows, c)]
        keys = [f"c{place}" for place in range(len(columns))]
        cells = pl.DataFrame([*map(pl.Series.alias, map(rows.get_column, columns), keys)])
        if not columns:
            cells, keys, columns = pl.DataFrame({"c0": ["all"] * len(counts.people)}), ["c0"], [""]
        cells = (
            cells.with_columns(n=counts.people)
            .group_by(keys)
            .agg(people=pl.sum("n"), population_rows=pl.len(), smallest_row=pl.min("n"))
        )
        checks = study.wave.checks.model_copy(update={"control_totals": tuple(own)})
        table = PopulationTable(cells.sort(keys), tuple(columns), checks, True, counts.name)
        found.append(replace(table, sparse=source.sparse))
    if left:
        whom = ", ".join(f"{column} = '{label}'" for column, label in left[0].where.items())
        raise SettingsError(
            f"checks.control_totals: no table counts the people with {whom}. Name columns and "
            "labels that one [[margin]] has."
        )
    return found


def _rows(counts: MarginCounts) -> pl.DataFrame:
    """Its labels, with a column for each variable of `where`."""
    added = {c: labels for c, labels in counts.where.items() if c not in counts.labels.columns}
    size = len(counts.people)
    more = (pl.Series(column, [" or ".join(labels)] * size) for column, labels in added.items())
    return pl.DataFrame([*counts.labels, *more])


def _gives(rows: pl.DataFrame, counts: MarginCounts, control: ControlTotal) -> bool:
    wanted = control.where
    if not counts.where.keys() <= wanted.keys() <= set(rows.columns):
        return False
    return all(find(label, rows[column].unique()) for column, label in wanted.items())


def _is_implied(rows: pl.DataFrame, column: str) -> bool:
    """Whether another column's labels lie within this one's, as districts lie in regions."""
    sizes = {each.name: each.n_unique() for each in rows}
    return any(sizes[column] < sizes[other] == rows.n_unique([column, other]) for other in sizes)


def evidence(study: Study, sources: Sources, rate: float) -> Iterator[dict[CheckName, Evidence]]:
    """For each comparison that the margins allow. `rate` is the share of the invited who count."""
    assert study.wave.cells is not None
    wholes = [table for table in study.margins if table.whole]
    for table in study.margins[bool(study.wave.population) :]:
        if table.whole:
            compared = [_whole(table, sources, study.wave.cells.outcomes)]
        else:
            compared = [*_parts(table, wholes, sources, study.wave.cells.outcomes)]
        for each in compared:
            people = each.references[0]
            found: dict[CheckName, Evidence] = {
                "labels_agree": labels.labels_agree(each),
                "category_order": category_order(each),
                "outcomes_alike": rates.outcomes_alike(each, people),
            }
            if rate:
                found["outcomes_fit_response_rate"] = rates.outcomes_fit(each, people, rate)
                if table.whole or len(each.factors) == 1:
                    found["demographics_fit_response_rate"] = rates.demographics_fit(
                        each, people, rate
                    )
            if not (table.whole or each.factors[-1].name in study.wave.cells.outcomes):
                del found["outcomes_alike"]
            yield {name: value.about(table.name) for name, value in found.items()}


def _whole(table: MarginTable, sources: Sources, outcomes: Sequence[str]) -> Sources:
    variables = sorted(table.variables, key=lambda each: each in outcomes)
    factors = [Factor(v, tuple(table.labels(v)), table.codes(v)) for v in variables]
    level = table.level_of(sources.rows)
    demographics = sum(each not in outcomes for each in variables)
    return _beside(sources, [each[level] for each in factors], demographics, factors, table.people)


def _parts(
    table: MarginTable, wholes: Sequence[MarginTable], sources: Sources, outcomes: Sequence[str]
) -> Iterator[Sources]:
    """Those whom a table counts beside the rest, in all and by each variable that a table of
    everybody has too."""
    name, among = " and ".join(table.where), (" or ".join(table.labels(v)) for v in table.where)
    inside = " and ".join(among)
    side = Factor(name, (f"not {inside}", inside), (table.level_of(sources.rows) >= 0).astype(int))

    def split(groups: list[Factor], everybody: Floats, some: Floats) -> Sources:
        codes = np.indices((len(some), 2)).reshape(2, -1)
        theirs = [*(replace(f, codes=codes[0]) for f in groups), replace(side, codes=codes[1])]
        people = np.c_[np.maximum(everybody - some, 0), some].ravel()
        demographics = len(groups) + (not groups and name not in outcomes)
        return _beside(sources, [*groups, side], demographics, theirs, people)

    yield split([], wholes[0].people.sum(keepdims=True), table.people.sum(keepdims=True))
    for variable in (each for each in table.variables if each not in (*table.where, *outcomes)):
        options = [SharedGroups.of(w, table, [variable]) for w in wholes if variable in w.variables]
        if shared := max(options, key=lambda each: len(each.complete[0]), default=None):
            group: Ints = shared.group[0][shared.tables[0].level_of(sources.rows)]
            names = (shared.domain(g).labels[variable] for g in range(len(shared.complete[0])))
            yield split([Factor(variable, tuple(names), group)], *map(shared.totals, (0, 1)))


def _beside(
    sources: Sources, ours: list[Factor], demographics: int, theirs: list[Factor], people: Floats
) -> Sources:
    reference = Comparator("population", theirs, people)
    return replace(sources, factors=ours, demographics=demographics, references=[reference])


def holds_participants(study: Study) -> Evidence:
    """That no table of everybody is smaller than the sample. Reading has seen to each level."""
    people = population_size(study.margins)
    cells = pl.DataFrame({"people": [people], "participants": [len(study.survey)]})
    return labels.participants_have_population(cells)
