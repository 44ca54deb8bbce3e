"""Reproduce a version's tables from its recorded inputs and settings."""

from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

from fullsample import pipeline
from fullsample.checks.drift import LastMeasured
from fullsample.core.errors import FullsampleError, VerificationError
from fullsample.core.glossary import GLOSSARY
from fullsample.core.loading import validate
from fullsample.core.standard_tables import CHECKS, DELIVERIES, DELIVERIES_BEFORE
from fullsample.disclosure.basis import BASIS
from fullsample.store.fingerprint import code, swap_paths
from fullsample.store.manifest import Input, sha256
from fullsample.store.revision import code_changes
from fullsample.store.version import Version
from fullsample.wave import Wave

ROUNDING = 1e-9
"""The relative difference that another processor's arithmetic may make."""


def with_its_inputs(version: Version, inputs: Path | None) -> tuple[dict[str, Any], list[str]]:
    """The version's settings, naming files that are the very ones it read, and remarks on any
    change in the code. It raises VerificationError if an input has changed or is gone.

    Inputs are sought in the folder `inputs`, where they were, and where they lay from the store.
    """
    manifest = version.manifest
    changes = code_changes(manifest["code"], code())
    remarks = [f"{version}: the code is no longer the same ({change})." for change in changes]
    places, faults = {}, []
    for key, recorded in manifest["inputs"].items():
        found = [path for path in _candidates(version, recorded, inputs) if path.is_file()]
        if same := next((path for path in found if sha256(path) == recorded["sha256"]), None):
            places[recorded["path"]] = str(same.absolute())
        else:
            state = f"{found[0]} has changed" if found else f"{recorded['path']} is gone"
            faults.append(
                f"{version}: input {key} is no longer the same: {state}. Restore it, or name the "
                "folder that holds the original with --inputs DIR."
            )
    if faults:
        raise VerificationError(*faults, *remarks)
    return swap_paths(manifest["settings"], places), remarks


def recompute(version: Version, inputs: Path | None = None) -> list[str]:
    """Return what an auditor should know of the reproduction, or raise VerificationError."""
    settings, remarks = with_its_inputs(version, inputs)
    manifest, faults = version.manifest, []
    tables = version.tables(restricted=True)
    # A version from before deliveries were checked is not held to checks that it never faced.
    if not (checks := DELIVERIES.name in tables):
        tables.pop(CHECKS.name, None)
    before = tables.get(DELIVERIES_BEFORE.name)
    try:
        wave = validate(Wave, settings, str(version), Path())
        fresh = pipeline.analyse(
            wave, checks, earlier=None if before is None else LastMeasured(before)
        )
    except FullsampleError as error:
        raise VerificationError(f"{version} cannot be recomputed.", *error.args, *remarks) from None
    for name, stored in tables.items():
        if name in (BASIS, GLOSSARY):  # A copy of input columns and an index, not results.
            continue
        if name not in fresh or not _alike(stored, fresh[name]):
            faults.append(f"{version}: table {name} does not come out the same.")
        elif not stored.equals(fresh[name][stored.columns]):
            remarks.append(f"{version}: table {name} is equal but for rounding (to {ROUNDING:g}).")
    if faults and manifest["code"]["sha256"] != code()["sha256"]:
        remarks.append(
            f"Other code made {version}, and CHANGELOG.md says which figures have moved since. To "
            f"reproduce it, install fullsample {manifest['code']['version']} beside this one."
        )
    if faults:
        raise VerificationError(*faults, *remarks)
    return remarks


def _candidates(version: Version, recorded: Input, folder: Path | None) -> list[Path]:
    name = PureWindowsPath(recorded["path"]).name  # Either system's separators.
    beside_store = version.path.parent.parent / recorded["from_store"]
    return [*([folder / name] if folder else []), Path(recorded["path"]), beside_store]


def _alike(stored: pl.DataFrame, fresh: pl.DataFrame) -> bool:
    """A later release may add columns."""
    try:
        common = fresh[[name for name in stored.columns if name in fresh]]
        assert_frame_equal(stored, common, rel_tol=ROUNDING, abs_tol=1e-12)
    except AssertionError:
        return False
    return True
