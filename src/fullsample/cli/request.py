"""`fullsample request`."""

from pathlib import Path

from fullsample.cli import say
from fullsample.core.errors import SettingsError
from fullsample.wave import load_wave


def request(wave: Path, /, *, out: Path = Path("request")) -> None:
    """Write the request to send to a register's custodian.

    Args:
        wave: The wave file. Its input files need not be there yet.
        out: The folder for the letter, the empty grid of cells and the code lists.
    """
    settings = load_wave(wave)
    if settings.pool:
        raise SettingsError("A pool has no files of its own. Ask for those of each of its waves.")

    from fullsample.drafting.folder import creating
    from fullsample.drafting.request import TO_FILL, request_files

    files = request_files(settings)
    with creating(out / name for name in files):
        for name, text in files.items():
            (out / name).write_text(text, encoding="utf-8")
    say(f"Wrote {', '.join(files)} in {out}.")
    if TO_FILL in files["request.md"]:
        say(f"Before you send it, complete the places marked {TO_FILL} in request.md.")
