"""A method is one subpackage and one field of `Wave`. Tried on a copy of the installed package."""

import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import fullsample
from fullsample.store import Store
from tests.ops.commands import command, from_prefect

pytestmark = pytest.mark.slow
TOYS = {"counting": ("toy_mean", "ToyMean"), "trimming": ("toy_trim", "ToyTrim")}
AREAS = {"north": 200, "south": 100, "islet": 3}
WAVE = """
survey = { file = "survey.csv", weight = "weight" }
toy_trim = { most = 2 }
toy_mean = { variable = "hours", by = "area" }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a stored version of a wave that uses both toys, and its release."""
    folder = tmp_path_factory.mktemp("toys")
    package = shutil.copytree(Path(fullsample.__file__).parent, folder / "code/fullsample")
    wave, first = (package / "wave.py").read_text(), "    correct: "
    for name, (key, settings) in TOYS.items():
        shutil.copytree(Path(__file__).parent / "toys" / name, package / "methods" / name)
        field = f"    {key}: {settings} | None = None\n"
        imported = f"from fullsample.methods.{name}.settings import {settings}\n"
        wave = wave.replace(first, field + first).replace("\nclass Wave", f"\n{imported}class Wave")
    (package / "wave.py").write_text(wave)

    area = [name for name, people in AREAS.items() for _ in range(people)]
    row = pl.int_range(pl.len())
    survey = pl.DataFrame({"area": area}).with_columns(hours=row % 2, weight=1 + 9 * (row % 2))
    survey.with_columns(pl.col("hours") * 30 + 0.5).write_csv(folder / "survey.csv")
    (folder / "toys.toml").write_text(WAVE)
    (folder / "fine.toml").write_text("extra_digits = 5")
    (folder / "misspelt.toml").write_text(WAVE.replace("most", "mots"))
    for line in (
        ["run", "toys.toml"],
        ["release", "toys", "--out", "out", "--policy", "fine.toml"],
    ):
        done = with_toys(folder, *line)
        assert done.returncode == 0, done.stderr
    return folder


def with_toys(folder, *arguments):
    return command(*arguments, cwd=folder, env={**os.environ, "PYTHONPATH": str(folder / "code")})


def test_its_settings_are_checked(folder):
    done = with_toys(folder, "check", "misspelt.toml")
    assert done.returncode == 2 and "Did you mean 'most'?" in done.stderr


def test_the_step_runs_first_as_a_task_of_its_own_and_the_tables_are_stored(folder):
    version = Store(folder / "results").open("toys")
    assert version.table("toy_trimmed")["people"].item() == 151
    north = version.table("toy_means").filter(domain="area=north")
    assert north["mean"].item() == pytest.approx(20.5)  # Uncapped weights would give 27.8.
    assert ("trim",) in from_prefect(folder / "results", "SELECT name FROM task_run")


def test_its_tables_are_in_the_report(folder):
    report = (folder / "results/toys/v0001/report.html").read_text()
    assert all(words in report for words in ("Toy means by group", "20.5", "Weights that were"))


def test_its_release_follows_the_roles_of_its_columns(folder):
    means = pl.read_csv(folder / "out/toy_means.csv", infer_schema=False)
    assert "largest" not in means.columns
    assert dict(means.select("domain", "people").rows()) == {
        "all": "305",
        "area=north": "200",
        "area=south": "[c]",  # Or the islet would be everyone less the north and the south.
    }
    assert pl.read_csv(folder / "out/toy_trimmed.csv")["people"].item() == 150
    notes = (folder / "out/notes.csv").read_text()
    assert "Hardly anybody is in [group not named]." in notes and "islet" not in notes
