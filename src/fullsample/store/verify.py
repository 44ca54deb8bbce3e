"""Check that stored versions are what their manifests, the chain and the run log say."""

import hashlib
from collections.abc import Iterator

from fullsample.core.errors import VerificationError
from fullsample.store import journal
from fullsample.store.folders import RUN_LOG, Store
from fullsample.store.manifest import MANIFEST, SUMS, sha256, sums
from fullsample.store.version import Version


def verify(store: Store, reference: str) -> list[Version]:
    """Check the wave's history, and the files of `NAME@N` or of every version of `NAME`.

    Returns the versions whose files were checked, or raises VerificationError with every fault.
    """
    wave, number = store.parse(reference)
    faults = list(history_faults(store, wave))
    chosen = [each for each in store.versions(wave) if number in (None, each.version)]
    for version in chosen:
        faults += file_faults(version)
    if faults:
        raise VerificationError(*dict.fromkeys(faults))
    return chosen or [store.open(reference)]


def file_faults(version: Version) -> list[str]:
    """Every changed, missing or added file."""
    try:
        expected = {**version.manifest["outputs"], MANIFEST: version.content_hash}
    except VerificationError as error:
        return list(error.args)
    expected[SUMS] = hashlib.sha256(sums(expected)).hexdigest()
    entries = (path for path in version.path.rglob("*") if path.is_symlink() or not path.is_dir())
    present = {path.relative_to(version.path).as_posix() for path in entries}
    faults = [f"{name} was added" for name in sorted(present - expected.keys())]
    for name, digest in expected.items():
        try:
            if sha256(version.path / name) != digest:
                faults.append(f"{name} was changed")
        except PermissionError:
            faults.append(f"{name} can be checked only by its owner")
        except OSError:
            faults.append(f"{name} is missing")
    return [f"{version}: {fault}." for fault in faults]


def history_faults(store: Store, wave: str) -> Iterator[str]:
    """Every version that is gone, or is not the one that the chain or the run log names."""
    # A run may be adding a version now. In this order, all that one reading names is in the next.
    named = [(number, digest, "the run log") for number, digest in store.logged(wave)]
    versions = {each.version: each for each in store.versions(wave)}
    runs = {entry.get("run") for entry in journal.entries(store.run_log(wave))}
    hashes = {}
    for number, version in versions.items():
        try:
            manifest, hashes[number] = version.manifest, version.content_hash
        except VerificationError as error:
            yield from error.args
            continue
        if (manifest["wave"], manifest["version"]) != (wave, number):
            yield f"{version} was stored as {manifest['wave']}@{manifest['version']}."
        if manifest["run"]["id"] not in runs:
            yield f"{version}: its run is missing from {RUN_LOG}."
        if previous := manifest["previous"]:
            named.append((previous["version"], previous["sha256"], str(version)))
    for number, digest, witness in dict.fromkeys(named):
        if number not in versions:
            yield f"{wave}@{number} is gone, but {witness} names it."
        elif hashes.get(number, digest) != digest:
            yield f"{wave}@{number}: {MANIFEST} is not the one that {witness} names."
