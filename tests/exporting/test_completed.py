"""The completed data, as R reads them with our set-up lines and with the manual's."""

import re
from pathlib import Path

import polars as pl
import pyreadstat
import pytest
from pytest import approx

import fullsample
from fullsample import SettingsError
from tests.support import designs
from tests.support.versions import stored

DOCS = Path(__file__).parents[2] / "docs"
UNITS = {"variable": "units", "kind": "amount", "export": ["MAR"], "imputations": 5}


def version_of(folder, design, *sections):
    rows = designs.survey().rename({"y": "units"})
    keys = designs.wave(design, rows, correct=[{"within": ["sex"], **s} for s in sections])
    return stored(folder, keys)


def manuals_lines(page, holding):
    [block] = (
        b for b in re.findall(r"(?s)```r\n(.*?)```", (DOCS / page).read_text()) if holding in b
    )
    return block.splitlines()


def mean_of_imputations(version):
    long = version.table("completed").filter(pl.col(".imp") > 0)
    weight = pl.col(".weight")
    return (
        long.group_by(".imp").agg((weight * pl.col("units")).sum() / weight.sum())[".weight"].mean()
    )


@pytest.mark.parametrize(
    ("design", "ending", "method"),
    [
        ("clusters", "dta", "recommended"),
        ("fpc_counts", "sav", "recommended"),
        ("Fay", "csv", "recommended"),
        ("clusters", "sav", "paper"),
    ],
)
def test_the_manuals_lines_give_our_figures(tmp_path, r, design, ending, method):
    # Two variables in a group have no closed form, so ours are Rubin's figures too.
    group = [UNITS | {"group": "g"}, {"variable": "whole", "kind": "amount", "group": "g"}]
    group = [each | {"imputations": 5} for each in group]
    version = version_of(
        tmp_path, design, *([UNITS | {"method": method}] if method == "paper" else group)
    )
    fullsample.export(version, tmp_path / f"completed.{ending}", completed="MAR", variable="units")
    source, mitools, mice = manuals_lines("export.md", "completed.R")
    found = r(
        tmp_path, source, f"a <- {mitools}", f"b <- {mice}", "c(coef(a), SE(a), b$pooled$estimate)"
    )
    ours = version.table("estimates").filter(variable="units", scenario="MAR", domain="all")
    assert [found[0], found[2]] == approx([ours["estimate"][0]] * 2, 1e-7)
    if method != "paper":  # The non-participants' replicates are random.
        assert found[1] == approx(ours["se_rubin"][0], 0.05 if design == "Fay" else 1e-7)
    assert ("mi import flong" in (tmp_path / "completed.do").read_text()) == (method != "paper")


def test_the_manuals_lines_for_the_stored_table_are_weighted(tmp_path, r):
    version = version_of(tmp_path, "clusters", UNITS)
    version.table("completed").write_csv(tmp_path / "long.csv")
    lines = manuals_lines("correction.md", "as.mids")
    lines = [f"a <- {x}" if "MIcombine" in x else f"b <- {x}" if "pool" in x else x for x in lines]
    read = 'long <- read.csv("long.csv", na.strings = "", stringsAsFactors = TRUE)'
    found = r(tmp_path, read, *lines, "c(coef(a), b$pooled$estimate)")
    assert found == approx([mean_of_imputations(version)] * 2, 1e-9)


def test_stata_finds_every_weight_in_imputation_zero(tmp_path):
    version = version_of(tmp_path, "clusters", UNITS, UNITS | {"variable": "whole"})
    with pytest.raises(SettingsError, match="--variable: units, whole"):
        fullsample.export(version, tmp_path / "c.dta", completed="MAR")
    with pytest.raises(SettingsError, match=r'export = \["MNAR3M"\]'):
        fullsample.export(version, tmp_path / "c.dta", completed="MNAR3M")
    fullsample.export(version, tmp_path / "c.dta", completed="MAR", variable="whole")
    long = pyreadstat.read_dta(tmp_path / "c.dta", output_format="polars")[0]
    assert "units" not in long.columns and not long["weight"].has_nulls()
    fixed = long.group_by("person").agg(pl.col("weight", "psu", "stratum").n_unique())
    assert fixed.drop("person").max().row(0) == (1, 1, 1)
