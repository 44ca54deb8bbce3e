"""Keep a wave that was given as a dict as files, so that it runs and recomputes like any other.

Each frame, and the settings, lie in `WAVE/inputs/<their hash>/`, which only the owner can open.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock

from fullsample.core.errors import InputError
from fullsample.core.redaction import is_failure, made_safe
from fullsample.core.sources import Layout, is_frame
from fullsample.readers.formats import open_table
from fullsample.store.folders import Store
from fullsample.store.manifest import sha256
from fullsample.store.wave_files import KEPT_SETTINGS
from fullsample.store.writer import write_files
from fullsample.wave import load_wave


@contextmanager
def kept(given: Mapping[str, Any], store: Store) -> Iterator[Path]:
    """The file to run in place of `given`. What it adds is removed if the run fails."""
    wave = load_wave(given)
    folder = store.root / wave.name / "inputs"
    try:
        store.create()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise made_safe(error) from None
    with FileLock(folder / ".lock"):  # Or a failing run could remove what another is reading.
        files_before, versions_before = set(folder.iterdir()), store.versions(wave.name)
        try:
            on_disk = load_wave(_with_paths(wave.model_dump(by_alias=True), "", folder))
            settings = json.dumps(on_disk.model_dump(mode="json", by_alias=True), indent=2)
            yield _keep(folder, KEPT_SETTINGS, settings.encode())
        except BaseException:
            if store.versions(wave.name) == versions_before:
                for added in set(folder.iterdir()) - files_before:
                    shutil.rmtree(added)
            raise


def _with_paths(value: Any, key: str, folder: Path) -> Any:
    """The settings, with each frame kept as a file that is named after its key."""
    prefix = f"{key}." if key else ""
    if isinstance(value, dict):
        return {name: _with_paths(part, f"{prefix}{name}", folder) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_with_paths(part, f"{prefix}{at}", folder) for at, part in enumerate(value, 1)]
    if is_frame(value):
        name = key.removesuffix(".file")
        return _keep(folder, f"{name}.parquet", _parquet(value, name))
    return value


def _parquet(frame: object, name: str) -> bytes:
    """The frame as the readers would take it, so that the file gives the frame's results."""
    try:
        table = open_table(frame, Layout(), (), whole=True, name=f"{name} frame")
        columns = [cells.alias(head) for head, cells in zip(table.header, table.cells, strict=True)]
        pl.DataFrame(columns).rechunk().write_parquet(file := BytesIO())
    except BaseException as error:
        if isinstance(error, InputError | MemoryError) or not is_failure(error):
            raise
        raise InputError(
            f"The {name} frame cannot be kept as Parquet ({type(error).__name__}). Drop any column "
            "of Python objects, and give each column a name of its own."
        ) from None
    return file.getvalue()


def _keep(folder: Path, name: str, data: bytes) -> Path:
    """Write the file, unless it is there already."""
    digest = hashlib.sha256(data).hexdigest()
    path = folder / digest[:32] / name
    try:
        if not (path.is_file() and sha256(path) == digest):
            path.unlink(missing_ok=True)  # A run was killed as it wrote this.
            write_files(folder, {f"{path.parent.name}/{name}": data}, 0o400)
    except OSError as error:
        raise made_safe(error) from None
    return path
