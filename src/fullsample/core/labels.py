"""When two spellings are one category, and the order in which categories are listed."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE]\+0\d")
_WHOLE = re.compile(r"(-?)0*(\d+)(?:\.0*)?")
_AGE_WORDS = re.compile(r"^age[ds]?[ _]?|\s?(years?|yrs?)( old)?")
_TRUTH = {"1": "1", "yes": "1", "y": "1", "true": "1", "0": "0", "no": "0", "n": "0", "false": "0"}


def tidy(label: str) -> str:
    """A label as it is shown: without padding, and with 1.0, 01 and 1E+00 as 1."""
    text = " ".join(unicodedata.normalize("NFC", label).split())
    if _EXPONENT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    whole = _WHOLE.fullmatch(text)
    return whole[1] + whole[2] if whole else text


@lru_cache(maxsize=65_536)
def fold(label: str) -> str:
    """The form under which spellings match: tidy, case aside, and `90 and over` as `90+`."""
    text = tidy(unicodedata.normalize("NFKC", label)).casefold()
    if (ends := span(text)) and ends[0] < ends[1]:
        return f"{ends[0]:.0f}+" if ends[1] == math.inf else f"{ends[0]:.0f}-{ends[1]:.0f}"
    return text


def span(label: str) -> tuple[float, float] | None:
    """The first and last whole number that a label covers: `20-24`, `90+`, `under 20` or `7`."""
    text = _AGE_WORDS.sub("", tidy(label).casefold()).strip()
    if found := re.fullmatch(r"(\d{1,9})(\.\d+)?", text):
        return int(found[1]), int(found[1])
    if found := re.fullmatch(r"(\d{1,9}) ?(?:[-\u2013\u2014]|to) ?(\d{1,9})", text):
        return (int(found[1]), int(found[2])) if int(found[1]) <= int(found[2]) else None
    if found := re.fullmatch(r"(\d{1,9}) ?(?:\+|plus|(?:and|or|&) (?:over|older|above))", text):
        return int(found[1]), math.inf
    if found := re.fullmatch(r"under ?([1-9]\d{0,8})", text):
        return 0, int(found[1]) - 1
    return None


def truth(label: str) -> str | None:
    """`1` for a way of writing yes, `0` for a way of writing no, otherwise None."""
    return _TRUTH.get(fold(label))


def in_order(labels: Iterable[str]) -> list[str]:
    """Distinct labels as a reader would sort them: 5-9 before 10-14."""

    def key(label: str) -> tuple[list[str], str]:
        parts = re.split(r"(\d+)", fold(label))
        return [part.zfill(20) if i % 2 else part for i, part in enumerate(parts)], label

    return sorted(set(labels), key=key)


def find(label: str, labels: Iterable[str]) -> str | None:
    """The one of `labels` that a wave file means by `label`. Of yes and no, 1 means yes."""
    known = {fold(each): each for each in labels}
    if fold(label) not in known and len(answers := {truth(k): known[k] for k in known}) == len(
        known
    ):
        return None if None in answers else answers.get(truth(label))
    return known.get(fold(label))
