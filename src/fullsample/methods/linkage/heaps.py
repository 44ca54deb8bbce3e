"""Birth dates that stand for "not known", such as 1 January, and the people who are given them.

They have more in common than the date: most come from a few places, and share a few names.
"""

from collections.abc import Mapping

import numpy as np

from fullsample.methods.linkage.fields import Fields
from fullsample.readers.registers import Registers
from fullsample.stats.types import Floats


def allow_for_heaps(
    db: Registers, fields: Fields, frequency: Mapping[str, Floats]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """For respondents in a heap, a value is at least as frequent as it is in that heap.

    Returns those frequencies, and by field how many times likelier a near agreement is for each
    respondent: as many times as their own value is.
    """
    if "birth_date" not in fields:
        return dict(frequency), {}
    heaped = db.frame("linkage/heaps")["heaped"].to_numpy()
    if not heaped.any():
        return dict(frequency), {}
    spelt = {name: field for name, field in fields.items() if name != "number"}
    within = db.frame("linkage/heap_frequencies", fields=spelt).drop("respondent")
    raised = {f.name: np.maximum(frequency[f.name], f.to_numpy()) for f in within.iter_columns()}
    crowding = {name: raised[name] / frequency[name] for name in raised}
    date = frequency["birth_date"]
    if (ordinary := ~heaped & (date < 1)).any():
        crowding["birth_date"] = np.maximum(heaped * date / date[ordinary].mean(), 1)
    return {**frequency, **raised}, crowding
