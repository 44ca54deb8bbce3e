"""Lists in words."""

from collections.abc import Iterable
from itertools import islice


def listed(items: Iterable[object], last: str = "and") -> str:
    """`a, b and c`."""
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def first_few(
    items: Iterable[object], most: int = 8, total: int | None = None, separator: str = ", "
) -> str:
    """`a, b, c and 4 more`: the start of what may be a long list.

    An iterator is not run to its end, so its rest are `others` unless `total` counts them.
    """
    if total is None and isinstance(items, list | tuple | set | dict):
        total = len(items)
    words = [str(item) for item in islice(items, most + 1)]
    if total is None:
        return separator.join(words[:most]) + (" and others" if words[most:] else "")
    return separator.join(words[:most]) + (f" and {total - most:,} more" if total > most else "")
