"""Accuracy and cost beside the peers.

    python -m benchmarks.linkage_study links|alike|febrl|cells|csv [SEED...]

Both sides run in fresh processes. CPU time is given without imports, then in all. Peak memory is
the whole process's.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import fullsample
from benchmarks import linkage
from benchmarks.harness import measure
from tests.support import pandas_cells
from tests.support.look_alikes import LAYOUTS, look_alike_files
from tests.support.registers import LINK_WAVE, febrl, score, write_linkage, write_records

OURS = """
import json, sys, time
import fullsample.methods.linkage.step, fullsample.methods.records.step, fullsample.pipeline
start = time.process_time()
tables = fullsample.analyse(sys.argv[1], checks=False)
cpu = time.process_time() - start
tables[sys.argv[2]].write_parquet(sys.argv[3])
print(json.dumps({"cpu_seconds": cpu}))
"""


def run(name: str, *arguments: object) -> None:
    before = sum(os.times()[2:4])
    cost = measure([sys.executable, *map(str, arguments)])
    whole = sum(os.times()[2:4]) - before
    print(f"  {name:22}{cost.cpu_seconds:6.2f} s CPU ({whole:5.2f} in all) {cost.peak_mb:6.0f} MB")


def links(folder: Path, seed: int) -> None:
    truth = write_linkage(folder, seed, *linkage.LINK_SIZES["usual"], linkage.real_names())
    out = folder / "links.parquet"
    sides = {
        "fullsample": ("-c", OURS, folder / "wave.toml", "links"),
        "Splink": (linkage.PEERS / "splink_linkage.py", folder),
    }
    for name, command in sides.items():
        run(name, *command, out)
        show(score(pl.read_parquet(out), truth))


def alike(folder: Path, seed: int) -> None:
    """False links against those predicted, among twins, heaped birth dates and absent people."""
    (folder / "wave.toml").write_text(LINK_WAVE)
    for layout, absent in zip(LAYOUTS, (0.2, 0.2, 0.5, 0.1, 0.8, 0.05), strict=True):
        identifiers, register, truth = look_alike_files(
            seed, 10_000, 200_000, linkage.real_names(), absent, layout
        )
        identifiers.write_csv(folder / "identifiers.csv")
        register.write_parquet(folder / "register.parquet")
        found = fullsample.analyse(folder / "wave.toml", checks=False)["links"]
        accepted = score(found.filter(status="accepted"), truth)["false"]
        print(f"  {absent:.0%} absent, numbers {layout}")
        show(score(found, truth) | {"false_and_accepted": accepted})


def cells(folder: Path, seed: int) -> None:
    write_records(folder, seed, linkage.CELL_SIZES["large"])
    run("fullsample", "-c", OURS, folder / "wave.toml", "population", folder / "ours.parquet")
    ours = pl.read_parquet(folder / "ours.parquet").filter(pl.col("count") > 0).cast(pl.String)
    for way in ("categoricals", "plain"):
        run(f"pandas, {way}", pandas_cells.__file__, folder, way, folder / "peer.csv")
        theirs = pl.read_csv(folder / "peer.csv", infer_schema=False)
        print("    same cells:", sorted(ours.rows()) == sorted(theirs.rows()))


def csv(folder: Path, seed: int) -> None:
    """Cells for a million people, from the same records in Parquet and in CSV."""
    write_records(folder, seed, 1_000_000)
    for path in folder.glob("*.parquet"):
        pl.scan_parquet(path).sink_csv(path.with_suffix(".csv"))
    (folder / "csv.toml").write_text((folder / "wave.toml").read_text().replace(".parquet", ".csv"))
    for name, wave in {"Parquet": "wave.toml", "CSV": "csv.toml"}.items():
        run(name, "-c", OURS, folder / wave, "population", folder / f"{name}.out")
    first, second = map(pl.read_parquet, folder.glob("*.out"))
    print("    same cells:", first.equals(second))


def show(scores: dict[str, float]) -> None:
    print("    " + ", ".join(f"{name} {value:.4g}" for name, value in scores.items()))


if __name__ == "__main__":
    if sys.argv[1] == "febrl":
        show(febrl())
        show(febrl(address=True))
    for given in sys.argv[2:]:
        print(f"seed {given}")
        with TemporaryDirectory() as scratch:
            studies = {"links": links, "alike": alike, "cells": cells, "csv": csv}
            studies[sys.argv[1]](Path(scratch), int(given))
