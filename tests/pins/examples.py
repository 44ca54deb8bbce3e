"""The example waves, and their pinned tables.

A change that moves a figure on purpose remakes the pins, and says why in the changelog:

    python dev.py python -m tests.pins.examples [EXAMPLE...]
"""

import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import fullsample
from fullsample.simulation.demo.wave import make_demo, write_demo
from tests.ops.commands import command

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
FOLDERS = {path.parent.name for path in ROOT.glob("data/*/wave.toml")} - {"annual"}
"""The annual example's tables are too large to pin. `tests/release/test_annual.py` runs it."""
EXAMPLES = ["demo", "tutorial", *sorted(FOLDERS)]


def succeed(*arguments, cwd):
    done = command(*arguments, cwd=cwd)
    assert done.returncode == 0, done.stderr


def wave_file(example, folder):
    """Lay the example's files out in `folder`."""
    if example == "demo":
        return write_demo(make_demo(), folder)
    shutil.copytree(ROOT / "data" / example, folder, dirs_exist_ok=True)
    wave = folder / "wave.toml"
    if example == "tutorial":
        succeed("init", "survey.sav", "population.xlsx", cwd=folder)
        page = (ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
        answers, *_ = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
        wave.write_text(wave.read_text().replace("[survey]\n", f"[survey]\n{answers}"))
    return wave


def results(example, folder):
    """The example's stored tables, and those of its release as the text that is written."""
    version = fullsample.run(wave_file(example, folder))
    succeed("release", version.wave, "--out", "outputs", cwd=folder)
    written = (folder / "outputs").glob("*.csv")
    released = {file.stem: pl.read_csv(file, infer_schema=False) for file in written}
    return {"stored": version.tables(), "released": released}


def pinned(example, kind):
    return {file.stem: pl.read_parquet(file) for file in (HERE / example / kind).glob("*.parquet")}


def pin(example):
    with TemporaryDirectory() as folder:
        found = results(example, Path(folder))
    shutil.rmtree(HERE / example, ignore_errors=True)
    for kind, tables in found.items():
        (HERE / example / kind).mkdir(parents=True)
        for name, table in tables.items():
            table.write_parquet(HERE / example / kind / f"{name}.parquet")


if __name__ == "__main__":
    for each in sys.argv[1:] or EXAMPLES:
        pin(each)
