"""`fullsample dummy`."""

from pathlib import Path

from fullsample.cli import say


def dummy(wave: Path, /, *, out: Path = Path("dummy")) -> None:
    """Write made-up files of the shape that a wave file describes.

    Args:
        wave: The wave file. Its input files need not be there yet.
        out: The folder for the files, and for a copy of the wave file that reads them.
    """
    from fullsample.drafting.dummy_folder import write_dummies

    say(f"Wrote made-up files in {out}. Try them with: fullsample run {write_dummies(wave, out)}")
