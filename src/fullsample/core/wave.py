"""What a wave is, whatever methods it holds. `fullsample.wave.Wave` adds their sections."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from fullsample.core.check_settings import Checks
from fullsample.core.indicator import Indicator, IndicatorSettings
from fullsample.core.inputs import Cells, NonParticipants, Population, Survey
from fullsample.core.settings import MethodSettings, Settings, Supplies

if TYPE_CHECKING:
    from fullsample.core.method import Method

M = TypeVar("M", bound=MethodSettings)


class BaseWave(Settings):
    """A wave's name, its seed and the files that its methods share."""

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

    def sections(self) -> list[MethodSettings]:
        """Every method's sections, in the order of the report."""
        return self.all(MethodSettings)

    def all(self, kind: type[M]) -> list[M]:
        """The sections of one kind."""
        held = (each for _, v in self for each in (v if isinstance(v, tuple) else (v,)))
        return [each for each in held if isinstance(each, kind)]

    def one(self, kind: type[M]) -> M:
        """The section of a kind that a wave holds once. Only its own method may count on it."""
        [section] = self.all(kind)
        return section

    def methods(self) -> list[Method]:
        """The methods that the sections call for, each once."""
        one_of_each = {type(section): section for section in self.sections()}
        return [section.implementation() for section in one_of_each.values()]

    def supplied(self) -> Supplies:
        """All that the wave's steps make, and so its files need not hold."""
        return sum((section.supplies(self) for section in self.sections()), Supplies())

    def indicators(self) -> list[Indicator]:
        """Every question of every section."""
        return [each for section in self.all(IndicatorSettings) for each in section.indicators]

    def indicator(self, column: str) -> Indicator:
        """A question as its first section has it, with the label and unit that any gives it."""
        said = [each for each in self.indicators() if each.column == column]
        return replace(
            said[0] if said else Indicator(column),
            label=next((each.label for each in said if each.label), None),
            unit=next((each.unit for each in said if each.unit), None),
        )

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
        self._refuse_conflicts()
        return self

    def _refuse_conflicts(self) -> None:
        said: dict[tuple[str, str], object] = {}
        for each in self.indicators():
            for key in ("label", "unit", "yes"):
                value = getattr(each, key)
                if value and said.setdefault((each.column, key), value) != value:
                    raise ValueError(
                        f"two sections give '{each.column}' a different `{key}`. Make them agree."
                    )
