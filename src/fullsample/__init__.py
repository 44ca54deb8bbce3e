"""Correct health surveys for the people who did not take part.

Importing this loads no library: each call loads what it needs.
"""

from fullsample import store
from fullsample.api import (
    Export,
    Release,
    Revision,
    TrendResult,
    Verification,
    analyse,
    diff,
    export,
    open,
    release,
    run,
    trend,
    verify,
)
from fullsample.core.errors import (
    CheckError,
    FullsampleError,
    InputError,
    SettingsError,
    VerificationError,
)
from fullsample.core.version import __version__
from fullsample.store import Version

__all__ = [
    "CheckError",
    "Export",
    "FullsampleError",
    "InputError",
    "Release",
    "Revision",
    "SettingsError",
    "TrendResult",
    "Verification",
    "VerificationError",
    "Version",
    "__version__",
    "analyse",
    "diff",
    "export",
    "open",
    "release",
    "run",
    "store",
    "trend",
    "verify",
]
