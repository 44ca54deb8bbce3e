"""Birth dates that stand for "not known", such as 1 January, and the people who are given them.

They have more in common than the date: most come from a few places, and share a few names.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fullsample.methods.linkage.inputs import Inputs
from fullsample.readers.registers import Registers
from fullsample.stats.types import Flags, Floats


@dataclass(frozen=True, repr=False)
class Heaps:
    heaped: Flags
    """Whether each respondent's birth date is heaped."""
    frequency: Mapping[str, Floats]
    """By field, for each respondent: their value's frequency, in their heap if that is higher."""
    crowding: Mapping[str, Floats]
    """By field, for each respondent: the factor by which their heap raises the frequency of their
    value, and so u of the levels between exact and different."""


def find_heaps(db: Registers, inputs: Inputs, frequency: Mapping[str, Floats]) -> Heaps:
    """`frequency` is that of each respondent's values in the whole register."""
    heaped = np.zeros(len(inputs.respondents), dtype=bool)
    if "birth_date" in inputs.fields:
        heaped = db.frame("linkage/heaps")["heaped"].to_numpy()
    if not heaped.any():
        return Heaps(heaped, frequency, {})
    spelt = {name: field for name, field in inputs.fields.items() if name != "number"}
    within = db.frame("linkage/heap_frequencies", fields=spelt).to_dict()
    del within["respondent"]
    raised = {name: np.maximum(frequency[name], f.to_numpy()) for name, f in within.items()}
    crowding = {name: raised[name] / frequency[name] for name in raised}
    date = frequency["birth_date"]
    if (ordinary := ~heaped & (date < 1)).any():
        crowding["birth_date"] = np.maximum(heaped * date / date[ordinary].mean(), 1)
    return Heaps(heaped, {**frequency, **raised}, crowding)
