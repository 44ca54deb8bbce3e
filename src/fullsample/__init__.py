"""Correct health surveys for the people who did not take part."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from typing import TYPE_CHECKING, Any

from fullsample.errors import (
    CheckError,
    FullsampleError,
    InputError,
    SettingsError,
    VerificationError,
)

if TYPE_CHECKING:
    import polars as pl

__version__ = "0.1.0"
__all__ = [
    "CheckError",
    "FullsampleError",
    "InputError",
    "SettingsError",
    "VerificationError",
    "analyse",
]


def analyse(
    wave: str | PathLike[str] | Mapping[str, Any], checks: bool = True
) -> dict[str, pl.DataFrame]:
    """Compute a wave's tables in this process. No server starts and nothing is stored.

    `wave` is a wave file, or a dict of the same shape in which any `file` may be a Polars or
    pandas frame. `checks=False` skips the Great Expectations suites, for simulation loops.
    """
    from fullsample import pipeline
    from fullsample.settings.load import load_wave

    return pipeline.analyse(load_wave(wave), checks=checks)
