import sys

import pytest

from fullsample.cli import main


@pytest.fixture
def cli(monkeypatch, capsys):
    """Call the command line in this process; returns its status, output and messages."""

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["fullsample", *map(str, arguments)])
        status = 0
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
        return status, *capsys.readouterr()

    return call
