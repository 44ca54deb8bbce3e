"""Each form of population, and the survey's weights."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from fullsample import InputError
from tests.selection_bias.waves import KINDS, PEOPLE, SAMPLE, Z, analyse, indices, points, said

CELLS = ["band", "high"]
COUNTS = PEOPLE.group_by(CELLS).len()
WEIGHTED = {"design_weight": "w"}


def width(table):
    return table["upper"][1] - table["lower"][1]


@pytest.mark.parametrize("kind", KINDS)
def test_people_counts_and_published_moments_agree(kind):
    options = {"auxiliaries": CELLS, **kind}
    people = indices(**options)
    assert_frame_equal(indices(people=COUNTS, population={"count": "len"}, **options), people)

    dummies = {f"band={level}": PEOPLE["band"] == level for level in ("low", "middle")}
    columns = {name: c.cast(pl.Float64) for name, c in (dummies | {"high": PEOPLE["high"]}).items()}
    shares = dict(PEOPLE["band"].str.to_uppercase().value_counts(normalize=True).rows())
    published = {
        "means": {"band": shares, "high": PEOPLE["high"].mean()},
        "covariances": {
            a: {b: np.cov(columns[a], columns[b])[0, 1] for b in columns if a <= b} for a in columns
        },
    }
    found = indices(people=None, published=published, population_size=len(PEOPLE), **options)
    assert_frame_equal(found, people)


def test_means_alone_give_the_same_index_for_a_mean():
    tables = analyse(people=None, published={"means": PEOPLE.select(Z).mean().row(0, named=True)})
    assert points(tables["selection_bias"]) == approx(points(indices()))
    assert said(tables, "means alone", "info")
    assert tables["selection_bias_summary"]["fmi"][0] is None


@pytest.mark.parametrize("kind", KINDS)
def test_a_benchmark_survey_gives_the_same_index_with_its_own_error(kind):
    options = {"auxiliaries": CELLS, **kind}
    benchmark = pl.concat([COUNTS.with_columns(w=pl.col("len") / 7)] * 10)
    found = indices(SAMPLE, benchmark, None, {"weight": "w"}, population_size=8000, **options)
    assert points(found) == approx(points(indices(**options)))
    assert width(found) > 2 * width(indices(**options))


@pytest.mark.parametrize("kind", KINDS)
def test_a_ready_made_proxy_is_a_lone_auxiliary_whatever_its_sign(kind):
    turned = [frame.with_columns(score=5 - 2 * pl.col("x")) for frame in (SAMPLE, PEOPLE)]
    expected = points(indices(auxiliaries="x", cross_validate=False, **kind))
    assert points(indices(*turned, proxy="score", **kind)) == approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_equal_weights_are_no_weights_and_the_scale_is_nothing(kind):
    equal = indices(SAMPLE.with_columns(w=12.5), survey=WEIGHTED, **kind)
    assert_frame_equal(equal, indices(**kind))
    uneven = SAMPLE.with_columns(w=pl.col("high") + 0.5)
    grossed = indices(uneven.with_columns(pl.col("w") * 1000), survey=WEIGHTED, **kind)
    assert_frame_equal(grossed, indices(uneven, survey=WEIGHTED, **kind))


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_of_two_counts_a_person_twice(kind):
    people = pl.concat([PEOPLE] * 10)  # So that the sample's share is negligible either way.
    options = {"cross_validate": False, **kind}
    weighted = indices(SAMPLE.with_columns(w=pl.col("high") + 1), people, WEIGHTED, **options)
    repeated = indices(pl.concat([SAMPLE, SAMPLE.filter(high=1)]), people, **options)
    assert points(weighted) == approx(points(repeated), rel=2e-3)


def test_clusters_of_copies_are_worth_one_person_each():
    copies = pl.concat([SAMPLE.with_row_index("home")] * 4)
    summary = analyse(copies, survey={"psu": "home"})["selection_bias_summary"]
    assert summary["effective_size"][0] == approx(len(SAMPLE), rel=0.01)


def calibrated(columns):
    shares = PEOPLE.group_by(columns).len("people").join(SAMPLE.group_by(columns).len(), columns)
    return SAMPLE.join(shares, columns).with_columns(w=(pl.col("people") / pl.col("len")).round(2))


@pytest.mark.parametrize("kind", KINDS)
def test_calibrated_weights_give_no_index_rather_than_zero(kind):
    sample = calibrated(CELLS).with_columns(pl.when(pl.int_range(pl.len()) % 9 > 0).then("y"))
    tables = analyse(sample, survey=WEIGHTED, auxiliaries=CELLS, by=[["sex"]], **kind)
    assert tables["selection_bias"]["estimate"].is_null().all()
    assert said(tables, "calibration")


def test_calibration_on_some_auxiliaries_is_named():
    tables = analyse(calibrated(["band"]), survey=WEIGHTED, auxiliaries=CELLS)
    assert said(tables, "matches the population on 'band',")
    assert points(tables["selection_bias"])[0] > 0


def test_the_published_weight_is_never_used():
    tables = analyse(calibrated(CELLS), survey={"weight": "w"}, auxiliaries=CELLS)
    assert_frame_equal(tables["selection_bias"], indices(auxiliaries=CELLS))
    assert said(tables, "published weight is not used")


def test_people_with_a_missing_answer_count_as_non_participants():
    tables = analyse(SAMPLE.with_columns(pl.when(pl.col("z3") < 1).then("y")))
    assert_frame_equal(tables["selection_bias"], indices(SAMPLE.filter(pl.col("z3") < 1)))
    assert tables["notes"]["count"].sum() == (SAMPLE["z3"] >= 1).sum()


def test_a_column_that_another_section_reads_as_a_label_keeps_its_numbers():
    sample, people = (frame.with_columns(step=pl.col("z1").round()) for frame in (SAMPLE, PEOPLE))
    options = {"variable": "yes", "kind": "binary", "auxiliaries": ["step", "z2"]}
    keep = pl.col("step").abs() < 3
    frames = sample.filter(keep), people.filter(keep)
    other = {"variable": "y", "auxiliaries": ["z2"], "by": [["step"], ["yes"]], "draws": 200}
    found = indices(*frames, others=[other], **options).filter(variable="yes")
    assert_frame_equal(found.drop("step", "yes"), indices(*frames, **options), check_exact=True)


def test_codes_declared_categorical_in_the_survey_are_so_in_the_population():
    code = pl.col("band").replace_strict({"high": 1, "low": 2, "middle": 3})
    frames = [frame.with_columns(code) for frame in (SAMPLE, PEOPLE)]
    options = {"auxiliaries": CELLS, "cross_validate": False}
    found = indices(*frames, survey={"categorical": ["band"]}, **options)
    assert points(found) == approx(points(indices(**options)))


@pytest.mark.parametrize("declared", [{"strata": "stratum"}, {}])
def test_a_stratified_sample_is_not_mistaken_for_a_calibrated_one(declared):
    people = PEOPLE.with_columns(stratum=(pl.int_range(pl.len()) % 12).cast(pl.String))
    place, size = pl.int_range(pl.len()).over("stratum"), 30 + 60 * (pl.col("stratum") > "4")
    sample = people.with_columns(w=pl.len().over("stratum") / size).filter(place < size)
    design = {"design_weight": "w", **declared}
    tables = analyse(sample, people, design, auxiliaries=["z1", "z2", "stratum"])
    assert points(tables["selection_bias"].filter(index="SMUB"))[1] == approx(0, abs=0.2)
    assert said(tables, "'stratum'") == (not declared)


@pytest.mark.parametrize("key", [{"weight": "people"}, {}])
def test_a_table_of_cells_is_not_read_as_so_many_people(key):
    band = pl.col("z1").round().clip(-2, 2).alias("band")
    cells = PEOPLE.group_by("sex", band).len("people")
    with pytest.raises(InputError, match=r"table of cells.*`count`"):
        analyse(SAMPLE.with_columns(band), cells, population=key, auxiliaries=["sex", "band"])
