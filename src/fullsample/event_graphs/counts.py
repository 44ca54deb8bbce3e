"""Read a section's people and count them by their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fullsample import database
from fullsample.errors import Faults, InputError
from fullsample.event_graphs.settings import STUDY, EventGraph
from fullsample.event_graphs.tree import (
    MISSING,
    MOST_EDGES,
    UNRECORDED,
    Condition,
    Path,
    too_large,
)
from fullsample.labels import fold
from fullsample.readers import read

MOST_LABELS = 50
MOST_PEOPLE = 10**10


@dataclass(frozen=True, repr=False)
class Counts:
    """`cells` holds the labels of `variables` in c0, c1, ..., null where one does not apply."""

    variables: tuple[str, ...]
    cells: pl.DataFrame

    def column(self, variable: str) -> pl.Series:
        return self.cells[f"c{self.variables.index(variable)}"]

    def labels(self, variable: str) -> list[str]:
        return sorted(self.column(variable).drop_nulls().unique())

    def paths(self, variables: Sequence[str]) -> list[Path]:
        """The same people, counted by these variables alone."""
        cells = _count([self.column(variable) for variable in variables], self.cells["people"])
        if len(cells) > MOST_EDGES * len(variables):
            raise too_large()
        return [
            ({v: label for v, label in zip(variables, row, strict=True) if label}, people)
            for *row, people in cells.iter_rows()
        ]

    def relabelled(self, variable: str, labels: Mapping[str, str]) -> "Counts":
        return Counts(
            self.variables, self.cells.with_columns(self.column(variable).replace(labels))
        )

    def unrecorded(self) -> list[Condition]:
        """What pooling rules out: a study recorded a variable for all its people or for none."""
        rules: list[Condition] = []
        for study in self.labels(STUDY):
            own = Counts(self.variables, self.cells.filter(self.column(STUDY) == study))
            for variable in self.variables:
                labels, seen = set(self.labels(variable)), own.labels(variable)
                if seen == [UNRECORDED]:
                    rules.append({STUDY: {study}, variable: labels - {UNRECORDED}})
                elif UNRECORDED in labels and UNRECORDED not in seen:
                    rules.append({STUDY: {study}, variable: {UNRECORDED}})
        return rules


def count_people(section: EventGraph, survey: pl.DataFrame) -> Counts:
    names = list(dict.fromkeys((*section.variables, *section.missing_reasons.values())))
    faults, parts = Faults(), []
    if section.reads_survey:
        parts.append(_count_rows(survey, names, section.count))
    elif section.file is not None:
        rows = read(section.file, section, section.columns(section.count))
        parts.append(_count_rows(rows, names, section.count))
    for study in section.studies:
        with faults.gather():
            columns = section.columns(study.count)
            optional = [name for name in columns if name != study.count]
            rows = read(study.file, study, columns, optional=optional)
            absent = {v: UNRECORDED if v in section.variables else None for v in optional}
            added = {name: label for name, label in absent.items() if name not in rows.columns}
            if set(added) == set(optional):
                raise InputError(f"study '{study.name}' has none of the variables. Check its file.")
            added[STUDY] = study.name
            rows = rows.with_columns(pl.lit(v, pl.String).alias(k) for k, v in added.items())
            parts.append(_count_rows(rows, names, study.count))
    faults.raise_any()
    cells = pl.concat(parts)
    if cells.is_empty():
        raise InputError("there are no people to count. Check the file and its filters.")
    raw = {name: _one_spelling(name, cells[:, i], section.skip) for i, name in enumerate(names)}
    columns = [
        _with_missing(name, raw[name], raw.get(section.missing_reasons.get(name, "")))
        .replace(section.skip, None)
        .alias(f"c{i}")
        for i, name in enumerate(section.variables)
    ]
    return Counts(section.variables, pl.DataFrame([*columns, cells["people"]]))


def _count_rows(rows: pl.DataFrame, names: Sequence[str], count: str | None) -> pl.DataFrame:
    people = rows.get_column(count) if count else pl.ones(len(rows), eager=True)
    if len(bad := ((people < 0) | (people != people.round())).fill_null(True).arg_true()):
        raise InputError(
            f"column '{count}' is empty, negative or fractional in {len(bad):,} of its rows, first "
            f"in row {bad[0] + 1} of the data. Give whole numbers of people, never survey weights."
        )
    if people.sum() > MOST_PEOPLE:
        raise InputError(f"column '{count}' sums to over {MOST_PEOPLE:,}. Give numbers of people.")
    return _count([_as_labels(rows.get_column(name)) for name in names], people.cast(pl.Int64))


def _as_labels(column: pl.Series) -> pl.Series:
    """A survey column is numeric when another section reads it so."""
    if column.dtype == pl.String:
        return column
    return column.cast(pl.String).str.strip_suffix(".0")


def _count(labels: Sequence[pl.Series], people: pl.Series) -> pl.DataFrame:
    answers = {f"c{i}": column for i, column in enumerate(labels)} | {"people": people}
    return database.query("event_graphs/count_paths", {"answers": pl.DataFrame(answers)})


def _one_spelling(name: str, column: pl.Series, skip: str) -> pl.Series:
    """Pooled files may spell a label differently, and any file may so spell the special ones."""
    labels = column.drop_nulls().unique().sort()
    if len(labels) > MOST_LABELS * 2 or len(set(map(fold, labels))) > MOST_LABELS:
        raise InputError(
            f"column '{name}' is past the limit of {MOST_LABELS} labels. Group its values."
        )
    spelling = {fold(label): label for label in (MISSING, UNRECORDED, skip)}
    changes = {label: spelling.setdefault(fold(label), label) for label in labels}
    return column.replace(changes) if changes else column


def _with_missing(name: str, column: pl.Series, reasons: pl.Series | None) -> pl.Series:
    if column.has_nulls() and (column == MISSING).any():
        raise InputError(
            f"column '{name}' has both empty values and the label '{MISSING}', which is the name "
            "of their edge. Recode that label, or declare it a missing code."
        )
    column = column.fill_null(MISSING)
    if reasons is None:
        return column
    return (f"{MISSING}: " + reasons).zip_with((column == MISSING) & reasons.is_not_null(), column)
