"""Margins give selection bias a table of cells, or else published means."""

import pytest
from polars.testing import assert_frame_equal

from fullsample.core.errors import InputError, SettingsError
from fullsample.pipeline import analyse
from fullsample.wave import load_wave
from tests.margins.waves import counts, margin, people, usual, wave


def indices(margins, auxiliaries, population=None, **keys):
    section = {"variable": "units", "kind": "amount", "auxiliaries": auxiliaries, **keys}
    given = wave(margins, correct=[], selection_bias=[section], population=population)
    if not margins:
        del given["cells"]
        given["survey"]["categorical"] = auxiliaries
    return analyse(load_wave(given), checks=False)["selection_bias"]


def test_shares_from_several_tables_are_published_means():
    columns = ["sex", "deprivation", "harm"]
    means = {c: {str(label): n / len(people()) for label, n in counts(c).rows()} for c in columns}
    stated = indices([], columns, published={"means": means}, population_size=len(people()))
    assert_frame_equal(indices(usual(), columns), stated)


def test_one_table_with_every_column_is_a_table_of_cells():
    cells, keys = margin(counts("sex", "harm")), {"by": [["sex"]]}
    found = indices([*usual(), cells], ["sex", "harm"], **keys)
    assert_frame_equal(found, indices([], ["sex", "harm"], cells, **keys))


def test_what_margins_cannot_give_is_refused():
    with pytest.raises(InputError, match="each label of 'region'"):
        indices(usual(), ["harm", "region"])
    with pytest.raises(InputError, match="harm and sex together"):
        indices(usual(), ["harm"], by=[["sex"]])
    with pytest.raises(SettingsError, match="proxy, among"):
        indices(usual(), ["harm"], truth=True)
