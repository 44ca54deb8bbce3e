"""The three adjustments that are our own, each against its formula; and the standard's bands."""

import numpy as np
import pytest
from pytest import approx

from fullsample.core.errors import SettingsError
from fullsample.methods.correction import impute
from fullsample.methods.correction.derived import european_standard
from fullsample.methods.correction.models import ImputationData, Resamples
from fullsample.stats.pooling import VariancePair, design_adjustment, pool
from tests.correction.support import correct, estimate, row


def two_patterns():
    """Two donors in each, and one resample that holds everybody once."""
    return ImputationData(
        y=np.array([1.0, 3, 10, 30]),
        answered=np.ones(4, bool),
        weight=np.array([2.0, 2, 1, 1]),
        pattern=np.array([0, 0, 1, 1]),
        stratum=np.zeros(2, int),
        resamples=Resamples.of(np.ones((1, 4))),
        recipients=np.array([0]),
    )


def test_the_top_up_by_hand():
    data, mean = two_patterns(), np.array([4.0, 10])
    y, m = (np.average(v, weights=data.weight) for v in (data.y, mean[data.pattern]))
    ratio = np.average(data.y / mean[data.pattern], weights=data.weight)
    found = impute.top_up(data, data.answered, np.zeros(2, int), np.log([mean]))
    assert found == approx(np.sqrt(y / m / ratio))
    assert (found > 1.1).all()


def test_the_donors_power_by_hand():
    found = impute.donor_chances(two_patterns(), np.array([True, False, True, True]), 10, 0.5)
    assert found == approx([2**1.2, 0, 1, 1])


@pytest.mark.parametrize(
    ("name", "without"),
    [
        ("top_up", lambda data, donors, donor_class, prediction: np.ones_like(prediction)),
        ("donor_chances", lambda data, donors, size, inferred: donors * data.weight),
    ],
)
def test_each_reaches_the_estimate(clustered, monkeypatch, name, without):
    before = estimate(correct(clustered))
    monkeypatch.setattr(impute, name, without)
    assert estimate(correct(clustered)) != approx(before, rel=1e-9)


def test_the_adjustment_for_the_design_by_hand():
    # E[U] = 8/4 + 4/4 = 3, and E[B] = 6/4 + 2/4 + 4/4 = 3.
    answer, residual = (VariancePair(*np.array([[design], [4.0]])) for design in (8, 6))
    found = design_adjustment(np.array([0.5]), answer, residual, np.array([2.0]))
    assert np.ravel(found) == approx([6 / 6, 6 / 3])
    # U = 0.5 and B = 1, of which the cap takes only 0.5 as due to sampling.
    doubling = found._replace(factor=np.array([2.0]))
    pooled = pool(np.array([[1.0, 2, 3]]), np.full((1, 3), 0.5), 30.0, adjustment=doubling)
    assert pooled.se**2 - pooled.se_rubin**2 == approx(1)


def test_a_cell_variable_has_far_less_error_than_rubins_rules_say(clustered):
    """The population's counts give its share, whatever sample was drawn."""
    found = row(correct(clustered, {"variable": "death", "kind": "binary"}))
    assert found["se"] < found["se_rubin"] / 2


@pytest.mark.parametrize(
    ("label", "people"),
    [
        *[("20-24", 6_000), ("Y20_24", 6_000), ("16 to 24", 10_400), ("under 20", 21_500)],
        *[("75+", 9_000), ("75 and above", 9_000), ("over 75", 9_000), ("0-120", 100_000)],
    ],
)
def test_bands_of_the_european_standard(label, people):
    assert european_standard(label) == people


@pytest.mark.parametrize("label", ["3", "old", "30-20", "95+", "band 3"])
def test_a_label_that_is_no_age_band_is_refused(label):
    with pytest.raises(SettingsError, match="not an age band"):
        european_standard(label)
