"""The [validation] section of the wave file."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from fullsample.core.settings import MethodSettings
from fullsample.methods.correction.settings import Correct

if TYPE_CHECKING:
    from fullsample.core.method import Method
    from fullsample.core.wave import BaseWave


class Validation(MethodSettings):
    """Tests every [[correct]] section on simulated waves shaped like this one."""

    waves: int = Field(200, ge=10, le=10_000)
    """How many to draw. With 200, coverage has a Monte Carlo error of 1.5 points."""
    imputations: int | None = Field(None, ge=2, le=2000)
    """For each simulated wave of a `group` or the paper's method. By default, the section's."""

    @staticmethod
    def implementation() -> Method:
        from fullsample.validation.method import METHOD

        return METHOD

    def check_against(self, wave: BaseWave) -> None:
        if not wave.all(Correct):
            raise ValueError("there is no correction to validate. Add a [[correct]] section.")
        if wave.survey and wave.survey.volunteers:
            raise ValueError(
                "volunteers cannot be validated: simulated waves are random samples with a "
                "response rate, and nothing shows how volunteers chose themselves."
            )
        if wave.has_benchmark():
            raise ValueError(
                "a wave with a benchmark survey cannot be validated: simulated waves have an exact "
                "population, so the scores would leave out the benchmark's own error."
            )
