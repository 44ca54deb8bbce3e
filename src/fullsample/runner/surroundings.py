"""What the host offers a flow. Under a schedule, a work pool or Dask, the defaults apply."""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

progress: ContextVar[Callable[[str], object]] = ContextVar("progress", default=lambda text: None)
"""Tells the user what is happening."""

validator: ContextVar[Callable[..., Any]] = ContextVar("validator", default=operator.call)
"""Calls a function, with its arguments, where Great Expectations is already loaded."""
