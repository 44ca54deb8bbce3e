"""PC-Axis files: keywords that name the variables and their labels, then one block of counts."""

import math
import re

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.sources import Counts
from fullsample.readers.table import Table, typed_table

_ENTRY = re.compile(r'\s*((?:"[^"]*"|[^"=;])+)=((?:"[^"]*"|[^";])*);')


def read_pc_axis(name: str, text: str, source: Counts) -> Table:
    """One row for each count, in the file's main language. Rows are numbered as the counts come.

    The label that a variable's `ELIMINATION` names is qualified as its total.
    """
    head, *data = re.split(r"(?m)(?:^|(?<=;))\s*DATA\s*=", text, maxsplit=1)
    keywords = {
        key.strip(): re.findall(r'"([^"]*)"', re.sub(r'"\s*\n\s*"', "", value))
        for key, value in _ENTRY.findall(head)
    }
    variables = [*keywords.get("STUB", ()), *keywords.get("HEADING", ())]
    levels = {each: keywords.get(f'VALUES("{each}")', []) for each in variables}
    if not data or not levels or not all(levels.values()):
        raise InputError(f"{name} lacks the STUB, VALUES or DATA of PC-Axis. Download it again.")
    if any(key.startswith("KEYS") for key in keywords):
        raise InputError(f"{name}: PC-Axis with KEYS is not supported. Save the table as CSV.")
    counts = re.findall(r'[^\s,;"]+', data[0])
    shape = [len(labels) for labels in levels.values()]
    if len(counts) != math.prod(shape):
        raise InputError(
            f"{name} has {len(counts):,} counts where its variables make {math.prod(shape):,}, so "
            "it was cut off or edited. Download it again."
        )
    columns = {}
    places = np.unravel_index(np.arange(len(counts)), shape)
    for (variable, labels), at in zip(levels.items(), places, strict=True):
        columns[variable] = pl.Series(labels).gather(at)
        if total := keywords.get(f'ELIMINATION("{variable}")'):
            columns[f"{variable}QF"] = pl.Series(["d" * (x in total) for x in labels]).gather(at)
    columns[source.count or "count"] = pl.Series(counts)
    return typed_table(name, source, list(columns), range(len(columns)), pl.DataFrame(columns))
