"""What must not change a result, and how scenarios relate to each other."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.correction.support import correct, estimate, row

RICH = {"calls": "calls", "scenarios": "paper", "above": [14], "by": [["sex", "deprivation"]]}


def shifted(name, delta, **more):
    return {"name": name, "shifts": [{"where": {"harm": 1}, "delta": delta, **more}]}


@pytest.mark.parametrize("method", ["recommended", "paper"])
def test_row_order_changes_nothing(clustered, method):
    section = RICH | {"method": method}
    population = {"file": clustered.universe.cells.reverse(), "count": "count"}
    survey = {"file": clustered.participants.sample(fraction=1, shuffle=True, seed=1)}
    again = correct(clustered, section, survey=survey, population=population)
    for name, table in correct(clustered, section).items():
        assert_frame_equal(table, again[name], check_exact=True)


def test_the_scale_of_weights_and_counts_changes_nothing(drawn):
    survey = {"file": drawn.participants.with_columns(pl.col("weight") * 512)}
    cells = drawn.universe.cells.with_columns(pl.col("count") * 8)
    again = correct(drawn, RICH, survey=survey, population={"file": cells, "count": "count"})
    tables = correct(drawn, RICH), again
    assert_frame_equal(*(each["estimates"].drop("weighted_base") for each in tables))


def test_units_of_measurement_change_nothing(drawn):
    survey = {"file": drawn.participants.with_columns(pl.col("units") * 1024)}
    assert estimate(correct(drawn, survey=survey)) == pytest.approx(1024 * estimate(correct(drawn)))


def test_more_scenarios_statistics_and_variables_leave_the_others_alone(drawn):
    more = RICH | {"by": [["sex"], ["health"]], "custom": [{"name": "tilt", "odds_ratio": 0.99}]}
    group = [
        {"variable": v, "kind": k, "group": "g"}
        for v, k in [("smoker", "binary"), ("wellbeing", "continuous")]
    ]
    plain = correct(drawn)["estimates"]
    rich = correct(drawn, *group, more)["estimates"].select(plain.columns)
    keys = ["variable", "statistic", "scenario", "domain"]
    assert_frame_equal(
        plain, rich.join(plain, keys, "semi", maintain_order="left"), check_exact=True
    )


def test_neither_the_seed_nor_the_imputations_move_a_closed_form(drawn):
    section = RICH | {"custom": [shifted("doubted", 20, sd=4)]}
    one, other = (correct(drawn, section | {"imputations": m}, seed=m)["estimates"] for m in (3, 9))
    assert_frame_equal(*(each.drop("fmi", "se_rubin") for each in (one, other)))
    assert (one["mc_error"] == 0).all()


def test_the_seed_moves_a_groups_estimate_by_its_monte_carlo_error(drawn):
    group = [{"group": "g"}, {"variable": "death", "kind": "binary", "group": "g"}]
    rows = [row(correct(drawn, *group, seed=seed), variable="units") for seed in range(25)]
    spread = np.std([each["estimate"] for each in rows], ddof=1)
    assert 0.6 < spread / np.mean([each["mc_error"] for each in rows]) < 1.5


def test_shifts_are_linear_and_share_one_draw(drawn):
    custom = [shifted(f"{delta}", delta) for delta in (0, 10, 30, -1e-9, -1e6)]
    tables = correct(drawn, RICH | {"custom": custom})
    mar = row(tables)
    assert row(tables, "0") == pytest.approx(mar | {"scenario": "0"}, abs=1e-10)
    gain = [estimate(tables, name) - mar["estimate"] for name in ("10", "30")]
    assert gain[1] == pytest.approx(3 * gain[0])
    # A negative shift goes record by record, and stops at zero.
    assert row(tables, "-1e-09")["se"] == pytest.approx(mar["se"])
    assert 0.8 * mar["estimate"] < estimate(tables, "-1000000.0") < mar["estimate"]
    for number in range(1, 6):
        assert estimate(tables, f"MNAR{number}UB") > estimate(tables, f"MNAR{number}M")


def test_a_prior_on_the_shift_widens_the_interval_and_keeps_the_estimate(drawn):
    custom = [shifted("known", 20), shifted("doubted", 20, sd=4), shifted("unit", 21)]
    tables = correct(drawn, {"custom": custom, "imputations": 200})
    known, doubted = row(tables, "known"), row(tables, "doubted")
    assert doubted["estimate"] == pytest.approx(known["estimate"], abs=0.01)
    slope = estimate(tables, "unit") - known["estimate"]
    assert doubted["se"] ** 2 - known["se"] ** 2 == pytest.approx((4 * slope) ** 2, abs=0.01)
    assert row(tables, "doubted", "shifts", domain="harm=1")["se"] == 4


def test_the_late_gap_is_statsmodels_coefficient(drawn):
    import statsmodels.formula.api as smf

    late = pl.col("calls") > drawn.participants["calls"].median()
    rows = (
        drawn.participants.with_columns(late=late * 1)
        .filter(pl.col("units") > 0, sex="male", harm=0)
        .to_pandas()
    )
    fit = smf.wls(
        "units ~ late + age_group + C(deprivation)", rows, weights=rows.design_weight
    ).fit(cov_type="HC0")
    shift = row(
        correct(drawn, RICH | {"imputations": 300}), "MNAR1M", "shifts", domain="sex=male,harm=0"
    )
    assert shift["delta"] == pytest.approx(fit.params["late"], abs=1e-5)
    assert shift["se"] == pytest.approx(fit.bse["late"], rel=0.15)


def test_the_default_scenarios(drawn):
    def names(section):
        return (
            correct(drawn, section)["estimates"]["scenario"].unique(maintain_order=True).to_list()
        )

    assert names({}) == ["weighted", "raked", "MAR"]
    assert names({"calls": "calls"}) == ["weighted", "raked", "MAR", "MNAR1M", "MNAR2M"]


def test_design_weights_show_which_groups_responded_less(drawn):
    """Weights calibrated to sex give men and women the same share of non-participants."""
    absent = drawn.non_participants
    truth = absent.filter(sex="male")["design_weight"].sum() / absent["design_weight"].sum()

    def men(survey):
        table = correct(drawn, {"imputations": 100}, survey=survey)["composition"]
        return table.filter(domain="sex=male", measure="people").row(0, named=True)

    flattened, shown = men({"design_weight": None}), men({})
    assert flattened["non_participants_share"] == pytest.approx(flattened["population"], abs=0.01)
    assert shown["non_participants_share"] == pytest.approx(truth, abs=0.03)
    assert shown["non_participants_share"] > shown["population"] + 0.01
