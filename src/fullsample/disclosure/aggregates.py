"""What a row of results sums, and over whom.

Rows that sum the same thing over the same people, in any table or scenario, are one aggregate,
and are released or withheld together.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from fullsample.core.domain import EVERYONE, Domain
from fullsample.core.indicator import IndicatorSettings
from fullsample.core.labels import fold
from fullsample.core.rules import Margins, Trait
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS, CONSENTED

Levels = frozenset[tuple[str, str]]
"""A domain's columns and labels, in no order and whatever their spelling."""


class Quantity(NamedTuple):
    """What is summed over a domain."""

    variable: str | None = None
    trait: Trait | None = None
    detail: tuple[tuple[str, object], ...] = ()
    """The row's values from which `trait` tells who is in the numerator."""
    table: str = ""
    """Keeps apart the tables that name no trait."""
    over: str | None = None
    """The column over whose levels it is standardised."""


class Aggregate(NamedTuple):
    quantity: Quantity
    levels: Levels | None
    """None for a domain that the survey's columns do not describe."""


def levels_of(domain: Domain) -> Levels:
    return frozenset((column, fold(label)) for column, label in domain.levels)


def aggregates(
    name: str, table: pl.DataFrame, margins: Margins | None, view: View
) -> list[tuple[Aggregate, ...]]:
    """For each row of the table `name`, an aggregate for each domain that it is about."""
    if margins is None:
        return [()] * len(table)
    people = view.tables.get(BASIS, pl.DataFrame())
    known = set(people.columns)
    consenters, linked = Domain.of({CONSENTED: "1"}), set[str | None]()
    for section in view.wave.all(IndicatorSettings) if CONSENTED in known else ():
        if name in section.implementation().rules and section.uses_linkage(view.wave):
            linked |= {None, *view.wave.linked_columns(), *(i.column for i in section.indicators)}

    def values(column: str | None) -> list[Any]:
        return table[column].to_list() if column in table.columns else [None] * len(table)

    @cache
    def groups_in_model(variable: str, model: str) -> list[Domain]:
        terms = margins.terms(view.wave, variable, model) if margins.terms else ()
        return [EVERYONE, *term_domains(people, terms)]

    @cache
    def of_row(variable: str, over: str | None, model: str, *rest: Any) -> tuple[Aggregate, ...]:
        detail = tuple(zip(margins.detail, rest, strict=False))
        quantity = Quantity(variable, margins.trait, detail, "" if margins.trait else name, over)
        names = [name for name in rest[len(detail) :] if name is not None]
        named = [*map(view.glossary.domain, names)] or [EVERYONE]
        named = [each & consenters if variable in linked else each for each in named]
        about = (each & group for each in named for group in groups_in_model(variable, model))
        return tuple(
            Aggregate(quantity, levels_of(each) if each.labels.keys() <= known else None)
            for each in about
        )

    model = "model" if margins.terms else None
    read = (margins.variable, margins.over, model, *margins.detail, *margins.domains)
    return list(map(of_row, *map(values, read)))


def term_domains(people: pl.DataFrame, terms: Iterable[Sequence[str]]) -> list[Domain]:
    """The groups whose sums a regression on these products of columns can give back."""
    found: list[Domain] = []
    for term in terms:
        parts = [people[name] for name in dict.fromkeys(term) if name in people.columns]
        if parts := [part for part in parts if part.dtype == pl.String or part.n_unique() <= 3]:
            levels = pl.DataFrame(parts).drop_nulls().unique().cast(pl.String)
            found += sorted(map(Domain.of, levels.iter_rows(named=True)), key=lambda d: d.name)
    return found
