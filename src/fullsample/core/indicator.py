"""An indicator: one question of the survey, and what its answers mean."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import model_validator

from fullsample.core.settings import Kind, Label, MethodSettings

AnswerKind = Literal["amount", "binary", "category", "continuous"]
_READ_AS: dict[AnswerKind | None, Kind] = {
    "amount": "amount",
    "binary": "flag",
    "category": "label",
    "continuous": "number",
    None: "auto",
}


@dataclass(frozen=True)
class Indicator:
    """`readers.survey.SurveyData.answers` reads it."""

    column: str
    kind: AnswerKind | None = None
    """None where the answers themselves are to show it."""
    label: str | None = None
    unit: str | None = None
    yes: tuple[str, ...] = ()
    """The labels that count, for a binary answer that is not coded 1/0 or yes/no."""

    @property
    def title(self) -> str:
        """What a report calls it."""
        return self.label or self.column

    @property
    def discrete(self) -> bool:
        return self.kind in ("binary", "category")

    @property
    def read_as(self) -> Kind:
        """How the reader must hold its column."""
        return "label" if self.yes else _READ_AS[self.kind]


class IndicatorSettings(MethodSettings):
    """A section about questions of the survey. A method narrows these keys to what it can do."""

    variable: str | tuple[str, ...]
    """The survey's column."""
    label: str | None = None
    """What the report calls it, such as "Weekly alcohol". It holds in every section."""
    unit: str | None = None
    """Its unit in the report, such as "units". It holds in every section."""
    kind: AnswerKind | None = None
    """What sort of answer it is."""
    yes: tuple[Label, ...] = ()
    """For a binary variable that is not coded 1/0 or yes/no: the labels that count."""

    @property
    def indicators(self) -> list[Indicator]:
        """Its questions, as this section alone describes them. See `BaseWave.indicator`."""
        columns = (self.variable,) if isinstance(self.variable, str) else self.variable
        kind = self.kind or ("binary" if self.yes else None)
        return [Indicator(column, kind, self.label, self.unit, self.yes) for column in columns]

    @model_validator(mode="after")
    def _describes_its_questions(self) -> Self:
        if self.yes and self.kind not in (None, "binary"):
            raise ValueError('`yes` needs kind = "binary".')
        if self.label and len(self.indicators) > 1:
            raise ValueError("a label is for one variable. Give each variable its own section.")
        return self
