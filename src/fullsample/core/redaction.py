"""Keep the text of exceptions in its place.

A library's message may quote a person's value, so only its type and code location survive. Our own
messages hold no such value but may hold a count, so Prefect learns only their kind.
"""

import errno
import os
import traceback
from collections.abc import Callable
from typing import TypeVar

from fullsample.core.errors import FullsampleError, SettingsError

T = TypeVar("T")


class InternalError(RuntimeError):
    """A fault of ours: where it arose and of what type, without its message."""


class TransientError(FullsampleError):
    """A read or a write failed in a way that may pass."""


class RunError(Exception):
    """What Prefect sees of `error`."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error

    def __repr__(self) -> str:
        return f"RunError({type(self.error).__name__})"

    def __str__(self) -> str:
        return f"{type(self.error).__name__}. The wave's runs.jsonl in the store has the details."


class FlowError(RunError):
    """Pickles without `error`, since Prefect saves a failed flow's exception to its storage."""

    def __reduce__(self) -> tuple[type[Exception], tuple[str]]:
        return RuntimeError, (str(self),)


def redacted(work: Callable[[], T]) -> T:
    """Do the work, raising any failure as a RunError with no chain behind it."""
    try:
        return work()
    except BaseException as error:
        if not is_failure(error):
            raise
        safe = made_safe(error)
    raise RunError(safe)


def debugging() -> bool:
    """Whether the user has asked to see what libraries say, though it may quote the data."""
    return os.environ.get("FULLSAMPLE_DEBUG") == "1"


def is_failure(error: BaseException) -> bool:
    """As against a request to stop. A panic in Polars is not an Exception."""
    return isinstance(error, Exception) or type(error).__name__ == "PanicException"


def made_safe(error: BaseException) -> Exception:
    """An exception for the same fault, fit to show and to log."""
    if isinstance(error, RunError):
        return error.error
    if isinstance(error, FullsampleError | InternalError):
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)
    if debugging():
        traceback.print_exception(error)
    if isinstance(error, MemoryError):
        return FullsampleError("Memory ran out. Use fewer --workers, or a larger machine.")
    if isinstance(error, OSError) and error.errno:
        return _from_system(error.errno, error.filename)
    kind = type(error)
    if kind is OSError or kind.__name__ == "IOException":  # As Polars and DuckDB raise them.
        return TransientError("A file could not be read or written. Check the disk and run again.")
    return InternalError(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(error.__traceback__))
        + f"{kind.__module__}.{kind.__qualname__} (its message is withheld: it may quote your data)"
    )


def _from_system(number: int, file: object) -> FullsampleError:
    what = f"{file}: {os.strerror(number)}" if file else os.strerror(number)
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return FullsampleError(f"{what}. Free some space and run again.")
    lasting = ("EACCES", "EPERM", "EROFS", "ENOENT", "ENOTDIR", "EISDIR", "EEXIST", "ENAMETOOLONG")
    if errno.errorcode.get(number) in lasting:
        return SettingsError(f"{what}. Check the path and its permissions.")
    return TransientError(f"{what}. Check the disk or the network and run again.")
