"""Whom a row of results is about. Rows about the same people, in any scenario, make one claim."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from fullsample.core.labels import domain_name, fold
from fullsample.core.rules import Margins, Trait

Levels = frozenset[tuple[str, str]]
"""A domain, as its columns and their folded labels."""


class Topic(NamedTuple):
    """What is said of a domain."""

    variable: str | None = None
    trait: Trait | None = None
    detail: tuple[tuple[str, object], ...] = ()
    table: str = ""
    """Keeps apart the tables that name no trait."""
    over: str | None = None
    """The column over whose levels it is standardised."""


class Claim(NamedTuple):
    topic: Topic
    levels: Levels | None
    """None for a domain that the survey's columns do not describe."""


def claims(
    name: str, table: pl.DataFrame, margins: Margins | None, columns: Iterable[str]
) -> list[tuple[Claim, ...]]:
    """Each row's claims: one for each domain that it names. `columns` are the survey's."""
    if margins is None:
        return [()] * len(table)
    known = sorted(columns, key=len, reverse=True)
    starts = re.compile(f"(?:^|,)({'|'.join(map(re.escape, known))})=")

    @cache
    def levels(domain: str) -> Levels | None:
        before, *parts = starts.split(domain)
        if before and domain != "all":
            return None
        return frozenset(zip(parts[::2], map(fold, parts[1::2]), strict=True))

    def values(column: str | None) -> list[Any]:
        found = table[column].to_list() if column in table.columns else [None] * len(table)
        return [tuple(each) if isinstance(each, list) else each for each in found]

    @cache
    def made(variable: str | None, over: str | None, *rest: Any) -> tuple[Claim, ...]:
        detail = tuple(zip(margins.detail, rest, strict=False))
        topic = Topic(variable, margins.trait, detail, "" if margins.trait else name, over)
        named = (each if isinstance(each, tuple) else [each] for each in rest[len(detail) :])
        return tuple(Claim(topic, levels(domain)) for domain in [*chain(*named)] or ["all"])

    read = (margins.variable, margins.over, *margins.detail, *margins.domains)
    return list(map(made, *map(values, read)))


def term_domains(people: pl.DataFrame, terms: Iterable[Iterable[str]]) -> list[str]:
    """The groups whose sums a regression on these products of columns can give back."""
    found = ["all"]
    for term in terms:
        parts = [people[name] for name in dict.fromkeys(term) if name in people.columns]
        if parts := [part for part in parts if part.dtype == pl.String or part.n_unique() <= 3]:
            levels = pl.DataFrame(parts).drop_nulls().unique().cast(pl.String)
            found += sorted(map(domain_name, levels.iter_rows(named=True)))
    return found
