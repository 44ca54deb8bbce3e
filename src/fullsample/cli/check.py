"""`fullsample check`."""

from pathlib import Path

from fullsample.cli import say
from fullsample.core.errors import CheckError
from fullsample.report.text import aligned
from fullsample.wave import load_wave


def check(wave: Path, /) -> None:
    """Read and check a wave's inputs; store nothing.

    Args:
        wave: The wave file.
    """
    settings = load_wave(wave)

    import polars as pl

    from fullsample import pipeline

    try:
        study = pipeline.prepare(settings)
    except CheckError as error:
        if isinstance(error.table, pl.DataFrame):
            print(aligned(["check", "status"], error.table.select("check", "status").rows()))
        raise
    pipeline.plans(study)  # Each method refuses input on which it is undefined.
    if len(checks := study.tables["checks"].select("check", "status", "detail")):
        print(aligned(checks.columns, checks.rows()))
    say(f"{settings.name} is ready to run.")
