"""Correct health surveys for the people who did not take part."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fullsample.core.errors import (
    CheckError,
    FullsampleError,
    InputError,
    SettingsError,
    VerificationError,
)
from fullsample.core.version import __version__

if TYPE_CHECKING:
    import polars as pl

    from fullsample.store import Version

__all__ = [
    "CheckError",
    "FullsampleError",
    "InputError",
    "SettingsError",
    "VerificationError",
    "__version__",
    "analyse",
    "run",
]


def analyse(
    wave: str | PathLike[str] | Mapping[str, Any], checks: bool = True
) -> dict[str, pl.DataFrame]:
    """Compute a wave's tables in this process. No server starts and nothing is stored.

    `wave` is a wave file, or a dict of the same shape in which any `file` may be a Polars or
    pandas frame. `checks=False` skips the Great Expectations suites, for simulation loops.
    """
    from fullsample import pipeline
    from fullsample.core.glossary import GLOSSARY
    from fullsample.wave import load_wave

    tables = pipeline.analyse(load_wave(wave), checks=checks)
    return {name: table for name, table in tables.items() if name != GLOSSARY}


def run(
    wave: str | PathLike[str],
    store: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    dask: str | None = None,
    prefect_url: str | None = None,
) -> Version:
    """Run a wave file as `fullsample run` does, and return its stored version.

    The version has `wave`, `version`, `path` and `reused`, its `manifest`, and `table(name)`.
    The flow runs in processes of its own, which end before this returns.
    """
    from fullsample.runner.job import Options
    from fullsample.runner.launch import run_waves

    if isinstance(wave, Mapping):
        raise SettingsError("A stored version needs a wave file. For a dict, use analyse.")
    root, options = None if store is None else Path(store), Options(workers, dask, prefect_url)
    (outcome,) = run_waves([Path(wave)], root, options, say=lambda text: None)
    if isinstance(outcome.result, Exception):
        raise outcome.result
    return outcome.result
