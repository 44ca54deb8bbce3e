"""Turn the margins as they were read into tables that agree, and that hold every participant."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fullsample.core.errors import Faults, InputError
from fullsample.core.margins import MarginCounts, MarginTable
from fullsample.core.standard_tables import ASSOCIATIONS_KNOWN, MARGINS
from fullsample.core.study import Study
from fullsample.readers.kinds import with_non_consenters
from fullsample.readers.margins.bands import NO_BAND
from fullsample.readers.margins.known import associations
from fullsample.readers.margins.levels import in_levels, refuse_uncounted
from fullsample.readers.margins.reconcile import reconciled
from fullsample.readers.margins.stored import as_tables


def with_margins(study: Study) -> Study:
    """Fill `study.margins` and the tables that describe them, once the cells are counted."""
    wave, faults, given = study.wave, Faults(), []
    assert wave.cells is not None
    # Whoever has no link has no cell; with no outcome, those who refused linkage count too.
    exempt = [*wave.supplied().survey, *wave.cells.columns]
    survey = study.survey if wave.cells.outcomes else with_non_consenters(study).survey
    for counts in (*_population(study), *study.margin_counts):
        with faults.gather():
            if (counts.people < 0).any():
                raise InputError(f"{counts.name} has a negative count. Ask its publisher for it.")
            given.append(in_levels(counts, survey, exempt))
            refuse_uncounted(given[-1], survey)
    faults.raise_any()
    if unknown := [c for c in wave.cells.columns if not any(c in t.variables for t in given)]:
        raise InputError(
            f"No [[margin]] counts people by '{unknown[0]}', so nothing can be corrected for it. "
            f'If a table calls it something else, say so: columns = {{ "{unknown[0]}" = "..." }}. '
            "If one counts only those who have it, give that one `where`. Otherwise take it out "
            "of [cells]: results can still be given by it."
        )
    tolerances = [*[0.0] * bool(wave.population), *(each.tolerance for each in wave.margin)]
    tables = reconciled(given, tolerances)
    for place, table in enumerate(tables):
        study, tables[place] = _without_blanks(study, table, exempt)
    return replace(study, margins=tuple(tables)).with_tables(
        MARGINS.from_rows(map(_summary, given, tables)),
        ASSOCIATIONS_KNOWN.from_tuples(associations(study, tables)),
        as_tables(tables),
    )


def _without_blanks(
    study: Study, table: MarginTable, exempt: Sequence[str]
) -> tuple[Study, MarginTable]:
    """Those outside a table's `where` may have no value of its variables, as people who are not
    patients have no ward. They need a cell all the same, so the table gets a filled copy."""
    columns = list(table.columns)
    for place, column in enumerate(table.columns):
        frames = {
            key: rows for key in ("survey", "non_consenters") if len(rows := getattr(study, key))
        }
        if (
            table.where
            and column not in exempt
            and any(f[column].has_nulls() for f in frames.values())
        ):
            columns[place] = name = f"{column} (in {table.name})"
            for key, rows in frames.items():
                filled = rows.with_columns(rows[column].fill_null(NO_BAND).alias(name))
                study = replace(study, **{key: filled})
    return study, replace(table, columns=tuple(columns))


def _population(study: Study) -> list[MarginCounts]:
    assert study.wave.cells is not None
    if not study.wave.population:
        return []
    names = {f"c{i}": column for i, column in enumerate(study.wave.cells.columns)}
    labels = study.cells.select(list(names)).rename(names)
    return [MarginCounts("[population]", labels, study.cells["people"])]


def _summary(given: MarginTable, used: MarginTable) -> dict[str, object]:
    some = given.people > 0
    among = (f"{each}={' or '.join(given.labels(each))}" for each in given.where)
    sizes = zip(given.variables, given.shape, strict=True)
    return {
        "margin": given.name,
        "variables": ", ".join(v for v, size in sizes if size > 1 or v not in given.where),
        "among": ", ".join(among) or "everyone",
        "total": round(given.people.sum()),
        "used": round(used.people.sum()),
        "difference": round(used.people.sum() / given.people.sum() - 1, 8) + 0.0,
        "largest_change": round(np.abs(used.people[some] / given.people[some] - 1).max(), 8),
    }
