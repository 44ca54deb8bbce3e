"""When two spellings are one category, and the order in which categories are listed."""

import re
from collections.abc import Iterable, Mapping


def fold(label: str) -> str:
    """The form under which spellings match: case and padding aside, and 1, 1.0 and 01 alike."""
    text = " ".join(label.split()).casefold()
    whole = re.fullmatch(r"(-?)0*(\d+)(\.0*)?", text)
    return whole[1] + whole[2] if whole else text


def in_order(labels: Iterable[str]) -> list[str]:
    """Distinct labels as a reader would sort them: 5-9 before 10-14."""

    def key(label: str) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", fold(label))
        return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)], label

    return sorted(set(labels), key=key)


def find(label: str, labels: Iterable[str]) -> str | None:
    """The one of `labels` that a wave file means by `label`."""
    return next((each for each in labels if fold(each) == fold(label)), None)


def domain_name(levels: Mapping[str, str]) -> str:
    """`all`, `sex=male` or `sex=male,deprivation=1`."""
    return ",".join(f"{column}={label}" for column, label in levels.items()) or "all"
