"""A model's terms as the columns of its matrix. A term is a list of names, never run as code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from fullsample.core.errors import InputError
from fullsample.stats.covariates import Covariate, Level, level_name
from fullsample.stats.factors import MISSING, Factor
from fullsample.stats.types import Flags, Floats

MOST_COLUMNS = 1000
"""Of one model."""

Variables = Mapping[str, Factor | Floats]
"""By name, a factor or a column of numbers, all of one length."""
Reference = Literal["first", "commonest", "none"] | Mapping[str, int]
"""The level of each factor that gets no column. A mapping gives its code; a factor that the
mapping does not name keeps every level."""


@dataclass(frozen=True)
class Regressor:
    """One column: a product of numbers and of levels' indicators. The intercept has no part."""

    parts: tuple[tuple[str, Level | None], ...] = ()
    """Each a variable and one of its levels, or None for its numbers."""
    centred: bool = True
    """Whether a `Covariate`'s numbers are measured from their median. Others are used as given."""

    @property
    def name(self) -> str:
        """Such as `age`, `sex=male` or `sex=male:age`."""
        names = (v if level is None else f"{v}={level_name(level)}" for v, level in self.parts)
        return ":".join(names) or "(intercept)"

    @property
    def marks_missing(self) -> bool:
        """Whether one of its parts is an indicator of missing values."""
        return any(level == MISSING for _, level in self.parts)


INTERCEPT = Regressor()


@dataclass(frozen=True, repr=False)
class ModelMatrix:
    x: Floats
    """Rows by regressors."""
    regressors: list[Regressor]

    @property
    def names(self) -> list[str]:
        return [regressor.name for regressor in self.regressors]


def model_matrix(
    variables: Variables, terms: Iterable[Sequence[str]], rows: int, reference: Reference = "first"
) -> ModelMatrix:
    """The columns of these terms, in order, with treatment coding.

    A term is the product of its variables, and the empty term `()` is the intercept. In a
    product, the last variable's levels vary fastest.
    """
    found = [each for term in terms for each in regressors(variables, term, reference)]
    return ModelMatrix(evaluate(variables, found, rows), found)


def regressors(variables: Variables, term: Sequence[str], reference: Reference) -> list[Regressor]:
    """The columns that one term gives, without computing them."""

    def parts(name: str) -> list[tuple[str, str | None]]:
        variable = variables[name]
        if not isinstance(variable, Factor):
            return [(name, None)]
        omitted = _reference(name, variable, reference)
        return [(name, level) for code, level in enumerate(variable.levels) if code != omitted]

    return [Regressor(each) for each in product(*map(parts, term))]


def evaluate(
    variables: Mapping[str, Factor | Covariate | Floats], columns: Sequence[Regressor], rows: int
) -> Floats:
    """Rows by regressors, each column contiguous in memory."""
    x = np.empty((len(columns), rows))
    for values, regressor in zip(x, columns, strict=True):
        parts = (
            _part(variables[name], level, regressor.centred) for name, level in regressor.parts
        )
        values[:] = next(parts, 1)
        for part in parts:
            values *= part
    return x.T


def refuse_too_many_columns(model: str, columns: int) -> None:
    """`model` names it at the start of a sentence."""
    if columns > MOST_COLUMNS:
        raise InputError(f"{model} has more than {MOST_COLUMNS:,} columns. Use fewer categories.")


def _part(
    variable: Factor | Covariate | Floats, level: Level | None, centred: bool
) -> Floats | Flags:
    if isinstance(variable, Covariate):
        return variable.column(level, centred)
    if isinstance(variable, Factor):
        code = variable.levels.index(level) if isinstance(level, str) else MISSING
        return np.asarray(variable.codes == code)
    return variable


def _reference(name: str, factor: Factor, reference: Reference) -> int | None:
    if isinstance(reference, Mapping):
        return reference.get(name)
    if reference == "commonest":
        return factor.commonest()
    return 0 if reference == "first" else None
