"""`fullsample trend`."""

from pathlib import Path

from fullsample.core.errors import SettingsError
from fullsample.store import Store


def trend(
    series: str | None = None,
    /,
    *,
    store: Path = Path("results"),
    out: Path | None = None,
    policy: str | None = None,
    approved_by: str | None = None,
    content_hash: str | None = None,
    accept_difference: str | None = None,
) -> None:
    """Follow the estimates across the waves in a store.

    Args:
        series: The `series` of the wave files, if the store has more than one.
        store: The store's folder.
        out: Release the trend, with its charts, into this folder, under disclosure control.
        policy: A policy file, or a preset: standard (the default), opensafely or acro.
        approved_by: Who approves the release. Without this it is a draft.
        content_hash: Go ahead only if the content is that of the draft with this hash.
        accept_difference: Your reason to go ahead although an earlier release differs by only a
            few people.
    """
    from fullsample.trends.changes import trend_tables
    from fullsample.trends.report import summary
    from fullsample.trends.series import find_series

    points = find_series(Store(store), series)
    if out is None:
        if policy or approved_by or content_hash or accept_difference:
            raise SettingsError("Those options are for a release. Add --out DIR.")
        estimates = [point.version.table("estimates") for point in points]
        print(summary(points, trend_tables(points, estimates)))
        return

    from fullsample.disclosure.policy import load_policy
    from fullsample.publishing.publish import SignOff
    from fullsample.trends.publish import release_trend

    sign_off = SignOff(approved_by, content_hash, accept_difference)
    manifest = release_trend(Store(store), points, out, load_policy(policy or "standard"), sign_off)
    print(f"The trend was written to {out / 'trend.html'}. {sign_off.status}")
    print(f"Content hash: {manifest['content_hash']}")
