"""The [checks] section of the wave file."""

from typing import Annotated, Any, Literal, get_args

from pydantic import Field, StringConstraints, field_validator

from fullsample.core.settings import Label, Settings, nearest

CheckName = Literal[
    "complete_grid",
    "no_duplicate_cell",
    "no_negative_cell",
    "control_totals",
    "labels_agree",
    "participants_have_population",
    "outcomes_fit_response_rate",
    "category_order",
    "demographics_fit_response_rate",
    "outcomes_alike",
    "thin_cells",
]


class ControlTotal(Settings):
    """A published number of people that the population should add up to."""

    total: float = Field(gt=0)
    """The published number."""
    where: dict[str, Label] = Field(default_factory=dict)
    """The part of the population meant, such as { sex = "male" }. Without it, everyone."""
    tolerance: float | None = Field(None, ge=0, lt=1)
    """Replaces the section's tolerance for this total."""


class Checks(Settings):
    """How the survey and the population are checked against each other."""

    control_totals: tuple[ControlTotal, ...] = ()
    """Published totals to compare the population with."""
    tolerance: float = Field(0.01, ge=0, lt=1)
    """How far the population may be from a control total, as a share of it."""
    overrides: dict[CheckName, Annotated[str, StringConstraints(strip_whitespace=True)]] = Field(
        default_factory=dict
    )
    """Checks that may fail without stopping the run, each with your reason, which is stored."""

    @field_validator("overrides", mode="before")
    @classmethod
    def _known_and_reasoned(cls, given: Any) -> Any:
        for name, reason in given.items() if isinstance(given, dict) else ():
            if name not in (names := get_args(CheckName)):
                raise ValueError(f"there is no check '{name}'. {nearest(str(name), names)}")
            if not isinstance(reason, str) or not reason.strip():
                raise ValueError(f'write down why the check may fail: {name} = "your reason".')
        return given
