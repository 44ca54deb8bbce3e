"""The shape that every method has. The flow and `analyse` know nothing else about them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fullsample.release.rules import Rule
    from fullsample.report.parts import Section, View
    from fullsample.study import Study
    from fullsample.tables import Tables


@dataclass(frozen=True, repr=False)
class Plan:
    """One section's work. Units may run in any order, on threads or on other machines.

    So they must pickle (a `partial` of a module's function does) and change nothing they share.
    Their names reach Prefect's database: make them from settings, never from data.
    """

    name: str
    estimates: Mapping[str, Callable[[Any], Tables]]
    """Each gets what `gather` returned."""
    batches: Sequence[Callable[[], Any]] = ()
    """Work that the estimates share, such as imputations."""
    gather: Callable[[list[Any]], Any] = list
    """Gets the batches' results, in order. With no batches the estimates get None."""


@dataclass(frozen=True)
class Method:
    plan: Callable[[Study], Sequence[Plan]]
    """Refuses input on which the method is undefined, and splits the work into units."""
    report: Callable[[View], Sequence[Section]] = lambda view: ()
    """Draws from tables and settings alone, so that a release can redraw from cleared figures."""
    files: Callable[[View], Mapping[str, str]] = lambda view: {}
    """Text files to keep beside the report, such as pictures, by file name."""
    rules: Mapping[str, Rule] = field(default_factory=dict)
    """Disclosure rules by table. A table without one cannot be released."""
    for_release: Callable[[View, int], Tables] = lambda view, threshold: {}
    """Given the smallest count that may leave, remakes tables for the rules to be applied to."""
    restricted: frozenset[str] = frozenset()
    """Tables with one row per person. They are stored for the owner's eyes only."""
    summary: Callable[[Tables], str] = lambda tables: ""
    """The headline results as plain text, for the terminal."""
