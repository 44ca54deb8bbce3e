"""Read one stored version."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from fullsample.core.errors import SettingsError, VerificationError
from fullsample.store.manifest import FORMAT, MANIFEST, SUMS, Manifest, sha256, sums

if TYPE_CHECKING:
    import polars as pl

    from fullsample.core.tables import Tables
    from fullsample.core.view import View
    from fullsample.wave import Wave

SUMMARY = "summary.txt"


@dataclass(frozen=True)
class Version:
    """The results of one run of one wave."""

    wave: str
    version: int
    path: Path
    reused: bool = False
    """Whether the run that returned it found it already there."""

    def __str__(self) -> str:
        return f"{self.wave}@{self.version}"

    @cached_property
    def manifest(self) -> Manifest:
        try:
            sound = sums({MANIFEST: self.content_hash}) in (self.path / SUMS).read_bytes()
        except OSError:
            sound = False
        if not sound:
            raise self._damaged(f"{MANIFEST} or {SUMS}")
        found: Manifest = json.loads((self.path / MANIFEST).read_bytes())
        if found["format"] > FORMAT:
            raise SettingsError(f"{self} was stored by a later release. Upgrade fullsample.")
        return found

    @cached_property
    def content_hash(self) -> str:
        """The manifest's SHA-256. The manifest holds the hash of every other file."""
        try:
            return sha256(self.path / MANIFEST)
        except OSError:
            raise self._damaged(MANIFEST) from None

    def settings(self) -> Wave:
        """The resolved settings. The input files need not exist."""
        from fullsample.core.loading import validate
        from fullsample.wave import Wave

        return validate(Wave, self.manifest["settings"], str(self), Path())

    def summary(self) -> str:
        """The headline results, as the run printed them."""
        return self._read(SUMMARY).decode()

    def table_names(self, restricted: bool = False) -> list[str]:
        return [name for name, path in self._tables.items() if restricted or "tables" in path.parts]

    def table(self, name: str) -> pl.DataFrame:
        import polars as pl

        if name not in self._tables:
            known = ", ".join(self._tables)
            raise SettingsError(f"{self} has no table '{name}'. Choose from: {known}.")
        return pl.read_parquet(self._read(str(self._tables[name])))

    def tables(self, restricted: bool = False) -> Tables:
        """Every table; those under `restricted/`, mostly a row to a person, only if asked."""
        return {name: self.table(name) for name in self.table_names(restricted)}

    def view(self, restricted: bool = False) -> View:
        """The settings, tables and glossary, as a report or a release is drawn from them."""
        from fullsample.core.glossary import GLOSSARY
        from fullsample.core.view import View
        from fullsample.store.migrations import with_glossary

        wave, tables = self.settings(), self.tables(restricted)
        if GLOSSARY in self._tables:
            tables[GLOSSARY] = self.table(GLOSSARY)
        return View.of(wave, with_glossary(wave, tables))

    @cached_property
    def _tables(self) -> dict[str, PurePosixPath]:
        paths = map(PurePosixPath, self.manifest["outputs"])
        return {path.stem: path for path in paths if path.suffix == ".parquet"}

    def _read(self, name: str) -> bytes:
        """A file's bytes, provided they are the ones that were stored."""
        try:
            if sha256(self.path / name) == self.manifest["outputs"].get(name):
                return (self.path / name).read_bytes()
        except PermissionError:
            raise SettingsError(f"{self}: only its owner may read {name}.") from None
        except OSError:
            pass
        raise self._damaged(name)

    def _damaged(self, name: str) -> VerificationError:
        return VerificationError(f"{self}: {name} is missing or changed. Restore it from a backup.")
