"""What the margins say of the population by themselves, with no help from the participants."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
import polars as pl

from fullsample.core.labels import in_order
from fullsample.core.margins import MarginTable, population_size
from fullsample.core.study import Study
from fullsample.core.text import listed
from fullsample.readers.meaning import distinct


def gives(table: MarginTable, variables: Sequence[str], survey: pl.DataFrame) -> str:
    """Whether a table counts people by all these together: `yes`, `no`, or `partly` where it has
    wider groups than the survey or is only for some people."""
    if not set(variables) <= set(table.variables):
        return "no"
    exact = set(table.where) <= set(variables)
    for variable in variables:
        axis, held = table.variables.index(variable), distinct(survey[variable])
        # Those whom a `where` leaves out are one more group, found by subtraction.
        places = [table.places[axis].get(label, -1) for label in held]
        exact &= table.columns[axis] == variable and len(set(places)) == len(places)
    return "yes" if exact else "partly"


def associations(study: Study, tables: Sequence[MarginTable]) -> Iterator[tuple[str | None, ...]]:
    """Each pair of cell variables, each larger set that a table gives, and all of them together."""
    assert study.wave.cells is not None
    columns = study.wave.cells.columns
    sets: list[tuple[str, ...]] = [*combinations(columns, 2)]
    sets += [tuple(c for c in columns if c in table.variables) for table in tables]
    for variables in dict.fromkeys(each for each in (*sets, columns) if len(each) > 1):
        found = {table.name: gives(table, variables, study.survey) for table in tables}
        known = next(each for each in ("yes", "partly", "no") if each in found.values())
        names = [name for name in found if found[name] == known != "no"]
        yield " by ".join(variables), known, listed(names) or None


def people_by(study: Study, variables: Sequence[str]) -> pl.DataFrame | None:
    """Everybody by these variables, with the count in the last column, if a table gives that."""
    total = population_size(study.margins)
    for table in sorted(study.margins, key=lambda each: not each.whole):
        if gives(table, variables, study.survey) != "yes" or not (
            table.whole or len(variables) == 1
        ):
            continue
        labels = [table.labels(variable) for variable in variables]
        codes = [table.codes(variable) for variable in variables]
        level = np.ravel_multi_index(codes, [len(each) for each in labels])
        people, rows = np.bincount(level, table.people), list(product(*labels))
        if not table.whole:
            inside = table.places[table.variables.index(variables[0])]
            rest = in_order(set(distinct(study.survey[variables[0]])) - inside.keys())
            people, rows = np.r_[people, [total - people.sum()] * len(rest)], [*rows, *zip(rest)]
        cells = pl.DataFrame(rows, list(variables), orient="row")
        return cells.with_columns(pl.Series("(people)", people))
    return None
