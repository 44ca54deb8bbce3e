"""Find waves and versions in a store, and lock a wave."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from fullsample.core.errors import SettingsError
from fullsample.store import journal
from fullsample.store.version import Version

RUN_LOG = "runs.jsonl"


@dataclass(frozen=True, init=False)
class Store:
    """A folder of waves, each a folder of versions."""

    root: Path

    def __init__(self, root: str | PathLike[str]) -> None:
        object.__setattr__(self, "root", Path(root))

    def create(self) -> None:
        """A new store is its owner's alone, as its tables have had no disclosure control."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def waves(self) -> list[str]:
        """The waves that have a version or have been run."""
        if not self.root.is_dir():
            raise SettingsError(f"There is no store at {self.root}. Name one with --store DIR.")
        names = sorted(path.name for path in self.root.iterdir() if not path.name.startswith("."))
        return [name for name in names if self.run_log(name).exists() or self.versions(name)]

    def versions(self, wave: str) -> list[Version]:
        """Oldest first."""
        folder = self.root / wave
        names = (path.name for path in folder.iterdir()) if folder.is_dir() else ()
        numbers = (int(name[1:]) for name in names if re.fullmatch(r"v(\d{4}|[1-9]\d{4,})", name))
        return [self.version(wave, number) for number in sorted(numbers)]

    def version(self, wave: str, number: int) -> Version:
        """Where that version lies, or would lie."""
        return Version(wave, number, self.root / wave / f"v{number:04d}")

    def parse(self, reference: str) -> tuple[str, int | None]:
        """The wave and number in `NAME` or `NAME@N`."""
        wave, at, number = reference.partition("@")
        if wave not in (waves := self.waves()):
            known = f"It holds: {', '.join(waves)}." if waves else "It is empty."
            raise SettingsError(f"The store {self.root} has no wave '{wave}'. {known}")
        if at and not re.fullmatch(r"v?\d{1,9}", number):
            raise SettingsError(f"'{reference}': give a version's number, as in '{wave}@1'.")
        return wave, int(number.removeprefix("v")) if at else None

    def open(self, reference: str) -> Version:
        """`NAME@N`, or with `NAME` alone the latest version."""
        wave, number = self.parse(reference)
        versions = self.versions(wave)
        if not versions:
            raise SettingsError(f"'{wave}' has no version yet. See {self.run_log(wave)}.")
        for version in reversed(versions):
            if number in (None, version.version):
                return version
        raise SettingsError(f"There is no version {reference}. The latest is {versions[-1]}.")

    def run_log(self, wave: str) -> Path:
        return self.root / wave / RUN_LOG

    def logged(self, wave: str) -> list[tuple[int, str]]:
        """Each mention of a version in the run log: its number and its hash."""
        pairs = ((e.get("version"), e.get("sha256")) for e in journal.entries(self.run_log(wave)))
        return [(number, str(digest)) for number, digest in pairs if isinstance(number, int)]

    @contextmanager
    def lock(self, wave: str, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Be the wave's only writer. The system frees the lock however its holder ends."""
        from filelock import FileLock, Timeout

        self.create()
        (self.root / wave).mkdir(exist_ok=True)
        lock = FileLock(self.root / wave / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
