import numpy as np
import polars as pl
import pytest

from fullsample.simulation import PAPER_INVITED, made_up
from fullsample.stats.streams import stream


@pytest.fixture(scope="module")
def plain():
    return made_up(200_000)


def test_the_population_has_the_papers_shape(plain):
    men = plain.people.filter(sex="male")
    assert len(plain.cells) == 360
    assert plain.cells["count"].sum() == 200_000
    assert men["units"].mean() == pytest.approx(22.7, abs=0.4)
    assert men.filter(deprivation=5)["harm"].mean() == pytest.approx(0.114, abs=0.008)
    assert plain.respond.mean() == pytest.approx(0.60)


def test_a_wave_splits_the_invited_and_hides_the_answers_of_the_absent(plain):
    sample = plain.draw(PAPER_INVITED, stream(1))
    assert len(sample.participants) + len(sample.non_participants) == PAPER_INVITED
    share = sample.response_rate * sample.consent_rate
    assert share * PAPER_INVITED == pytest.approx(len(sample.participants))
    assert "units" not in sample.non_participants.columns
    assert 0 < sample.participants["units"].null_count() < 40
    assert sample.participants.equals(plain.draw(PAPER_INVITED, stream(1)).participants)


def test_under_mnar_absent_harmed_men_drink_more_than_their_cell():
    universe = made_up(200_000, "mnar")
    people = universe.people.with_columns(part=universe.respond * universe.consent)
    men = people.filter(pl.col("units") > 0, sex="male", harm=1)
    units, part = pl.col("units"), pl.col("part")
    seen = ((units * part).sum() / part.sum()).over(universe.demographics + universe.outcomes)
    gap = men.select(((units - seen) * (1 - part)).sum() / (1 - part).sum()).item()
    assert gap == pytest.approx(23.1, abs=0.01)


def test_clusters_widen_the_spread_and_design_weights_stay_unbiased(plain):
    def shares(universe):
        for wave in range(100):
            sample = universe.draw(PAPER_INVITED, stream(2, wave))
            invited = pl.concat([sample.participants, sample.non_participants], how="diagonal")
            yield np.average(invited["deprivation"] == 5, weights=invited["design_weight"])

    clustered = made_up(200_000, clustered=True)
    found = np.array(list(shares(clustered)))
    truth = (clustered.people["deprivation"] == 5).mean()
    assert found.mean() == pytest.approx(truth, abs=3 * found.std() / 10)
    assert found.std() > 2 * np.std(list(shares(plain)))
