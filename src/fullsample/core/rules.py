"""How a method says what may be released from its tables. What no rule names stays inside."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from fullsample.core.view import Row, View
    from fullsample.core.wave import BaseWave

Trait = Callable[["Row", "pl.Series"], "pl.Series | None"]


@dataclass(frozen=True)
class Margins:
    """Says which participants a row is about, so that no sum or difference of released rows, in
    this table or any other, rests on too few of them."""

    variable: str = "variable"
    """The column that names the survey's variable. A row is about those who answered it."""
    domains: tuple[str, ...] = ("domain",)
    """The columns that name a domain. With none, a row is about everybody."""
    trait: Trait | None = None
    """Given a row and the answers, says who is in its numerator. It may read the row's `detail`
    columns alone. Without it, a variable with two values is split by them."""
    detail: tuple[str, ...] = ()
    over: str | None = None
    """The column that names the survey's column over which a row is standardised, or is null."""
    terms: Callable[[BaseWave, str, str], Iterable[Sequence[str]]] | None = None
    """For a table of coefficients: given the wave and a row's `variable` and `model`, the model's
    terms. Coefficients give back the mean in each group that a term names, so the row is about
    each of those groups too."""


@dataclass(frozen=True)
class Rule:
    """A row's figures and counts are released together or withheld together.

    A rule with `labels` alone is for a table that holds no figure about people.
    """

    title: str
    """What the table shows, for the workbook's contents page."""
    labels: tuple[str, ...]
    """Columns that always leave: names, categories, settings, words with no figure from data."""
    figures: tuple[str, ...] = ()
    """Columns computed from people's records."""
    counts: tuple[str, ...] = ()
    """Counts of people, to be released rounded. Each must reach the threshold."""
    people: str | None = None
    """The column that counts the real people behind a row: never weights or synthetic rows. It
    leaves only if it is among `counts` too. Where it is null, the row's figures are withheld."""
    events: str | None = None
    """Real people in a share's numerator, or null. They and the rest must reach the threshold."""
    floors: tuple[str, ...] = ()
    """Other counts of real people behind a row, or nulls. Each must reach the threshold."""
    dominance: str | None = None
    """The share of a total that its two largest contributors make, or null."""
    parameters: str | None = None
    """How many parameters a model fitted to `people`; enough degrees of freedom must be left."""
    together: tuple[str, ...] = ()
    """Rows alike in these columns share their fate, as the parts of a known total must."""
    parts_of: tuple[str, ...] = ()
    """Rows alike in these columns add up to a known total. The smallest are withheld too, until
    the withheld rows would pass as one."""
    margins: Margins | None = None
    reliability: bool = True
    """Whether the figures are survey estimates, to be marked when `people` is low."""
    prepare: Callable[[pl.DataFrame, View], pl.DataFrame] | None = None
    """Adds columns that the rule names and the stored table lacks, or drops rows."""

    def __post_init__(self) -> None:
        if self.figures and not self.people:
            raise ValueError(f"The rule for '{self.title}' must say whom its figures rest on.")
