"""Write new files, and never over a user's own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fullsample.core.errors import SettingsError


@contextmanager
def creating(paths: Iterable[Path]) -> Iterator[None]:
    try:
        for path in paths:
            if path.exists():
                raise SettingsError(f"{path} is already there. Move it, or choose another --out.")
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise SettingsError(f"{error.filename}: {error.strerror}. Choose another --out.") from None
