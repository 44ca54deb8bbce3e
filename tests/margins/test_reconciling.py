"""Tables that nearly agree are scaled until raking settles, and others are refused by name."""

import numpy as np
import polars as pl
import pytest

from fullsample.core.errors import InputError
from tests.margins.waves import PATIENTS, banded, counts, margin, patients, people, study, usual


def times(table, factor, **where):
    scaled = (pl.col("count") * factor).round()
    inside = pl.all_horizontal(True, *(pl.col(c) == label for c, label in where.items()))
    return table.with_columns(count=pl.when(inside).then(scaled).otherwise("count"))


def test_a_total_within_the_tolerance_is_scaled_and_reported():
    given = usual()
    given[1] = margin(times(counts("deprivation"), 1.015))
    found = study(given)
    assert found.margins[1].people == pytest.approx(counts("deprivation")["count"], abs=1)
    row = found.tables["margins"].row(1, named=True)
    assert (row["total"], row["used"]) == (given[1]["file"]["count"].sum(), len(people()))
    assert row["difference"] == pytest.approx(1 / 1.015 - 1, abs=1e-4)


def test_past_it_the_two_are_named_unless_the_tolerance_is_raised():
    table = times(counts("deprivation"), 1.05)
    with pytest.raises(InputError, match=r"margin 1 and margin 5 contradict.*60,000 in all.*5.0%"):
        study([*usual(), margin(table)])
    assert study([*usual(), margin(table, tolerance=0.06)]).margins[
        4
    ].people.sum() == pytest.approx(60_000)


def moved(table, people, first=0, second=1):
    """With some people taken from one row to another."""
    change = np.zeros(len(table), int)
    change[[first, second]] = -people, people
    return table.with_columns(pl.col("count") + change)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (margin(moved(counts("sex", "region"), 2000, 0, 3)), r"1 and margin 5 .* with sex=\w+,"),
        (
            margin(
                moved(counts("age_group", among=banded(people(), 20, 40, name="age_group")), 2000)
            ),
            "1 and margin 5 .* with age_group=",
        ),
        (margin(times(patients("region"), 1.2), **PATIENTS), "3 and margin 5 .* with harm=1"),
        (
            margin(times(counts("harm"), 1.0).with_columns(count=pl.Series([50_000, 10_000]))),
            "5 and margin 3",
        ),
    ],
)
def test_a_group_that_two_tables_count_differently(extra, message):
    with pytest.raises(InputError, match=message):
        study([*usual(), extra])


def test_more_patients_than_people():
    table = times(patients("deprivation"), 9, deprivation=1)
    with pytest.raises(InputError, match=r"2 and margin 3 .* deprivation=1, .* only some of them"):
        study([*usual()[:2], margin(table, **PATIENTS)])


def test_bands_that_cross_are_held_to_what_they_imply():
    one, other = (counts("age", among=banded(people(), 20, cut)) for cut in (40, 50))
    study([*usual(), margin(one), margin(other)])
    with pytest.raises(InputError, match=r"^margin 5 and margin 6 contradict .* no one population"):
        study([*usual(), margin(one), margin(moved(other, 15_000))])


def test_three_tables_that_agree_in_pairs_and_fit_nobody():
    def pair(one, other, alike):
        labels = {"sex": ["female", "male"], "harm": [0, 1], "smokes": [0, 1]}
        rows = [(a, b) for a in labels[one] for b in labels[other]]
        table = pl.DataFrame(rows, [one, other], orient="row")
        return margin(
            table.with_columns(count=pl.Series([alike, 50 - alike, 50 - alike, alike]) * 600)
        )

    tables = [pair("sex", "harm", 45), pair("harm", "smokes", 45), pair("sex", "smokes", 5)]
    with pytest.raises(InputError, match=r"^margin 1, margin 2 and margin 3 contradict"):
        study([*tables, usual()[1]], cells={"demographics": ["sex"], "outcomes": ["harm"]})


@pytest.mark.parametrize("seed", range(5))
def test_raking_settles_on_tables_that_were_each_a_little_out(seed):
    rng = np.random.default_rng(seed)
    given = [
        *usual(),
        margin(counts("sex", "deprivation")),
        margin(counts("age_group", "deprivation")),
    ]
    given += [margin(counts("harm", "region")), margin(patients("region", "sex"), **PATIENTS)]
    given.append(
        margin(counts("age_group", "region", among=banded(people(), 20, 50, name="age_group")))
    )
    for each in given:
        noise = rng.uniform(0.993, 1.007, len(each["file"]))
        each["file"] = each["file"].with_columns((pl.col("count") * noise).round())
    tables = study([given[i] for i in rng.permutation(len(given))]).margins
    cells = counts("sex", "age_group", "deprivation", "region", "harm")
    fitted, levels = np.ones(len(cells)), [table.level_of(cells) for table in tables]
    for _ in range(400):
        for table, level in zip(tables, levels, strict=True):
            fitted *= np.r_[table.people / np.bincount(level + 1, fitted)[1:], 1][level]
    for table, level in zip(tables, levels, strict=True):
        assert np.bincount(level + 1, fitted)[1:] == pytest.approx(table.people, rel=1e-8)
