"""What Prefect shows of a run: the version, its status and the checks' verdicts. Never a figure."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from prefect.artifacts import create_table_artifact

from fullsample.core.errors import CheckError
from fullsample.store import Version


def succeeded(version: Version) -> None:
    status = "unchanged" if version.reused else "stored as a draft"
    _publish(version.wave, f"{version}: {status}", version.manifest["checks"])


def failed(wave: str, error: Exception) -> None:
    checks = error.table if isinstance(error, CheckError) else None
    status = f"{wave}: failed ({type(error).__name__}); no version was stored"
    _publish(wave, status, checks.to_dicts() if isinstance(checks, pl.DataFrame) else [])


def _publish(name: str, status: str, checks: Iterable[Mapping[str, Any]]) -> None:
    rows = [{"item": "version", "status": status}]
    rows += [{"item": check["check"], "status": check["status"]} for check in checks]
    create_table_artifact(rows, key="fullsample-" + re.sub(r"[^a-z0-9]+", "-", name.lower()))
