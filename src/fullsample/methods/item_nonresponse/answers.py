"""Tell a yes-or-no answer from a number, and refuse one that could be either."""

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import truth
from fullsample.stats.types import Floats

_REFUSAL_CODES = [7, 8, 9, 77, 88, 97, 98, 99, 777, 888, 997, 998, 999, *range(-9, 0), -99]


def read_answers(column: pl.Series, kind: str | None) -> tuple[Floats, bool]:
    """The answers, NaN where skipped, and whether they are binary."""
    where = f"Survey column '{column.name}'"
    if column.null_count() == len(column):
        raise InputError(f"{where} holds no answer, so nothing can be estimated.")
    if not column.dtype.is_numeric():
        flags = {label: truth(label) for label in column.drop_nulls().unique()}
        if None in flags.values():
            raise InputError(
                f"{where} must hold numbers, or yes and no. Under [survey], `recode` its other "
                "answers, and list those that mean a refusal in `missing`."
            )
        column = column.replace_strict(flags).cast(pl.Float64)
    y = column.to_numpy()
    given = y[~np.isnan(y)]
    binary = bool(np.isin(given, (0, 1)).all())
    if kind is None and not binary and _looks_coded(given):
        raise InputError(
            f"{where} looks like yes and no under other codes, or mixed with codes for a refusal. "
            "For a prevalence, `recode` it to 1 and 0 and list refusals in `missing`, both under "
            '[survey]. For a mean, set kind = "continuous".'
        )
    return y, binary and kind != "continuous"


def _looks_coded(given: Floats) -> bool:
    """1 and 2, or 0 and 1 beside refusal codes or a stray value."""
    values = np.unique(given)
    answers = set(np.setdiff1d(values, _REFUSAL_CODES))
    stray = len(values) == 3 and np.isin(given, (0, 1)).mean() > 0.99
    return bool(stray) or answers in ({0, 1}, {1, 2})
