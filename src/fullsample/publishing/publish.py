"""Make a release: clear a version, sign it off, write its folder and enter it in the register."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from fullsample.core.errors import CheckError, SettingsError
from fullsample.core.glossary import GLOSSARY
from fullsample.core.view import View
from fullsample.disclosure.clear import Cleared, clear
from fullsample.disclosure.policy import Policy
from fullsample.publishing.register import approved, register, stored
from fullsample.store import Store, Version, journal
from fullsample.store.manifest import MANIFEST
from fullsample.store.verify import verify
from fullsample.store.writer import user


@dataclass(frozen=True)
class SignOff:
    approved_by: str | None = None
    """With nobody, the release is a draft."""
    content_hash: str | None = None
    """The start of the hash of the draft that was reviewed."""
    accept_difference: str | None = None
    """Why a release may go ahead that differs from an earlier one by a few people."""

    def __post_init__(self) -> None:
        for option, text in vars(self).items():
            if text is not None and not (text.strip() and text.isprintable()):
                raise SettingsError(f"--{option.replace('_', '-')} needs one line of text.")
        if self.content_hash is not None and len(self.content_hash) < 8:
            raise SettingsError("Give at least the first 8 characters of the content hash.")

    @property
    def status(self) -> str:
        if self.approved_by:
            return f"Approved for release by {self.approved_by}."
        return "DRAFT: not approved for release."


def cleared(store: Store, version: Version, policy: Policy, accept: bool = False) -> Cleared:
    """What may leave of a version, given the wave's approved releases.

    `accept` lets through a version that is near one of them; figures that the difference would
    give away are still withheld.
    """
    verify(store, str(version))
    view, earlier = stored(version, policy), approved(store, version.wave)
    if policy.stop_on_warnings and _warned(view):
        raise CheckError(f"{version} has warnings, and the policy stops on them. See its report.")
    for release in () if accept else earlier:
        if what := release.near(view, policy):
            raise CheckError(
                f"{version} differs from the released {release.version} by fewer than "
                f"{policy.threshold} {what}, whom the difference could give away. Keep the "
                "earlier release, or agree a reason with the output checker and give it with "
                "--accept-difference."
            )
    return clear(view, policy, [release.earlier() for release in earlier])


def _warned(view: View) -> bool:
    checks = (row["status"] != "passed" for row in view.rows("checks"))
    return any(checks) or bool(view.rows("notes", level="warning"))


def release(
    store: Store, version: Version, out: Path, policy: Policy, sign_off: SignOff
) -> dict[str, Any]:
    """Write the release of one version, and return its manifest."""
    from fullsample.publishing.outputs import csv_files, documents

    check_folder(store, out)
    with store.lock(version.wave):
        figures = cleared(store, version, policy, bool(sign_off.accept_difference))
        files = csv_files(figures)
        manifest = describe(files, [version], policy, sign_off)
        inside = sorted(set(version.table_names(restricted=True)) - {*figures.rules, GLOSSARY})
        provenance = manifest | manifest["versions"][0]
        files |= documents(figures, sign_off.status, provenance, inside)
        return write(store, [(version, figures)], out, files, manifest)


def describe(
    tables: Mapping[str, bytes], versions: list[Version], policy: Policy, sign_off: SignOff
) -> dict[str, Any]:
    """A manifest fit to leave: no path, login, host or hash of an input.

    Its content hash covers the versions, the policy and the tables, so a draft's is its release's.
    """
    content = {
        "versions": [
            {
                "wave": each.wave,
                "version": each.version,
                "version_hash": each.content_hash,
                "created": each.manifest["created"],
                "seed": each.manifest["seed"],
                "code": each.manifest["code"],
            }
            for each in versions
        ],
        "policy": policy.model_dump(),
        "files": _hashes(tables),
    }
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
    if not digest.startswith((sign_off.content_hash or "").lower()):
        raise CheckError(
            f"The content hash is {digest}, not {sign_off.content_hash}: the version, the policy "
            "or the register has changed since that draft. Review a new draft."
        )
    return {
        "status": "approved" if sign_off.approved_by else "draft",
        "approved_by": sign_off.approved_by,
        "content_hash": digest,
        "released": journal.now(),
        "accepted_difference": sign_off.accept_difference,
        **content,
    }


def write(
    store: Store,
    sources: list[tuple[Version, Cleared]],
    out: Path,
    files: Mapping[str, bytes],
    manifest: dict[str, Any],
) -> dict[str, Any]:
    """The folder appears whole, and only once the register knows of it. Hold the waves' locks."""
    manifest, out = manifest | {"files": _hashes(files)}, out.resolve()
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(mkdtemp(prefix=".release-", dir=out.parent))
    except OSError as error:
        raise SettingsError(f"{out}: {error.strerror}. Choose another --out.") from None
    try:
        for name, data in {**files, MANIFEST: json.dumps(manifest, indent=2).encode()}.items():
            (path := staging / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        check_folder(store, out)
        for version, figures in sources:
            entry = {key: value for key, value in manifest.items() if key != "versions"}
            entry |= {"wave": version.wave, "version": version.version, "user": user()}
            entry |= {"version_hash": version.content_hash, "out": str(out)}
            journal.append(register(store, version.wave), entry | {"published": figures.published})
        if out.exists():
            out.rename(staging / "draft")
        (staging / "new").rename(out)
    except OSError as error:
        raise SettingsError(f"The release could not be written: {error}.") from None
    finally:
        shutil.rmtree(staging)
    return manifest


def check_folder(store: Store, out: Path) -> None:
    """A release holds nothing else, and replaces nothing but an untouched draft."""
    if out.resolve().is_relative_to(store.root.resolve()):
        raise SettingsError(f"{out} is inside the store. Choose an --out beside it.")
    if out.resolve() == Path.cwd():
        raise SettingsError("A release needs a folder of its own. Choose another --out.")
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    try:
        old = json.loads((out / MANIFEST).read_bytes())
        held = (path for path in out.rglob("*") if path.is_file() and path != out / MANIFEST)
        found = {path.relative_to(out).as_posix(): path.read_bytes() for path in held}
        if old["status"] == "draft" and old["files"] == _hashes(found):
            return
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise SettingsError(f"{out} holds something other than a draft release. Choose a new --out.")


def _hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
