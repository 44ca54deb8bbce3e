"""Where a table comes from, and how to read it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from fullsample.settings.base import Settings


def _locate(value: object, info: ValidationInfo) -> object:
    if isinstance(value, str | Path):
        return ((info.context or {}).get("folder", Path()) / value).absolute()
    if hasattr(value, "columns"):
        return value
    raise ValueError("give a path, or a Polars or pandas frame.")


File = Annotated[
    Any,
    PlainValidator(_locate),
    PlainSerializer(lambda v: str(v) if isinstance(v, Path) else "<frame>", when_used="json"),
]
"""A path, resolved against the wave file's folder, or a Polars or pandas frame."""


class Layout(Settings):
    """How a file is laid out and what its codes mean."""

    categorical: tuple[str, ...] = ()
    """Columns of numeric codes that are categories. Text always is."""


class Source(Layout):
    """One input table."""

    file: File
    """The file, relative to the wave file."""
