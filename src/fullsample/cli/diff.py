"""`fullsample diff`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fullsample import api
from fullsample.report.text import aligned


def diff(
    old: str,
    new: str,
    /,
    *,
    store: Path = Path("results"),
    json: Annotated[bool, Parameter(negative="")] = False,
) -> None:
    """Compare two stored versions: what changed, and how far each estimate moved.

    Args:
        old: NAME@A.
        new: NAME@B, or NAME for its latest version.
        store: The store's folder.
        json: Print one JSON object.
    """
    revision = api.diff(old, new, store)
    before, after, changed, tables = revision.old, revision.new, revision.changed, revision.tables
    if json:
        rows = {name: table.fill_nan(None).to_dicts() for name, table in tables.items()}
        print(dumps({"old": str(before), "new": str(after), "changed": changed, **rows}))
        return
    print(f"From {before} to {after}")
    for kind, changes in changed.items():
        print(f"\nChanged {kind}:" if changes else f"\nThe {kind}: no change")
        for change in changes:
            print(f"  {change}")
    for name, table in tables.items():
        moved = table.filter(table["old"].ne_missing(table["new"]))
        print(f"\n{name}: {len(moved):,} of {len(table):,} rows changed")
        if len(moved):
            print(aligned(moved.columns, moved.rows()))
    if "estimates" in tables:
        print("\nA difference under twice its mc_error (Monte Carlo error) may be mere noise.")
