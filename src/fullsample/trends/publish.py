"""Release a trend. It is computed from each wave's cleared estimates and from nothing finer."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from fullsample.disclosure.policy import Policy
from fullsample.publishing import publish
from fullsample.publishing.outputs import NO_GUARANTEE, csv_files
from fullsample.store import Store
from fullsample.trends.changes import trend_tables
from fullsample.trends.report import trend_page
from fullsample.trends.series import Point


def release_trend(
    store: Store, points: Sequence[Point], out: Path, policy: Policy, sign_off: publish.SignOff
) -> dict[str, Any]:
    """Write the folder, enter it in every wave's register of releases, and return its manifest."""
    publish.check_folder(store, out)
    versions = [point.version for point in points]
    with ExitStack() as locks:
        for wave in sorted(version.wave for version in versions):
            locks.enter_context(store.lock(wave))
        accept = bool(sign_off.accept_difference)
        cleared = [publish.cleared(store, version, policy, accept) for version in versions]
        tables = trend_tables(points, [each.view.tables["estimates"] for each in cleared])
        filled = {name: table for name, table in tables.items() if len(table)}
        rule, view = cleared[-1].rules["estimates"], replace(cleared[-1].view, tables=filled)
        files = csv_files(replace(cleared[-1], view=view, rules=dict.fromkeys(tables, rule)))
        manifest = publish.describe(files, versions, policy, sign_off)
        rules = [*policy.in_words(), NO_GUARANTEE]
        files["trend.html"] = trend_page(points, tables, sign_off.status, rules).encode()
        return publish.write(store, list(zip(versions, cleared, strict=True)), out, files, manifest)
