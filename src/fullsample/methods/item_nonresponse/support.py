"""Which columns the data can support. An empty cell would otherwise test as highly significant."""

from collections.abc import Iterable, Sequence

import numpy as np

from fullsample.core.errors import InputError
from fullsample.methods.item_nonresponse.covariates import Covariate
from fullsample.methods.item_nonresponse.models import Target
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.terms import Column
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


def lopsided(target: Target, values: Floats | Flags) -> str | None:
    """Why a column's coefficient would be infinite, if it would."""
    rows = values != 0
    held = [(rows & each).any() for each in target.classes]
    if not any(held):
        return "nobody there answered"
    if all(held) or values[target.used].min() < 0 < values[target.used].max():
        return None
    return _WITHOUT[target.name][held.index(False)]


def supported(target: Target, columns: Sequence[Column], main: bool = True) -> list[Column]:
    """A term's columns that pass the rule. A level that fails is thereby merged into the reference.

    The reference must pass too: where it does not, it takes in the smallest of the other levels.
    """
    cells = {c: np.logical_and.reduce([part.present for part in c.parts]) for c in columns}
    kept = [column for column, rows in cells.items() if _enough(target, rows, main)]
    while kept and main and all(column.parts[0].two_valued for column in kept):
        if _enough(target, ~np.logical_or.reduce([cells[column] for column in kept]), main):
            break
        kept.remove(min(kept, key=lambda column: np.count_nonzero(cells[column])))
    return kept


def _enough(target: Target, rows: Flags, main: bool) -> bool:
    held = np.array([np.count_nonzero(rows & each) for each in target.classes], float)
    decisive = main & (held > 0) & (_expected(target, held) >= DECISIVE)
    return bool(((held >= LEAST) | decisive).all())


def _expected(target: Target, held: Floats) -> Floats:
    """The counts by class that these rows would hold if they were like the rest."""
    overall = np.array([np.count_nonzero(each) for each in target.classes])
    return np.asarray(held.sum() * overall / max(overall.sum(), 1))


def settle(target: Target, covariates: Iterable[Covariate], record: Record) -> Target:
    """Give a large group of one class that class as its prediction, and fit the others alone.

    That is where a fit with the group's indicator would tend. Merging the group into the rest
    would instead throw away the strongest predictor there is.
    """
    for covariate in (each for each in covariates if each.discrete and target.binary):
        counts = np.column_stack([covariate.totals(each) for each in target.classes])
        rest = "" if np.isnan(target.settled).all() else ", outside groups in which all did,"
        found = [
            (covariate.levels[code], int(held.argmin()))
            for code, held in enumerate(counts)
            if held.min() == 0 and _expected(target, held)[held.argmin()] >= DECISIVE
        ]
        for level, absent in found:
            if target.name == "outcome" or absent == 0:
                record.step("set apart", level.name)
                record.note(f"The {target.name} model sets a uniform group apart: see item_steps.")
                target = target.settle(level.present, 1 - absent)
            elif not level.marks_gaps:
                raise no_answerer(record.variable, level.name + rest)
    return target


def no_answerer(variable: str, level: str) -> InputError:
    return InputError(
        f"Nobody with {level} answered '{variable}', so no method can stand in for them. Merge "
        "that level with another. If they were not asked, remove their rows or give their answer."
    )
