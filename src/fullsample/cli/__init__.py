"""The command line. Each command is a module here, loaded only when it is called."""

import sys

from cyclopts import App, CycloptsError

from fullsample import __version__
from fullsample.errors import FullsampleError

COMMANDS = {
    "demo": "Write a made-up wave into a folder and run it.",
    "init": "Draft a commented wave file from your files.",
    "request": "Write the request to send to a register's custodian.",
    "dummy": "Write made-up files of the shape that a wave file describes.",
    "check": "Read and check a wave's inputs; store nothing.",
    "run": "Run waves and store a version of each.",
    "serve": "Refresh waves on a schedule.",
    "versions": "List the stored versions.",
    "show": "Show a stored version, or one of its tables.",
    "diff": "Compare two stored versions.",
    "trend": "Follow the estimates across the waves in a store.",
    "verify": "Check a version's hashes, and optionally reproduce its tables.",
    "release": "Write the disclosure-controlled outputs of a version.",
    "validate": "Test the correction on simulated waves shaped like this one.",
}


def main() -> None:
    app = App(
        name="fullsample", help="Correct a survey for non-participation.", version=__version__
    )
    for place, (name, purpose) in enumerate(COMMANDS.items()):
        app.command(f"fullsample.cli.{name}:{name}", name=name, help=purpose, sort_key=place)
    try:
        app(exit_on_error=False)
    except CycloptsError:
        sys.exit(2)
    except FullsampleError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
