"""The worked numbers of Gray et al., and Rubin's rules by hand."""

import numpy as np
import polars as pl
import pytest

import fullsample
from fullsample.methods.correction import paper
from fullsample.methods.correction.synthetic import infer_counts
from fullsample.stats.calibration import round_systematically
from fullsample.stats.pooling import pool
from tests.correction.support import estimate, row


def test_equation_1_for_the_papers_example_cell():
    wanted = infer_counts(np.array([0.001135]), np.array([0.001021]), 0.546, 4474)
    assert wanted[0] == pytest.approx(5.691381, abs=1e-6)
    assert wanted[0] / 4474 == pytest.approx(0.001272, abs=5e-7)
    counts = round_systematically(np.tile(wanted, (40_000, 1)), np.random.default_rng(0))
    assert set(counts.ravel()) == {5, 6}
    assert (counts == 6).mean() == pytest.approx(0.691381, abs=0.01)


def test_rubins_rules():
    pooled = pool(np.array([[1.0, 2, 3]]), np.full((1, 3), 0.5), np.inf)
    assert pooled.se[0] ** 2 == pytest.approx(1.83333, abs=1e-5)
    assert pooled.df[0] == pytest.approx(3.78125)
    assert pooled.mc_error[0] == pytest.approx(np.sqrt(1 / 3))


def test_barnard_rubin_degrees_of_freedom_equal_mices():
    # mice::pool.scalar(1:3, rep(0.5, 3), n = 31, k = 1)
    pooled = pool(np.array([[1.0, 2, 3]]), np.full((1, 3), 0.5), 30.0)
    assert pooled.df[0] == pytest.approx(2.5344024, abs=1e-6)
    assert pooled.fmi[0] == pytest.approx(0.8258298, abs=1e-6)


def test_the_shifted_log_has_no_skewness():
    amounts = np.exp(np.random.default_rng(0).normal(2, 0.9, 20_000)) + 3
    assert paper.unskewing_shift(amounts) == pytest.approx(3, abs=0.1)


@pytest.fixture(scope="module")
def scotland():
    """A wave with the published margins: 5,381 participants, and Tables 1, 2 and 4's shares."""
    people, cells = [], []
    for sex, n, share, harmed, absent_harmed, absent_share, mar, harmed_mean in [
        ("male", 2578, 0.479, 0.031, 0.076, 0.501, 22.4, 61.94),
        ("female", 2803, 0.521, 0.018, 0.028, 0.499, 10.8, 18.36),
    ]:
        counts = {1: 0.546 * share * harmed + 0.454 * absent_share * absent_harmed}
        counts[0] = 0.546 * share + 0.454 * absent_share - counts[1]
        cells += [(sex, harm, round(1e7 * count)) for harm, count in counts.items()]
        with_harm = round(n * harmed)
        rest = (mar * sum(counts.values()) - harmed_mean * counts[1]) / counts[0]
        drinkers = round(0.911 * (n - with_harm))
        people += [(sex, 1, harmed_mean)] * with_harm + [(sex, 0, rest / 0.911)] * drinkers
        people += [(sex, 0, 0.0)] * (n - with_harm - drinkers)
    late = {"male": (1.0, 23.1), "female": (0.75, 1.17)}
    custom = [
        {
            "name": f"late {times}",
            "shifts": [
                {"where": {"sex": sex, "harm": harm}, "delta": times * late[sex][harm]}
                for sex in late
                for harm in (0, 1)
            ],
        }
        for times in (1, 2)
    ]
    section = {"variable": "units", "within": ["sex"], "by": [["sex"]], "imputations": 400}
    custom.append({"name": "all drink", "all_positive": True})
    section |= {"scenarios": ["MNAR3UB", "MNAR4UB", "MNAR5UB"], "custom": custom}
    survey = pl.DataFrame(people, ["sex", "harm", "units"], orient="row")
    population = pl.DataFrame(cells, ["sex", "harm", "count"], orient="row")
    wave = {
        "survey": {"file": survey, "response_rate": 0.60, "consent_rate": 0.91},
        "population": {"file": population, "count": "count"},
        "cells": {"demographics": ["sex"], "outcomes": ["harm"]},
        "correct": [section],
    }
    return fullsample.analyse(wave, checks=False)


def test_the_number_of_non_participants(scotland):
    assert scotland["repair"]["non_participants"].sum() == pytest.approx(4474)


def test_tables_1_and_2(scotland):
    shares = {(r[1], r[2]): r[3:7] for r in scotland["composition"].rows()}
    assert shares["sex=male", "people"] == pytest.approx((0.489, 0.479, 0.501, 0.489), abs=1e-3)
    assert shares["sex=male", "harm=1"] == pytest.approx((0.052, 0.031, 0.076, 0.052), abs=1e-3)
    assert shares["sex=female", "harm=1"] == pytest.approx((0.022, 0.018, 0.028, 0.022), abs=1e-3)


@pytest.mark.parametrize(
    ("scenario", "men", "women"),
    [
        ("MAR", 22.4, 10.8),
        ("late 1", 23.61, 11.11),
        ("late 2", 24.82, 11.42),
    ],
)
def test_table_4(scotland, scenario, men, women):
    """The fixture's answers are solved from the paper's MAR row, so that row shows only that the
    margins are put together again correctly. The other rows test the shifts that are added to it.
    """
    assert estimate(scotland, scenario, domain="sex=male") == pytest.approx(men, abs=0.1)
    assert estimate(scotland, scenario, domain="sex=female") == pytest.approx(women, abs=0.1)


@pytest.mark.parametrize(
    ("number", "men", "women"), [(3, 24.59, 11.03), (4, 28.97, 11.48), (5, 33.35, 11.94)]
)
def test_table_4s_literature_rows(scotland, number, men, women):
    """These figures take every harmed person as a drinker, which the UB rows do exactly."""
    for sex, mar, expected in [("male", 22.4, men), ("female", 10.8, women)]:
        shifted, unshifted = (
            estimate(scotland, name, domain=f"sex={sex}")
            for name in (f"MNAR{number}UB", "all drink")
        )
        assert mar + shifted - unshifted == pytest.approx(expected, abs=0.1)


def test_the_literature_shifts(scotland):
    for scenario, men, women in [("MNAR4UB", 185.8, 55.1), ("MNAR5UB", 309.7, 91.8)]:
        for sex, delta in {"male": men, "female": women}.items():
            shift = row(scotland, scenario, "shifts", domain=f"sex={sex},harm=1")
            assert shift["delta"] == pytest.approx(delta, abs=0.1)
