"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

import codecs
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from fullsample.core.sources import Layout
from fullsample.readers.epochs import as_dates
from fullsample.readers.precision import as_typed, untruncated
from fullsample.readers.spss_numbers import spss_numbers
from fullsample.readers.table import Codebook, Table, as_label, places_of, typed_table

_READERS: dict[str, tuple[str, Callable[..., Any]]] = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".por": ("SPSS", pyreadstat.read_por),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS", pyreadstat.read_xport),
}
_TYPES = {"string": pl.String, "float": pl.Float32, "double": pl.Float64}


def _options(suffix: str, layout: Layout) -> dict[str, Any]:
    encoding = layout.encoding and codecs.lookup(layout.encoding).name  # as iconv knows it
    options: dict[str, Any] = {"output_format": "dict", "disable_datetime_conversion": True}
    if suffix != ".por":  # A portable file spells out its own alphabet.
        options["encoding"] = encoding
    if suffix not in (".por", ".xpt"):  # As codes, so that `recode` can give one a meaning.
        options["user_missing"] = True
    return options


def metadata(path: Path, layout: Layout) -> Any:
    """All that the file says of its columns, as pyreadstat gives it."""
    suffix = path.suffix.lower()
    return _READERS[suffix][1](path, metadataonly=True, **_options(suffix, layout))[1]


def read_statistical(path: Path, layout: Layout, only: Collection[str] | None) -> Table:
    suffix = path.suffix.lower()
    program, reader = _READERS[suffix]
    whole = meta = metadata(path, layout)
    options = _options(suffix, layout)
    header = whole.column_names
    places = places_of(header, only)
    wanted = [header[i] for i in places]
    frame: dict[str, Any] = _numbers(path, whole, wanted) if suffix == ".sav" else {}
    if rest := [column for column in wanted if column not in frame]:
        cells, of_rest = reader(path, usecols=rest, **options)
        frame, meta = frame | cells, whole if frame else of_rest
    names = meta.variable_value_labels
    if layout.catalog:
        encoding = options.get("encoding")
        catalog = pyreadstat.read_sas7bcat(layout.catalog, encoding, output_format="dict")[1]
        names = {c: catalog.value_labels.get(f, {}) for c, f in meta.variable_to_label.items()}
    if suffix == ".xpt":
        _mark_special_values(path, frame, whole)

    columns, codebooks = [], {}
    for place in places:
        column = header[place]
        values, missing = _column(frame.pop(column), column, meta, program)
        columns.append(values.alias(column))
        named = {
            f".{code.lower()}" if f".{code}".lower() in missing else as_label(code): name
            for code, name in names.get(column, {}).items()
        }
        if (named or missing) and not values.dtype.is_temporal():
            codebooks[place] = Codebook(named, frozenset(missing))
    table = typed_table(path.name, layout, header, places, pl.DataFrame(columns))
    titles = {place: whole.column_labels[place] or "" for place in places}
    return replace(table, codebooks=codebooks, titles=titles)


def column_titles(path: Path) -> dict[str, str | None]:
    """The description that the file gives of each column. Latin-1 can decode any of them."""
    suffix = path.suffix.lower()
    options = {} if suffix == ".por" else {"encoding": "latin1"}
    meta = _READERS[suffix][1](path, metadataonly=True, output_format="dict", **options)[1]
    return dict(meta.column_names_to_labels)


def _numbers(path: Path, meta: Any, wanted: list[str]) -> dict[str, pl.Series]:
    """Those of an SPSS file's columns that can be read without a Python object for each cell."""
    numeric = (name for name, kind in meta.readstat_variable_types.items() if kind == "double")
    places = {name: place for place, name in enumerate(numeric)}
    names = [name for name in wanted if name in places]
    found = spss_numbers(path, [places[name] for name in names], len(places)) if names else None
    return {c: pl.Series(v, nan_to_null=True) for c, v in zip(names, found or (), strict=False)}


def _column(cells: Any, column: str, meta: Any, program: str) -> tuple[pl.Series, set[str]]:
    """A column in its true type, and the codes that the file declares missing in it."""
    dtype = _TYPES.get(meta.readstat_variable_types[column], pl.Int64)
    letters = {}  # Stata's and SAS's .a to .z, by row
    if dtype != pl.String and program != "SPSS" and str in set(map(type, cells)):
        letters = {i: f".{x.lower()}" for i, x in enumerate(cells) if isinstance(x, str)}
        cells = [None if i in letters else x for i, x in enumerate(cells)]
    values = pl.Series(cells, dtype=dtype, strict=False)
    if program == "SAS" and dtype == pl.Float64 and 2 < meta.variable_storage_width[column] < 8:
        values = untruncated(values, meta.variable_storage_width[column])
    declared = pl.repeat(False, len(values), eager=True)
    for ends in meta.missing_ranges.get(column, ()):
        declared |= ((values >= ends["lo"]) & (values <= ends["hi"])).fill_null(False)
    shown = meta.original_variable_types.get(column) or ""
    if (dates := as_dates(values.set(declared, None), program, shown)) is not None:
        return dates, set()
    if letters:
        numbers = as_typed(values) if dtype.is_float() else values
        labels = (x if x is None else as_label(x) for x in numbers)
        values = pl.Series([letters.get(i, x) for i, x in enumerate(labels)], dtype=pl.String)
    return values, {*letters.values(), *map(as_label, values.filter(declared).unique())}


def _mark_special_values(path: Path, frame: dict[str, list[Any]], meta: Any) -> None:
    """The library reads .A to .Z in a transport file as blanks. Their first byte is the letter."""
    data, sizes = path.read_bytes(), [meta.variable_storage_width[c] for c in meta.column_names]
    start = data.index(b"HEADER RECORD*******OBS") + 80
    for column, offset in zip(meta.column_names, np.cumsum([0, *sizes[:-1]]), strict=True):
        cells, firsts = frame.get(column, []), data[start + offset :: sum(sizes)]
        for row in (i for i, x in enumerate(cells) if x is None and firsts[i] != ord(".")):
            cells[row] = chr(firsts[row])
