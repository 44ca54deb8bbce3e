"""Every example gives its pinned tables: through Python, as a stored version and as a release."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fullsample
from tests.pins.examples import EXAMPLES, pinned, results, wave_file

ROUNDING = 1e-9
"""The relative difference that another processor's arithmetic may make."""
LAST_RELEASED_DIGIT = 1.1e-6
"""Such a difference may tip the rounding of a released figure's seventh digit."""
SWAPPED_SOLVERS = 1e-6
"""For the selection-bias tables. They were pinned from searches that stopped at steps of 1e-7;
statsmodels' probit and SciPy's root for the biserial correlation go on further."""


def assert_same(found, expected, tolerance):
    for name, table in expected.items():
        swapped = SWAPPED_SOLVERS if name.startswith("selection_bias") else 0
        assert_frame_equal(found[name], table, rel_tol=tolerance + swapped, abs_tol=1e-12)


def with_numbers(tables):
    """Each column of text split in two: its numbers, and its words and markers."""

    def split(column):
        numbers = column.cast(pl.Float64, strict=False)
        return numbers, column.set(numbers.is_not_null(), None).alias(f"{column.name} as text")

    return {
        name: pl.DataFrame([part for column in table for part in split(column)])
        for name, table in tables.items()
    }


@pytest.mark.parametrize("example", EXAMPLES)
def test_analyse_gives_the_pinned_tables(example, tmp_path):
    expected = pinned(example, "stored")
    assert expected
    assert_same(fullsample.analyse(wave_file(example, tmp_path)), expected, ROUNDING)


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES)
def test_a_run_stores_and_releases_the_pinned_tables(example, tmp_path):
    found = results(example, tmp_path)
    stored, released = pinned(example, "stored"), pinned(example, "released")
    assert found["stored"].keys() == stored.keys()
    assert found["released"].keys() == released.keys()
    assert_same(found["stored"], stored, ROUNDING)
    assert_same(with_numbers(found["released"]), with_numbers(released), LAST_RELEASED_DIGIT)
