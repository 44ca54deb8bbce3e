"""`fullsample versions`."""

from pathlib import Path

from fullsample.cli import say
from fullsample.core.errors import VerificationError
from fullsample.report.text import aligned
from fullsample.store import Store, Version, journal


def versions(name: str | None = None, /, *, store: Path = Path("results")) -> None:
    """List the stored versions, and say if a wave's last run failed.

    Args:
        name: List this wave alone.
        store: The store's folder.
    """
    held = Store(store)
    waves = [held.parse(name)[0]] if name else held.waves()
    rows = [_row(version) for wave in waves for version in held.versions(wave)]
    print(aligned(["version", "created (UTC)", "by", "hash"], rows))
    for wave in waves:
        for last in journal.entries(held.run_log(wave))[-1:]:
            if last.get("event") == "failed":
                say(f"{wave}: its last run failed, at {last['time']}. See {held.run_log(wave)}.")


def _row(version: Version) -> tuple[str, ...]:
    try:
        created, user = version.manifest["created"], version.manifest["run"]["user"]
        return str(version), created[:19].replace("T", " "), user, version.content_hash[:12]
    except VerificationError:
        return str(version), "", "", "damaged"
