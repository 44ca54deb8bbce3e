"""Turn the margins as they were read into tables that agree, and that hold every participant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fullsample.core.errors import Faults, InputError
from fullsample.core.margins import MarginCounts, MarginTable
from fullsample.core.standard_tables import ASSOCIATIONS_KNOWN, MARGINS
from fullsample.core.study import Study
from fullsample.core.text import listed
from fullsample.readers.margins.levels import in_levels, refuse_uncounted
from fullsample.readers.margins.reconcile import reconciled
from fullsample.readers.margins.stored import as_tables
from fullsample.readers.meaning import distinct


def with_margins(study: Study) -> Study:
    """Fill `study.margins` and the tables that describe them, once the cells are counted."""
    wave, faults, given = study.wave, Faults(), []
    assert wave.cells is not None
    for counts in (*_population(study), *study.margin_counts):
        with faults.gather():
            if (counts.people < 0).any():
                raise InputError(f"{counts.name} has a negative count. Ask its publisher for it.")
            given.append(in_levels(counts, study.survey))
            refuse_uncounted(given[-1], study)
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
    return replace(study, margins=tuple(tables)).with_tables(
        MARGINS.from_rows(map(_summary, given, tables)),
        ASSOCIATIONS_KNOWN.from_tuples(_associations(study, tables)),
        as_tables(tables),
    )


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


def gives(table: MarginTable, variables: Sequence[str], study: Study) -> str:
    """Whether a table counts people by all these together: `yes`, `no`, or `partly` where it has
    wider groups than the survey or is only for some people."""
    if not set(variables) <= set(table.variables):
        return "no"
    exact = set(table.where) <= set(variables)
    for variable in variables:
        axis, held = table.variables.index(variable), distinct(study.survey[variable])
        # Those whom a `where` leaves out are one more group, found by subtraction.
        places = [table.places[axis].get(label, -1) for label in held]
        exact &= table.columns[axis] == variable and len(set(places)) == len(places)
    return "yes" if exact else "partly"


def _associations(study: Study, tables: Sequence[MarginTable]) -> Iterator[tuple[str | None, ...]]:
    """Each pair of cell variables, each larger set that a table gives, and all of them together."""
    assert study.wave.cells is not None
    columns = study.wave.cells.columns
    sets: list[tuple[str, ...]] = [*combinations(columns, 2)]
    sets += [tuple(c for c in columns if c in table.variables) for table in tables]
    for variables in dict.fromkeys(each for each in (*sets, columns) if len(each) > 1):
        found = {table.name: gives(table, variables, study) for table in tables}
        known = next(each for each in ("yes", "partly", "no") if each in found.values())
        names = [name for name in found if found[name] == known != "no"]
        yield " by ".join(variables), known, listed(names) or None
