"""`fullsample init`."""

from pathlib import Path

from fullsample.cli import say
from fullsample.core.errors import SettingsError


def init(*files: Path, out: Path = Path("wave.toml")) -> None:
    """Draft a commented wave file from your files.

    Args:
        files: The survey, the population or its published tables, and any registers; or a folder.
        out: The wave file to write. It must not be there yet.
    """
    if not files:
        raise SettingsError("Name your files, as in: fullsample init survey.sav population.xlsx")

    from fullsample.drafting.draft import draft
    from fullsample.drafting.folder import creating

    text = draft(files, out.absolute().parent)
    with creating([out]):
        out.write_text(text, encoding="utf-8")
    print(text, end="")
    say(f"Wrote {out}. Check its guesses and answer its questions, then: fullsample check {out}")
