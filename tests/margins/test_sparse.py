"""Tables with levels that hold no participant, and participants who fill many cells."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import fullsample
from fullsample.methods.correction import cells
from tests.margins.waves import PATIENTS, counts, margin, patients, people, survey, usual, wave

HARM = {"variable": "harm", "kind": "binary", "totals": True, "by": [["sex"]]}


@pytest.mark.parametrize("bounds", [{}, {"bounds": [0.1, 10]}])
@pytest.mark.parametrize(
    ("sparse", "absent"),
    [
        (margin(counts("sex", "age")), (pl.col("age") < 24) & (pl.col("sex") == "male")),
        (margin(patients("age"), **PATIENTS), (pl.col("age") < 22) & (pl.col("harm") == 1)),
    ],
)
def test_empty_levels_lose_nobody_from_the_other_tables(sparse, absent, bounds):
    keys = wave([*usual(), sparse], survey().remove(absent), correct=[HARM | bounds])
    tables = fullsample.analyse(keys, checks=False)
    for scenario in ("raked", "MAR"):
        rows = tables["estimates"].filter(scenario=scenario)
        for domain, own in (("all", people()), ("sex=male", people().filter(sex="male"))):
            found = rows.filter(domain=domain).sort("statistic")["estimate"].to_list()
            assert found == approx([own["harm"].mean(), own["harm"].sum()], rel=1e-6)
    assert "could not meet every margin" in str(tables["notes"].rows())


def test_the_refusal_names_the_sparse_table():
    sparse = margin(patients("region", "age", "sex"), **PATIENTS)
    with pytest.raises(fullsample.InputError, match="cannot be raked to margin 5 "):
        fullsample.analyse(wave([*usual(), sparse]), checks=False)


def test_fitted_cells_have_a_limit_of_their_own(monkeypatch):
    monkeypatch.setattr(cells, "MOST_CELLS", 10)
    assert "estimates" in fullsample.analyse(wave(usual()), checks=False)
    monkeypatch.setattr(cells, "MOST_FITTED_CELLS", 10)
    with pytest.raises(fullsample.InputError, match="over 10 combinations of the margins"):
        fullsample.analyse(wave(usual()), checks=False)


def test_an_amount_that_a_margin_counts_is_refused_by_name():
    everybody, rows = (each.with_columns(units=pl.col("id") % 4) for each in (people(), survey()))
    keys = wave([*usual(), margin(counts("units", among=everybody))], rows)
    with pytest.raises(fullsample.SettingsError, match="counts people by it"):
        fullsample.analyse(keys, checks=False)


def test_cells_of_one_person_do_not_pull_the_median_towards_the_mean():
    rng = np.random.default_rng(0)
    more = {f"x{k}": rng.integers(0, 4, len(people())) for k in range(3)}
    everybody = people().with_columns(**more, units=rng.exponential(10, len(people())))
    given = [*usual(), *(margin(counts(name, among=everybody)) for name in (*more, "region"))]
    section = {"variable": "units", "kind": "amount", "quantiles": [0.5], "imputations": 10}
    keys = wave(given, everybody.head(8000).drop("took_part"), correct=[section])
    keys["survey"]["response_rate"] = 0.3
    rows = fullsample.analyse(keys, checks=False)["estimates"].filter(statistic="quantile_0.5")
    mar = rows.filter(scenario="MAR").row(0, named=True)
    assert mar["estimate"] == approx(everybody.head(8000)["units"].median(), abs=mar["se"])
