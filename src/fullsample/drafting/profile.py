"""What a file seems to hold, judged from its column names and its commonest values."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import in_order, span
from fullsample.core.sources import Counts
from fullsample.readers.columns import read_numbers
from fullsample.readers.formats import open_table
from fullsample.readers.grid import StackedBlocksError
from fullsample.readers.meaning import Recode, codes
from fullsample.readers.table import Table, name_key
from fullsample.readers.totals import is_total_word

USUAL_NAMES = {
    "id": r"(.* )?(id|serial|seqn)|.?serial.?",
    "weight": r"(?!base|design|body).*(weight|wt|wgt)|wt(int|mec).*",
    "design_weight": r"(base|design) ?(weight|wt)",
    "consent": r".*consent.*",
    "strata": r".*strat(a|um)|sdmvstra",
    "psu": r".*psu|cluster",
    "calls": r"(n |number of )?(calls|attempts|reminders)",
    "count": r"count|n|freq(uency)?|pop(ulation)?|people|persons|number.*|total|value|deaths",
    "sex": r"sex|gender|riagendr",
    "age": r"age( ?(group|band|grp))?|ridageyr",
    "deprivation": r".*(depriv|imd|decile|quintile).*",
    "answer": r".*(units|drink|alcohol).*",
    "birth_date": r"dob|.*birth.*",
    "admission": r".*admi.*date.*|date.*admi.*",
    "death": r".*death.*date.*|date.*death.*|dod",
    "diagnosis": r".*(condition|diag|cause|icd).*",
    "forename": r"(fore|first|given) ?name",
    "surname": r"(sur|last|family) ?name",
    "postcode": r"(post|zip) ?code",
}
FEWEST = 5
"""A value that fewer people have is never written into a draft."""
_MOST_LEVELS = 130


def seems(column: str, role: str) -> bool:
    return bool(re.fullmatch(USUAL_NAMES[role], name_key(column)))


@dataclass(frozen=True, repr=False)
class Profile:
    path: Path
    table: Table
    blocks: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path) -> "Profile":
        try:
            return cls(path, open_table(path, Counts(file=path), (), whole=True))
        except StackedBlocksError as error:
            if not error.labels:
                raise
            name = "sex" if any("male" in label.lower() for label in error.labels) else "block"
            layout = Counts(file=path, blocks={name: tuple(error.labels)})
            return cls(path, open_table(path, layout, (), whole=True), error.labels)

    @cached_property
    def across(self) -> list[str]:
        """The headings that are ages or years, where there are enough to mean a wide table."""
        found = [name for name in self.table.header if span(name)]
        return found if len(found) >= 3 else []

    @cached_property
    def columns(self) -> list[str]:
        header, skipped = self.table.header, {"", *self.across, *self.blocks}
        named = (name for name in header if name not in skipped and header.count(name) == 1)
        return [name for name in named if not (self.across and is_total_word(name))]

    @property
    def is_counts(self) -> bool:
        return bool(self.across or (self.first("count") and not self.first("weight")))

    def all(self, role: str) -> Iterator[str]:
        return (column for column in self.columns if seems(column, role))

    def first(self, role: str) -> str | None:
        return next(self.all(role), None)

    def codes(self, column: str) -> list[str]:
        """A category's common codes, totals and codes for no answer aside; else nothing."""
        found = codes(self.table, column).drop_nulls().alias("code").value_counts()
        if len(found) > _MOST_LEVELS:
            return []
        meaning = Recode(self.table, column)
        common = found.filter(pl.col("count") >= (1 if self.is_counts else FEWEST))["code"]
        return in_order(
            c for c in common if meaning.of(c) and not (is_total_word(c) or c[0] == "-")
        )

    def labels(self, column: str) -> list[str]:
        """The same, by their value labels where all have one."""
        names, found = Recode(self.table, column).book.names, self.codes(column)
        return [names[c].strip() for c in found] if names.keys() >= set(found) else found

    def numbers(self, column: str) -> pl.Series | None:
        """The column, if it is one of numbers. Value labels and declared codes are ignored."""
        plain = replace(self.table, codebooks={})
        with suppress(InputError):
            values, unread = read_numbers(plain, column)
            return None if unread.any() else values.drop_nulls()
        return None
