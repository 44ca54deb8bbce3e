"""SPSS, Stata and SAS files, with their value labels and declared missing values."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
import pyreadstat

from fullsample.core.sources import Layout
from fullsample.readers.table import Codebook, Table, as_label, places_of, typed_table

_READERS: dict[str, Callable[..., Any]] = {
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
}


def read_statistical(path: Path, layout: Layout, only: Collection[str] | None) -> Table:
    suffix = path.suffix.lower()
    reader = _READERS[suffix]
    header = reader(path, metadataonly=True, output_format="polars")[1].column_names
    places = places_of(header, only)
    # Declared missing values come as their codes, so that `recode` can give one a meaning.
    options = {} if suffix == ".xpt" else {"user_missing": True}
    frame, meta = reader(path, usecols=[header[i] for i in places], output_format="dict", **options)
    names = meta.variable_value_labels
    if layout.catalog:
        formats = pyreadstat.read_sas7bcat(layout.catalog, output_format="dict")[1].value_labels
        names = {column: formats.get(each, {}) for column, each in meta.variable_to_label.items()}

    columns, codebooks = [], {}
    for place in places:
        column = header[place]
        letters = {code: f".{code.lower()}" for code in meta.missing_user_values.get(column, ())}
        values = frame[column]
        if letters:  # Stata's and SAS's .a to .z
            values = [None if x is None else letters.get(x) or as_label(x) for x in values]
        columns.append(series := pl.Series(column, values))
        missing = set(letters.values())
        for ends in meta.missing_ranges.get(column, ()):
            inside = series.filter((series >= ends["lo"]) & (series <= ends["hi"]))
            missing |= set(map(as_label, inside.unique()))
        named = {letters.get(k) or as_label(k): v for k, v in names.get(column, {}).items()}
        if named or missing:
            codebooks[place] = Codebook(named, frozenset(missing))
    table = typed_table(path.name, layout, header, places, pl.DataFrame(columns))
    return replace(table, codebooks=codebooks)
