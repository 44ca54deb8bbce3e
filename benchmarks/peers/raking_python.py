"""python raking_python.py svy|balance FOLDER: the CPU seconds that it takes for the raking job."""

import json
import logging
import sys
import time
from pathlib import Path


def with_svy(folder):
    import polars as pl
    import svy

    people, controls = pl.read_csv(folder / "survey.csv"), {}
    for column, level, count in pl.read_csv(folder / "margins.csv").rows():
        controls.setdefault(column, {})[level] = count
    design = svy.Design(wgt="weight", rep_wgts=svy.BootstrapWgts(prefix="repwt", n_reps=80))
    sample, start = svy.Sample(people, design), time.process_time()
    sample.weighting.rake(controls=controls, tol=1e-7)
    return time.process_time() - start


def with_balance(folder):
    """It has no replicates, so each is one more call."""
    import pandas as pd
    from balance.weighting_methods.rake import rake

    logging.disable(logging.WARNING)
    people, margins = pd.read_csv(folder / "survey.csv"), pd.read_csv(folder / "margins.csv")
    target = {c: dict(zip(m.level, m["count"], strict=True)) for c, m in margins.groupby("column")}
    start = time.process_time()
    for weight in people.filter(regex="^(weight|repwt)"):
        rows = people[people[weight] > 0]
        rake(
            rows[list(target)],
            rows[weight],
            None,
            None,
            transformations=None,
            target_margins=target,
        )
    return time.process_time() - start


if __name__ == "__main__":
    job = {"svy": with_svy, "balance": with_balance}[sys.argv[1]]
    print(json.dumps({"cpu_seconds": job(Path(sys.argv[2]))}))
