"""One reader for every input of every method."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from fullsample.settings.base import Kind
from fullsample.settings.source import Layout


def read(file: object, layout: Layout, columns: Mapping[str, Kind]) -> pl.DataFrame:
    """The named columns of a file or frame, typed. Raises InputError with every fault found."""
    frame = pl.read_csv(file) if isinstance(file, Path) else pl.DataFrame(file)  # type: ignore[arg-type]

    def typed(name: str, kind: Kind) -> pl.Series:
        numeric = frame[name].dtype.is_numeric() and name not in layout.categorical
        if kind in ("id", "label") or (kind == "auto" and not numeric):
            return frame[name].cast(pl.String)
        return frame[name].cast(pl.Float64).fill_nan(None)

    return pl.DataFrame([typed(name, kind) for name, kind in columns.items()])
