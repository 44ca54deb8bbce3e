"""How long work tells its user what it is doing."""

import sys
from collections.abc import Callable

Say = Callable[[str], object]
"""Takes one line of text."""


def silent(text: str) -> None:
    """Tell nobody."""


def to_stderr(text: str) -> None:
    """Print to standard error, which leaves standard output for results."""
    print(text, file=sys.stderr, flush=True)
