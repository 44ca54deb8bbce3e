"""`fullsample verify`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fullsample.core.errors import SettingsError
from fullsample.store import Store
from fullsample.store.verify import verify as verify_files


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
    if inputs and not recompute:
        raise SettingsError("--inputs goes with --recompute. Add that.")
    *earlier, last = verify_files(Store(store), name)
    checked = f"{earlier[0]} to {last}" if earlier else str(last)
    print(f"{checked}: every file is as stored, and the wave's history is whole.", flush=True)
    if recompute:
        from fullsample.store.recompute import recompute as reproduce

        for remark in reproduce(last, inputs):
            print(remark)
        print(f"{last}: every table was reproduced from the recorded inputs and settings.")
