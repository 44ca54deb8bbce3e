"""The age bands of the European Standard Population."""

import pytest

from fullsample.core.errors import SettingsError
from fullsample.methods.correction.standard import european_standard


@pytest.mark.parametrize(
    ("label", "people"),
    [
        *[("20-24", 6_000), ("Y20_24", 6_000), ("16 to 24", 10_400), ("under 20", 21_500)],
        *[("75+", 9_000), ("75 and above", 9_000), ("75 or over", 9_000), ("0-120", 100_000)],
    ],
)
def test_bands_of_the_european_standard(label, people):
    assert european_standard(label) == people


@pytest.mark.parametrize("label", ["3", "old", "30-20", "95+", "band 3", "over 75"])
def test_a_label_that_is_no_age_band_is_refused(label):
    with pytest.raises(SettingsError, match="not an age band"):
        european_standard(label)
