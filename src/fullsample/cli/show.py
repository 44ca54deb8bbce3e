"""`fullsample show`."""

from collections import Counter
from pathlib import Path

from fullsample import api
from fullsample.core.errors import SettingsError
from fullsample.report.text import aligned


def show(name: str, table: str | None = None, /, *, store: Path = Path("results")) -> None:
    """Show a stored version, or one of its tables.

    Args:
        name: A wave, for its latest version, or NAME@N.
        table: A table to print in full.
        store: The store's folder.
    """
    version = api.open(name, store)
    if table:
        if table in version.table_names(restricted=True) and table not in version.table_names():
            place = version.path / "restricted"
            raise SettingsError(f"'{table}' is restricted, so it is not shown. See {place}.")
        frame = version.table(table)
        print(aligned(frame.columns, frame.rows()))
        return
    manifest, summary = version.manifest, version.summary()
    verdicts = Counter(check["status"] for check in manifest["checks"])
    print(f"{version}, stored {manifest['created']} by {manifest['run']['user']}")
    print(f"Hash:   {version.content_hash}")
    print(f"Checks: {', '.join(f'{n} {status}' for status, n in verdicts.items()) or 'none apply'}")
    print(f"Tables: {', '.join(version.table_names())}")
    print(f"Report: {version.path / 'report.html'}\n\n{summary}")
