"""`fullsample demo`."""

from pathlib import Path

from fullsample.cli import say
from fullsample.cli.run import run


def demo(folder: Path = Path("demo"), /) -> None:
    """Write made-up registers and a survey into a folder, link them and correct the survey.

    Args:
        folder: Where to write. No file that is there already is changed.
    """
    from fullsample.simulation.demo.wave import make_demo, write_demo

    made = make_demo()
    wave = write_demo(made, folder)
    say(f"Wrote a made-up wave to {wave}")
    run(wave)
    truth = made.truth["units"].to_numpy().mean()
    say(f"In this made-up country the true mean is {truth:.1f} units a week.")
