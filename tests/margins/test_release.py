"""What leaves of a wave of margins, and what the audit takes its weights to be."""

import numpy as np
import pytest

from fullsample.core.sums import Weighting
from fullsample.core.view import View
from fullsample.disclosure.basis import basis
from fullsample.disclosure.participants import RealPeople
from tests.margins.waves import counts, margin, study, usual


def test_the_audit_rakes_to_the_real_margins():
    found = study([*usual(), margin(counts("region"))])
    people = RealPeople(View.of(found.wave, found.tables | basis(found)))
    weight = people.weights("units", Weighting(adjusted_to="population", margins=(("sex",),)))
    for table in found.margins:
        raked = np.bincount(table.level_of(people.rows) + 1, weight)[1:] / weight.sum()
        assert raked == pytest.approx(table.people / 60_000, rel=2e-3)
