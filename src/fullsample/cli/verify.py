"""`fullsample verify`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fullsample import api


def verify(
    name: str,
    /,
    *,
    store: Path = Path("results"),
    recompute: Annotated[bool, Parameter(negative="")] = False,
    inputs: Path | None = None,
) -> None:
    """Check a version's hashes, and optionally reproduce its tables.

    Args:
        name: NAME@N, or NAME to check all its versions and recompute the latest.
        store: The store's folder.
        recompute: Also make the tables again, from the recorded inputs and settings.
        inputs: With --recompute, a folder that now holds the input files.
    """
    api.verify(name, store, recompute=recompute, inputs=inputs, progress=partial(print, flush=True))
