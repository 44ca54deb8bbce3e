"""The whole wave file."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Self

from pydantic import Field, field_validator, model_validator

from fullsample.checks.settings import Checks
from fullsample.correction.settings import Correct
from fullsample.event_graphs.settings import EventGraph
from fullsample.item_nonresponse.settings import ItemNonresponse
from fullsample.linkage.settings import Linkage
from fullsample.records.settings import Records
from fullsample.selection_bias.settings import SelectionBias
from fullsample.settings.base import MethodSettings, Settings
from fullsample.settings.inputs import Cells, NonParticipants, Population, Survey
from fullsample.validation.settings import Validation

if TYPE_CHECKING:
    from fullsample.method import Method


class Wave(Settings):
    """One survey wave: its files, and what to compute from them."""

    name: str = "wave"
    """Names the wave's folder in the store. The default is the wave file's own name."""
    seed: int = Field(0, ge=0)
    """Fixes every random draw."""
    series: str | None = None
    """Waves of one series form a trend."""
    period: float | None = None
    """The wave's place in time, such as its year."""

    survey: Survey | None = None
    population: Population | None = None
    non_participants: NonParticipants | None = None
    cells: Cells | None = None
    checks: Checks = Field(default_factory=Checks)

    # The methods, in the order of the report.
    correct: tuple[Correct, ...] = ()
    validation: Validation | None = None
    linkage: Linkage | None = None
    records: Records | None = None
    selection_bias: tuple[SelectionBias, ...] = ()
    item_nonresponse: tuple[ItemNonresponse, ...] = ()
    event_graph: tuple[EventGraph, ...] = ()

    def sections(self) -> list[MethodSettings]:
        """Every method section that the wave holds."""
        held = (each for _, v in self for each in (v if isinstance(v, tuple) else (v,)))
        return [each for each in held if isinstance(each, MethodSettings)]

    def methods(self) -> list[Method]:
        """The methods that those sections call for, each once."""
        one_of_each = {type(section): section for section in self.sections()}
        return [section.implementation() for section in one_of_each.values()]

    @field_validator("name")
    @classmethod
    def _fit_for_a_folder(cls, name: str) -> str:
        if not re.fullmatch(r"\w([\w .-]{0,98}\w)?", name):
            raise ValueError(
                "use up to 100 letters, digits, spaces, '-', '_' and '.', starting and ending "
                "with a letter or digit: the name becomes a folder."
            )
        return name

    @model_validator(mode="after")
    def _sections_fit(self) -> Self:
        if not self.sections():
            raise ValueError("there is nothing to compute. Add a section such as [[correct]].")
        for section in self.sections():
            section.check_against(self)
        return self
