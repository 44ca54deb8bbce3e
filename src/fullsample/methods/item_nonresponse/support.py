"""Which columns the data can support. An empty cell would otherwise test as highly significant."""

from collections.abc import Iterable, Sequence

import numpy as np

from fullsample.core.errors import InputError
from fullsample.methods.item_nonresponse.models import ModelData
from fullsample.stats.factors import MISSING
from fullsample.stats.terms import Regressor
from fullsample.stats.types import Flags, Floats

LEAST = 5
"""Rows of each class that a column needs among those where it is not 0."""
DECISIVE = 20
"""Where a level should hold this many of a class, finding fewer than `LEAST` is no accident."""

_WITHOUT = {
    "response": ("everyone there answered", "nobody there answered"),
    "outcome": ("everyone there gave the same answer",) * 2,
}
"""What it means for a group to lack class 0 or 1. No message gives an answer away."""


def why_unbounded(data: ModelData, column: Floats | Flags) -> str | None:
    """Why a column's coefficient would be infinite, if it would: the column keeps one sign, and
    where it is not 0 a class of y is absent."""
    nonzero = column != 0
    held = [(nonzero & each).any() for each in data.classes]
    if not any(held):
        return "nobody there answered"
    if all(held) or column[data.used].min() < 0 < column[data.used].max():
        return None
    return _WITHOUT[data.name][held.index(False)]


def supported(data: ModelData, regressors: Sequence[Regressor], *, main: bool) -> list[Regressor]:
    """A term's regressors that have enough rows of each class where they are not 0.

    A level that fails is thereby merged into the reference. A `main` effect's reference must pass
    too: where it does not, it takes in the smallest of the other levels.
    """

    def is_indicator(regressor: Regressor) -> bool:
        name, level = regressor.parts[0]
        return level is not None or not data.covariates[name].ordered

    cells = {
        each: np.logical_and.reduce([data.covariates[v].nonzero(level) for v, level in each.parts])
        for each in regressors
    }
    kept = [each for each, rows in cells.items() if _enough(data, rows, main)]
    while kept and main and all(map(is_indicator, kept)):
        reference = ~np.logical_or.reduce([cells[each] for each in kept])
        if _enough(data, reference, main):
            break
        kept.remove(min(kept, key=lambda each: np.count_nonzero(cells[each])))
    return kept


def _enough(data: ModelData, rows: Flags, main: bool) -> bool:
    held = np.array([np.count_nonzero(rows & each) for each in data.classes], float)
    decisive = main & (held > 0) & (_expected(data, held) >= DECISIVE)
    return bool(((held >= LEAST) | decisive).all())


def _expected(data: ModelData, held: Floats) -> Floats:
    """The counts by class that these rows would hold if they were like the rest."""
    overall = np.array([np.count_nonzero(each) for each in data.classes])
    return np.asarray(held.sum() * overall / max(overall.sum(), 1))


def set_apart_uniform_levels(
    data: ModelData, names: Iterable[str]
) -> tuple[ModelData, list[Regressor]]:
    """Fix the prediction of each large level that holds one class, and say which they were.

    That is where a fit with the level's indicator would tend. Merging the level into the rest
    would instead throw away the strongest predictor there is.
    """
    set_apart = []
    for covariate in (data.covariates[name] for name in names):
        if not (covariate.discrete and data.binary):
            continue
        counts = np.column_stack([covariate.totals(each) for each in data.classes])
        rest = "" if np.isnan(data.fixed).all() else ", outside groups in which all did,"
        uniform = [
            (level, 1 - int(held.argmin()))
            for level, held in zip(covariate.levels, counts, strict=False)
            if held.min() == 0 and _expected(data, held)[held.argmin()] >= DECISIVE
        ]
        for level, only_class in uniform:
            regressor = Regressor(((covariate.name, level),))
            if data.name == "outcome" or only_class == 1:
                set_apart.append(regressor)
                data = data.fix(covariate.nonzero(level), only_class)
            elif level != MISSING:
                raise no_answerer(data.variable, regressor.name + rest)
    return data, set_apart


def no_answerer(variable: str, level: str) -> InputError:
    return InputError(
        f"Nobody with {level} answered '{variable}', so no method can stand in for them. If they "
        "were not asked, say who was with `among`, or give their known answer. Otherwise merge "
        "their level with another."
    )
