"""What can be told of a wave file without building its settings, which takes a quarter second."""

import tomllib
from contextlib import suppress
from pathlib import Path

from fullsample.core.errors import FullsampleError
from fullsample.store.folders import Store
from fullsample.store.manifest import Manifest, sha256


def wave_name(wave_file: Path) -> str:
    """As far as it can be told from a file that may have faults."""
    with suppress(OSError, ValueError, RecursionError):
        return str(tomllib.loads(wave_file.read_text("utf-8-sig")).get("name", wave_file.stem))
    return wave_file.stem


def wave_hash(wave_file: Path) -> str | None:
    with suppress(OSError):
        return sha256(wave_file)
    return None


def remembered(store: Store, wave_file: Path) -> Manifest | None:
    """The latest version's manifest, if these very bytes in this very place gave its settings."""
    with suppress(FullsampleError, OSError):
        manifest = store.open(wave_name(wave_file)).manifest
        run = manifest["run"]
        if (run["wave_file"], run.get("wave_file_sha256")) == (str(wave_file), sha256(wave_file)):
            return manifest
    return None
