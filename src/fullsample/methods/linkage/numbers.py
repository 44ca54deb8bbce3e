"""How often the national numbers of two people who were born on one day are nearly the same.

Many numbers spell out the birth date, and others are issued in order of birth. This is measured in
the register, so no country's layout has to be known.
"""

from dataclasses import dataclass

import numpy as np

from fullsample.methods.linkage.fields import Fields
from fullsample.readers.registers import Registers


@dataclass(frozen=True)
class AlikeNumbers:
    slip: float = 0
    """The chance that two such people's numbers are one slip apart."""
    same: float = 0
    """The chance that they would be the same, if nothing kept them apart."""


def alike_numbers(db: Registers, fields: Fields) -> AlikeNumbers:
    """With a_k the agreement on character k, `same` is the product of the a_k, and
    g = same * sum of (1 - a_k) / a_k is a first guess at `slip`. It counts as one slip seen, so
    that check digits can overrule it: slip = (slips + 1) / (pairs + 1 / g)."""
    if not {"number", "birth_date"} <= fields.keys():
        return AlikeNumbers()
    [(pairs, slips, agreeing)] = db.rows("linkage/alike_numbers", fields=fields)
    if not pairs:
        return AlikeNumbers()
    a = np.minimum((np.array(agreeing) + 0.1) / pairs, 1)
    guess = float(a.prod() * ((1 - a) / a).sum())
    return AlikeNumbers((slips + 1) * guess / (pairs * guess + 1), float(a.prod()))
