"""The parts behind the names in a set of tables.

A table holds a domain, a statistic or a note as text. Whatever writes that text also records its
parts here, and the glossary is stored with the tables, so that no reader has to take text apart.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import polars as pl

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.indicator import AnswerKind
from fullsample.core.labels import fold, in_order
from fullsample.core.statistic import Statistic

GLOSSARY = "glossary"
"""The table's name. It is stored under `restricted/`, and is never released."""
_SCHEMA = dict.fromkeys(("kind", "about", "name", "parts"), pl.String)

Entry = tuple[str, str, str, str]
"""The kind of thing, the variable or subject that it is about, its name, and its parts as JSON."""


@dataclass(frozen=True)
class ReleasedNote:
    """What a release needs to know of a note."""

    code: str
    text: str
    """Its wording with nothing that came from the data."""
    subject: str
    """Without the domain."""
    domain: str | None = None
    """The name of the domain whose answers it describes."""


@lru_cache(maxsize=16_384)
def domain_entry(domain: Domain) -> Entry:
    return "domain", "", domain.name, json.dumps(domain.levels)


def statistic_entry(variable: str, statistic: Statistic) -> Entry:
    return "statistic", variable, statistic.name, json.dumps(vars(statistic))


def kind_entry(variable: str, kind: AnswerKind | None) -> Entry:
    return "kind", "", variable, json.dumps(kind)


def title_entry(column: str, level: str, title: str) -> Entry:
    """What the survey's file calls a column or, with `level`, one of its codes."""
    return "title", column, level, json.dumps(title)


def order_entry(column: str, levels: Iterable[str]) -> Entry:
    return "order", column, "", json.dumps(list(levels))


def filter_entry(column: str, label: str, rows: int) -> Entry:
    """How many of a file's rows hold a label which one of its filters names."""
    return "filter", column, fold(label), json.dumps(rows)


def note_entry(subject: str, text: str, released: ReleasedNote) -> Entry:
    return "note", subject, text, json.dumps(vars(released))


def glossary_table(entries: Iterable[Entry]) -> dict[str, pl.DataFrame]:
    return {GLOSSARY: pl.DataFrame(list(dict.fromkeys(entries)), _SCHEMA, orient="row")}


class Glossary:
    """Looks names up. A name that was never recorded is a fault of ours, and raises KeyError."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._parts = {(kind, about, name): parts for kind, about, name, parts in entries}
        self._domains = {EVERYONE.name: EVERYONE}

    def extended(self, table: pl.DataFrame | None) -> Glossary:
        """This glossary, and the entries of a `GLOSSARY` table."""
        if table is None:
            return self
        return Glossary([*((*key, parts) for key, parts in self._parts.items()), *table.rows()])

    def domain(self, name: str) -> Domain:
        if name not in self._domains:
            self._domains[name] = Domain(tuple(map(tuple, self._look_up("domain", "", name))))
        return self._domains[name]

    def statistic(self, variable: str, name: str) -> Statistic:
        return Statistic(**self._look_up("statistic", variable, name))

    def note(self, subject: str, text: str) -> ReleasedNote:
        return ReleasedNote(**self._look_up("note", subject, text))

    def find_domain(self, name: str) -> Domain | None:
        return self.domain(name) if ("domain", "", name) in self._parts else None

    def find_statistic(self, variable: str | None, name: str) -> Statistic | None:
        known = variable is not None and ("statistic", variable, name) in self._parts
        return self.statistic(str(variable), name) if known else None

    def rows_holding(self, column: str, label: str) -> int:
        """For a label that a filter names; 0 where the run did not count."""
        return int(self._parts.get(("filter", column, fold(label)), 0))

    def title(self, column: str, level: str = "") -> str | None:
        """What the survey's file calls a column, or a level that tables give as its code."""
        title: str | None = json.loads(self._parts.get(("title", column, level), "null"))
        return title

    def titles(self) -> dict[str, str]:
        """Those of all the columns that have one."""
        named = (column for kind, column, level in self._parts if kind == "title" and not level)
        return {column: str(self.title(column)) for column in named}

    def listed(self, column: str) -> list[str]:
        """A column's levels in the survey's own order, if it has one."""
        return list(json.loads(self._parts.get(("order", column, ""), "[]")))

    def in_order(self, column: str, levels: Iterable[str]) -> list[str]:
        """These levels, each once, as the survey lists them; any others follow in reading order."""
        listed = self.listed(column)
        places = {fold(label): place for place, label in reversed(list(enumerate(listed)))}
        return sorted(in_order(levels), key=lambda label: places.get(fold(label), len(listed)))

    def kinds(self) -> dict[str, AnswerKind]:
        """The kind that the run settled on for each variable."""
        return {name: json.loads(v) for (kind, _, name), v in self._parts.items() if kind == "kind"}

    def _look_up(self, kind: str, about: str, name: str) -> Any:
        return json.loads(self._parts[kind, about, name])
