"""Whom a row of results is about. Rows about the same people, in any scenario, make one claim."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import polars as pl

from fullsample.labels import fold
from fullsample.release.rules import Margins, Trait

Levels = frozenset[tuple[str, str]]
"""A domain, as its columns and their folded labels."""


class Topic(NamedTuple):
    """What is said of a domain."""

    variable: str | None = None
    trait: Trait | None = None
    detail: tuple[tuple[str, object], ...] = ()
    table: str = ""
    """Keeps apart the tables that name no trait."""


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

    found = []
    for row in table.iter_rows(named=True):
        detail = tuple((column, row.get(column)) for column in margins.detail)
        variable = row.get(margins.variable)
        topic = Topic(variable, margins.trait, detail, "" if margins.trait else name)
        domains = [row[column] for column in margins.domains] or ["all"]
        found.append(tuple(Claim(topic, levels(domain)) for domain in domains))
    return found
