"""Release a trend. It is computed from each wave's cleared estimates and from nothing finer."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fullsample.core.view import MARKER
from fullsample.disclosure.policy import Policy
from fullsample.publishing import publish
from fullsample.publishing.checkers_sheet import NO_GUARANTEE
from fullsample.publishing.outputs import csv_files, sheet_and_workbook
from fullsample.store import Store
from fullsample.trends.changes import trend_tables
from fullsample.trends.report import trend_page
from fullsample.trends.series import Point

_TITLES = {"trend": "Estimates by wave", "changes": "Changes between waves"}


def release_trend(
    store: Store, points: Sequence[Point], out: Path, policy: Policy, sign_off: publish.SignOff
) -> dict[str, Any]:
    """Write the folder, enter it in every wave's register of releases, and return its manifest."""
    publish.check_folder(store, out)
    versions = [point.version for point in points]
    with publish.only_release(store):
        cleared = publish.cleared(store, versions, policy, sign_off)
        tables = trend_tables(points, [each.view.tables["estimates"] for each in cleared])
        tables["changes"] = tables["changes"].with_columns(
            pl.col("estimate").round(10),
            pl.col("se", "lower", "upper").round_sig_figs(3 + policy.extra_digits),
        )
        filled = {name: table for name, table in tables.items() if len(table)}
        rule, view = cleared[-1].rules["estimates"], replace(cleared[-1].view, tables=filled)
        rules = {
            name: replace(
                rule,
                title=_TITLES[name],
                labels=tuple(c for c in table.columns if c not in (*rule.figures, MARKER)),
            )
            for name, table in filled.items()
        }
        trend, sources = (
            replace(cleared[-1], view=view, rules=rules),
            list(zip(versions, cleared, strict=True)),
        )
        files = csv_files(trend)
        manifest = publish.describe(store, files, sources, sign_off)
        about = [*manifest["covers"], *policy.in_words(), NO_GUARANTEE]
        files["trend.html"] = trend_page(points, tables, sign_off.status, about).encode()
        name, inside = points[0].wave.series or "Trend", ["every table of each wave"]
        files |= sheet_and_workbook(name, trend, sign_off.status, manifest, inside)
        return publish.write(store, sources, out, files, manifest)
