"""The survey's own file with its corrected weight, from which R must get our `raked` figures."""

import shutil
import stat

import numpy as np
import polars as pl
import pyreadstat
import pytest
from pytest import approx

import fullsample
from fullsample import SettingsError, VerificationError
from tests.exporting.test_completed import manuals_lines
from tests.ops.commands import command
from tests.support import designs
from tests.support.versions import stored

SECTIONS = [
    {"variable": "units", "by": [["sex"]]},
    {"variable": "twice"},
    {"variable": "whole", "weight": "nurse"},
]


def version_of(folder, design):
    """From an SPSS file with a code for no answer, refusals of linkage and dropped rows."""
    rows = designs.survey().sample(fraction=1, shuffle=True, seed=1)
    rows = rows.with_columns(
        units=pl.col("y").fill_null(-9), agreed=pl.col("id") % 11 > 0, pilot=pl.col("id") % 50 == 0
    ).cast({pl.Boolean: pl.Int32})
    pyreadstat.write_sav(rows, file := folder / "in.sav", column_labels={"units": "Weekly units"})
    sections = [{"kind": "amount", "within": ["sex"], "imputations": 2} | s for s in SECTIONS]
    keys = designs.wave(design, file, correct=sections, derive={"twice": "2 * units"})
    keys["survey"] |= {"missing": {"*": [-9]}, "consent": "agreed", "drop": {"pilot": 1}}
    return stored(folder, keys)


def raked(version):
    table = version.table("estimates").filter(scenario="raked", statistic="mean")
    keys = [("units", "all"), ("units", "sex=f"), ("twice", "all"), ("whole", "all")]
    return np.array([table.filter(variable=v, domain=d)["estimate", "se"].row(0) for v, d in keys])


def by_r(r, folder):
    source, mean = manuals_lines("export.md", "survey.R")
    others = (
        'svymean(~units, subset(design, sex == "f"), na.rm = TRUE), '
        "svymean(~twice, design, na.rm = TRUE), svymean(~whole, design2)"
    )
    lines = source, f"lapply(list({mean}, {others}), function(x) c(coef(x), SE(x)))"
    return np.array(r(folder, *lines))


@pytest.fixture(scope="module")
def version(tmp_path_factory):
    return version_of(tmp_path_factory.mktemp("wave"), "bootstrap")


@pytest.mark.parametrize(
    ("design", "ending"), [("bootstrap", "sav"), ("JKn", "csv"), ("SDR", "dta")]
)
def test_r_reproduces_the_raked_estimates_and_their_errors(tmp_path, r, design, ending):
    version = version_of(tmp_path, design)
    fullsample.export(version, tmp_path / f"survey.{ending}")
    assert by_r(r, tmp_path) == approx(raked(version), 1e-7)


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_r_sees_the_gaps_in_derived_columns_that_make_groups(tmp_path, r, ending):
    rows = designs.survey().with_columns(units=pl.when(pl.col("id") % 5 > 0).then("whole"))
    rows.write_csv(file := tmp_path / "in.csv")
    middle = rows["units"].median()
    derive = {
        "high": f"units > {middle}",
        "side": "CASE high WHEN true THEN 'a' WHEN false THEN 'b' END",
    }
    sections = [{"variable": "high"}, {"variable": "whole", "by": [["high"], ["side"]]}]
    version = stored(tmp_path, designs.wave("bootstrap", file, correct=sections, derive=derive))
    fullsample.export(version, tmp_path / f"survey.{ending}")
    means = "sapply(c(~high, ~side), function(x) coef(svymean(x, design, na.rm = TRUE))[[1]])"
    ours = version.table("estimates").filter(scenario="raked", variable="high")["estimate"].item()
    assert r(tmp_path, 'source("survey.R")', means) == approx([ours, ours], 1e-7)


@pytest.mark.parametrize("design", ["clusters", "fpc_counts"])
def test_bootstraps_stand_in_for_clusters(tmp_path, r, design):
    version = version_of(tmp_path, design)
    fullsample.export(version, tmp_path / "survey.csv", bootstraps=500)
    found, ours = by_r(r, tmp_path), raked(version)
    assert found[:, 0] == approx(ours[:, 0], 1e-7)
    assert found[:, 1] == approx(ours[:, 1], 0.1)  # three times the bootstrap's own error


def test_the_file_is_the_surveys_own_and_its_owners_alone(version, tmp_path):
    made = fullsample.export(version, tmp_path / "new" / "out.sav")
    old, _ = pyreadstat.read_sav(version.settings().survey.file, output_format="polars")
    new, meta = pyreadstat.read_sav(made.path, output_format="polars")
    assert new[old.columns].equals(old) and meta.column_names_to_labels["units"] == "Weekly units"
    assert list(made.weights) == ["corrected_weight", "corrected_weight2"]
    weight = new["corrected_weight"]
    assert (weight > 0).to_list() == ((new["agreed"] == 1) & (new["pilot"] == 0)).to_list()
    people = designs.population()["count"].sum()
    assert [weight.sum(), new["corrected_weight_r7"].sum()] == approx([people] * 2)
    assert sorted(made.path.parent.iterdir()) == sorted([made.path, *made.beside])
    assert {stat.S_IMODE(each.stat().st_mode) for each in made.path.parent.iterdir()} == {0o600}


def test_nothing_is_overwritten(version, tmp_path):
    source = version.settings().survey.file
    before = source.read_bytes()
    (tmp_path / "mine.do").write_text("mine")
    for out, cause in [
        (source, "already there"),
        (tmp_path / "mine.sav", "mine.do is already there"),
        (version.path / "out.sav", "among the stored versions"),
        (tmp_path / "out.xlsx", "ends in"),
        (tmp_path / "$out.dta", "only letters"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            fullsample.export(version, out)
    assert source.read_bytes() == before and [f.name for f in tmp_path.iterdir()] == ["mine.do"]


def test_the_inputs_must_be_the_versions(tmp_path):
    version = version_of(tmp_path, "BRR")
    (tmp_path / "kept").mkdir()
    shutil.copy(tmp_path / "in.sav", tmp_path / "kept")
    pyreadstat.write_sav(designs.survey(), tmp_path / "in.sav")
    with pytest.raises(VerificationError, match=r"in\.sav has changed"):
        fullsample.export(version, tmp_path / "out.parquet")
    done = command("export", "wave@1", "--out", "out.parquet", "--inputs", "kept", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "corrected_weight2: For whole." in done.stdout
    assert len(pl.read_parquet(tmp_path / "out.parquet")) == len(designs.survey())
