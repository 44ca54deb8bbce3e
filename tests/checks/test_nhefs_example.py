import json
import runpy
from pathlib import Path

import pytest

import fullsample

FOLDER = Path(__file__).parents[2] / "data" / "nhefs"


def test_the_script_rebuilds_the_files(tmp_path):
    pytest.importorskip("causaldata")
    runpy.run_path(str(FOLDER / "build.py"))["build"](tmp_path)
    for name in ("respondents.csv", "population_cells.csv", "truth.json"):
        assert (tmp_path / name).read_text() == (FOLDER / name).read_text()


def test_the_correction_mends_the_share_who_died():
    truth = json.loads((FOLDER / "truth.json").read_text())
    estimates = fullsample.analyse(FOLDER / "wave.toml")["estimates"]
    died = estimates.filter(variable="death", domain="all")
    assert died.filter(scenario="weighted")["upper"].item() < truth["death"]
    assert died.filter(scenario="MAR")["estimate"].item() == pytest.approx(
        truth["death"], abs=0.003
    )
