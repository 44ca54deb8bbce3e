"""What may be released from a table. A `TableSpec` makes its rule from its columns' roles."""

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
    labels: tuple[str, ...]
    """This and the next seven name the columns of each role: see `fullsample.core.roles`."""
    figures: tuple[str, ...] = ()
    counts: tuple[str, ...] = ()
    denominator: str | None = None
    numerator: str | None = None
    floors: tuple[str, ...] = ()
    dominance: str | None = None
    parameters: str | None = None
    together: tuple[str, ...] = ()
    """This and the rest are the `TableSpec`'s own."""
    parts_of: tuple[str, ...] = ()
    margins: Margins | None = None
    reliability: bool = True
    prepare: Callable[[pl.DataFrame, View], pl.DataFrame] | None = None

    def __post_init__(self) -> None:
        if self.figures and not self.denominator:
            raise ValueError(f"The rule for '{self.title}' must say whom its figures rest on.")
