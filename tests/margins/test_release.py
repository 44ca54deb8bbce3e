"""What leaves of a wave of margins, and what the audit takes its weights to be."""

import numpy as np
import polars as pl
import pytest

from fullsample.core.sums import Weighting
from fullsample.core.view import View
from fullsample.disclosure.basis import basis
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.report.render import render
from tests.margins.waves import counts, margin, people, study, usual, wave
from tests.release.waves import analysed, cleared


def test_the_audit_rakes_to_the_real_margins():
    found = study([*usual(), margin(counts("region"))])
    people = RealPeople(View.of(found.wave, found.tables | basis(found)))
    weight = people.weights("units", Weighting(adjusted_to="population", margins=(("sex",),)))
    for table in found.margins:
        raked = np.bincount(table.level_of(people.rows) + 1, weight)[1:] / weight.sum()
        assert raked == pytest.approx(table.people / 60_000, rel=2e-3)


@pytest.fixture(scope="module")
def released():
    given = usual()
    given[1] = margin(counts("deprivation").with_columns(pl.col("count") + 60))
    section = {"variable": "units", "kind": "amount", "within": ["sex"], "by": [["deprivation"]]}
    return cleared(analysed(wave(given, correct=[section])), Policy())


def test_the_fitted_cells_stay_inside(released):
    assert {"margins", "margin_associations", "estimates"} <= released.tables.keys()
    assert not {"population", "margin_counts", "margin_labels"} & released.tables.keys()
    shares = released.tables["composition"].filter(pl.col("participants_share").is_not_null())
    fitted = shares["domain"].str.contains("sex.*deprivation")
    assert fitted.any()
    for column in ("population", "non_participants_share", "total_share"):
        assert shares.filter(fitted)[column].is_null().all()
    [men] = released.rows("composition", domain="sex=male", measure="harm=1")
    assert men["population"] == pytest.approx(people().filter(sex="male")["harm"].mean(), abs=0.01)


def test_the_released_report_says_what_was_scaled_and_assumed(released):
    page = render(released, {})
    assert "-0.50%" in page
    assert "sex by deprivation</th><td>Assumed from the participants" in page
