"""Link uncertainty reaches the imputations, and nobody unlinked is taken as unharmed."""

from dataclasses import replace

import polars as pl
import pytest

from fullsample import pipeline
from fullsample.readers.cells import count_cells
from fullsample.readers.study import read_study
from fullsample.wave import load_wave
from tests.correction.support import UNITS, correct, estimate, row

col = pl.col


def linked(drawn, candidates, unlinked=False, register=False, **changes):
    """The tables when each respondent's candidates are (probability, harm) expressions."""
    section = UNITS | {"imputations": 60, "by": [["harm"]], "export": ["MAR"]}
    study = read_study(load_wave(drawn.wave(register, correct=[section]) | changes))
    table = pl.concat(
        study.survey.select(
            respondent="id",
            person=2 * col("id").cast(int) + i,
            probability=probability,
            outcomes=pl.struct(harm=harm, death="death"),
        )
        for i, (probability, harm) in enumerate(candidates)
    ).filter(col("probability") > 0)
    outcomes = (pl.when(unlinked).then(None).otherwise(c).alias(c) for c in ("harm", "death"))
    survey = study.survey.with_columns(outcomes)
    study = count_cells(replace(study, survey=survey, candidates=table))
    return pipeline.compute(study)


def test_certain_links_give_the_plain_result(drawn):
    plain, found = (
        row(correct(drawn, {"imputations": 60})),
        row(linked(drawn, [(1.0, col("harm"))])),
    )
    assert (found["estimate"], found["se"]) == pytest.approx((plain["estimate"], plain["se"]))


def test_the_unlinked_are_non_participants_but_stay_in_the_weighted_figure(drawn):
    lost = (col("harm") == "1") & (col("id").cast(int) % 2 == 0)
    tables = linked(drawn, [(1.0 - lost.cast(float), col("harm"))], unlinked=lost)
    plain = correct(drawn, {"imputations": 60})
    assert estimate(tables, "weighted") == pytest.approx(estimate(plain, "weighted"))
    harm = tables["composition"].filter(domain="all", measure="harm=1").row(0, named=True)
    assert harm["participants_share"] < 0.5 * harm["population"]
    assert harm["total_share"] == pytest.approx(harm["population"], rel=0.03)
    invited = len(drawn.participants) + plain["repair"]["non_participants"].sum()
    weights = tables["completed"].filter(col(".imp") > 0).group_by(".imp").agg(pl.sum(".weight"))
    assert weights[".weight"].to_numpy() == pytest.approx(invited, abs=1.01)
    unharmed = plain["composition"].filter(domain="all", measure="harm=1")["events"].item()
    assert (
        row(tables, "weighted", domain="harm=0")["participants"]
        <= len(drawn.participants) - unharmed
    )


def test_doubtful_links_are_drawn_in_proportion(drawn):
    doubt = pl.when(col("id").cast(int) % 50 == 0).then(0.2).otherwise(0.0)
    tables = linked(drawn, [(1 - 2 * doubt, col("harm")), (doubt, pl.lit("1"))])
    data = tables["completed"].filter(col(".imp") > 0, col(".weight") > 0, col(".participant"))
    assert not data.select(".imp", ".respondent").is_duplicated().any()
    doubted = drawn.participants.filter(col("id") % 50 == 0, harm=0)["id"].cast(str)
    drew = data.filter(col(".respondent").is_in(doubted.implode()))["harm"]
    shares = [(drew == harm).sum() / (60 * len(doubted)) for harm in "01"]
    assert shares == pytest.approx([0.6, 0.2], abs=0.03)


@pytest.mark.parametrize("changes", [{}, {"population": None}])
def test_beside_a_register_the_unlinked_keep_their_groups_weight(drawn, changes):
    lost = (col("sex") == "male") & (col("id").cast(int) % 2 == 0)
    tables = linked(drawn, [(1.0 - lost.cast(float), col("harm"))], lost, True, **changes)
    plain = correct(drawn, {"imputations": 60}, register=True, **changes)
    found, wanted = (
        each["composition"]
        .filter(domain="sex=male", measure="people")["population", "total_share"]
        .row(0)
        for each in (tables, plain)
    )
    assert found == pytest.approx(wanted, abs=0.002)
