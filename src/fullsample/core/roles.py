"""What a column of a result table is for. Its role decides how it is released and drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypedDict, Unpack

Style = Callable[[Any], str]


@dataclass(frozen=True)
class Role:
    dtype: Any
    """`str`, `float`, `int`, `bool` or a Polars type."""
    leaves_as: Literal["label", "figure", "count"] | None
    """A label always leaves. A row's figures and counts leave together or not at all, and counts
    are rounded. With None the column stays inside."""
    tests: Literal["denominator", "numerator", "floor", "dominance", "parameters"] | None = None
    """The part that it plays in the disclosure rules."""
    heading: str | None = None
    """In a report. The default is made from the column's name."""
    style: Style | None = None
    """How a report writes its numbers. The default follows from the role."""
    stored: bool = True
    """False for a column that is made only on the way to a release."""
    rounding: Literal["estimate", "limit", "error", "share", "p_value", "weighted_base"] | None = (
        None
    )
    """How a release rounds a figure. See the functions of these names."""


class RoleOptions(TypedDict, total=False):
    dtype: Any
    heading: str
    style: Style
    stored: bool


def _role(defaults: dict[str, Any], options: RoleOptions) -> Role:
    return Role(**{**defaults, **options})


def label(**options: Unpack[RoleOptions]) -> Role:
    """A name, a category, a setting, a `Domain` or a `Statistic`: never a figure from the data."""
    return _role({"dtype": str, "leaves_as": "label"}, options)


def figure(**options: Unpack[RoleOptions]) -> Role:
    """Anything else computed from people's records. A release keeps three digits of it."""
    return _role({"dtype": float, "leaves_as": "figure"}, options)


def estimate(**options: Unpack[RoleOptions]) -> Role:
    """The figure that a row's first sum gives. A release rounds it as the audit assumes."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "estimate"}, options)


def limit(**options: Unpack[RoleOptions]) -> Role:
    """An end of the estimate's interval. It moves with the rounding of the estimate before it,
    and is withheld with the `error`."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "limit"}, options)


def error(**options: Unpack[RoleOptions]) -> Role:
    """A standard error, of which a release keeps two digits. It is withheld, while the estimate
    may leave, where two people's answers make most of it."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "error"}, options)


def share(**options: Unpack[RoleOptions]) -> Role:
    """Any other share of people. A release gives it to a whole per cent."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "share"}, options)


def p_value(**options: Unpack[RoleOptions]) -> Role:
    """A release rounds it up to 0.001, 0.01, 0.05, 0.1 or 1, since with the standard error its
    digits would give the estimate's. It is withheld with the `error`."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "p_value"}, options)


def weighted_base(**options: Unpack[RoleOptions]) -> Role:
    """The sum of the weights of the `denominator`'s people. It leaves when that does, rounded to
    the weight of as many people as that is."""
    return _role({"dtype": float, "leaves_as": "figure", "rounding": "weighted_base"}, options)


def count(**options: Unpack[RoleOptions]) -> Role:
    """A number of people. It must reach the threshold, and is released rounded."""
    return _role({"dtype": int, "leaves_as": "count"}, options)


def denominator(*, released: bool = True, **options: Unpack[RoleOptions]) -> Role:
    """The real people behind a row: never weights or synthetic records.

    Where it is null or under the threshold, the row is withheld.
    """
    leaves_as = "count" if released else None
    return _role({"dtype": int, "leaves_as": leaves_as, "tests": "denominator"}, options)


def numerator(**options: Unpack[RoleOptions]) -> Role:
    """The real people who have the trait, or null. They and the rest must reach the threshold."""
    return _role({"dtype": int, "leaves_as": None, "tests": "numerator"}, options)


def floor(**options: Unpack[RoleOptions]) -> Role:
    """Another count of real people behind a row, or null. It must reach the threshold."""
    return _role({"dtype": int, "leaves_as": None, "tests": "floor"}, options)


def dominance(**options: Unpack[RoleOptions]) -> Role:
    """The share of a total that its two largest contributors make, or null."""
    return _role({"dtype": float, "leaves_as": None, "tests": "dominance"}, options)


def parameters(**options: Unpack[RoleOptions]) -> Role:
    """How many parameters a model fitted. It must leave enough degrees of freedom."""
    return _role({"dtype": int, "leaves_as": None, "tests": "parameters"}, options)


def internal(dtype: Any = float, **options: Any) -> Role:
    """A column for use inside the safe haven alone."""
    return Role(dtype, None, **options)


GROUPING_COLUMNS = Role(str, "label")
"""Marks the place of one column for each variable that the rows' `domain` is grouped by."""
