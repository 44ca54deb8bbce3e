"""Immutable versions of results, in plain folders. Importing it loads no numerical library."""

from fullsample.store.folders import Store
from fullsample.store.version import Version

__all__ = ["Store", "Version"]
