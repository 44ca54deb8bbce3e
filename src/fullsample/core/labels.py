"""When two spellings are one category, and the order in which categories are listed."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE]\+0\d")
_WHOLE = re.compile(r"(-?)0*(\d+)(?:\.0*)?")
Span = tuple[float, float]
"""The first and last whole number of a band."""
OLDEST = 125
"""No age is above this."""

# The words of age bands in western and northern Europe's languages, written without accents.
_FILLERS = re.compile(
    r"^age[ds]?[ _]?|^y_?(?=\d|lt|le|ge)|^(from|van|von|de|da|fran|fra) (?=\d)"
    r"|-?(?<![a-z])(years?([ -]olds?| of age)?|yrs?( old)?|jahr(en?|iger?)?|jaar|jarigen?|ans?"
    r"|anos?|ann[io]|anys?|ar|vuotta|lata?|let)(?![a-z])"
)
_TO = r"[-_t]|to|through|bis|a|tot en met|t/m|till?|do"
_UNDER = r"<|lt|under|below|(?:less|younger) than|unter|(?:minder|jonger) dan|alle|"
_UNDER += r"(?:moins|menos|menores|menor) de|meno di"
_AND_OVER = r"\+|-|plus|(?:and|or|&|und|oder|en|of|et|ou|y|o|e|och|og|eller|i|a) (?:over|older|"
_AND_OVER += r"above|more|up|mehr|alter|meer|ouder|plus|mas|mais|mes|piu|oltre|aldre|eldre|"
_AND_OVER += r"derover|mer|wiecej|vice)"
_N = r"(\d{1,9})"
_BANDS: list[tuple[re.Pattern[str], Callable[..., tuple[float, float]]]] = [
    (re.compile(pattern), ends)
    for pattern, ends in (
        (rf"{_N}(?:\.\d+)?", lambda a: (a, a)),
        (rf"{_N} ?(?:{_TO}) ?{_N}", lambda a, b: (a, b)),
        (rf"{_N} ?(?:{_TO}|tot|and) ?(?:{_UNDER}) ?{_N}", lambda a, b: (a, b - 1)),
        # The Dutch write 20-24 as "20 tot 25", and the Flemish as "20 tot 24".
        (rf"{_N} tot {_N}", lambda a, b: (a, b - (b % 5 == 0 and a % 5 != 1))),
        (rf"\[{_N}[,;-] ?{_N}[)\[]", lambda a, b: (a, b - 1)),
        (rf"\[{_N}[,;-] ?{_N}\]", lambda a, b: (a, b)),
        (rf"[(\]]{_N}[,;-] ?{_N}\]", lambda a, b: (a + 1, b)),
        (rf"{_N} ?(?:{_AND_OVER})", lambda a: (a, math.inf)),
        (rf"(?:>=|\u2265|ge|ab) ?{_N}", lambda a: (a, math.inf)),
        (rf"\[{_N}, ?inf[)\]]", lambda a: (a, math.inf)),
        (rf"\({_N}, ?inf[)\]]", lambda a: (a + 1, math.inf)),
        (rf"(?:{_UNDER}) ?{_N}", lambda b: (0, b - 1)),
        (rf"(?:<=|\u2264|le|fino a) ?{_N}", lambda b: (0, b)),
        (rf"{_N} (?:and|or) (?:under|younger|less)", lambda b: (0, b)),
    )
]
_AGE = re.compile(
    r"(?<![a-z])(age[ds]?|age(group|band|grp|cat|yr)s?|ridageyr|alter|alters(jahre?|gruppen?)"
    r"|leeftijd[a-z]*|edad|edat|eta|idade|alder|ika|wiek)(?![a-z])"
)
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
    if label.isascii() and label.isdigit():  # There may be a code for every cluster.
        return label.lstrip("0") or "0"
    text = tidy(unicodedata.normalize("NFKC", label)).casefold()
    if (ends := span(text)) and ends[0] < ends[1]:
        return f"{ends[0]:.0f}+" if ends[1] == math.inf else f"{ends[0]:.0f}-{ends[1]:.0f}"
    return text


def unaccented(label: str) -> str:
    """A label in lower case, without accents and with plain hyphens, to look up words in."""
    text = unicodedata.normalize("NFKD", tidy(label).casefold())
    return re.sub("[\u2010-\u2014]", "-", re.sub("[\u0300-\u036f]", "", text))


def span(label: str) -> tuple[float, float] | None:
    """The first and last whole number that a label covers: `20-24`, `90+`, `[20,25)` or `7`.

    `over 65` has none, since writers differ on whether it holds 65.
    """
    if not re.search(r"\d", label):
        return None
    text = " ".join(_FILLERS.sub("", unaccented(label)).split())
    for pattern, ends in _BANDS:
        if found := pattern.fullmatch(text):
            first, last = ends(*map(int, found.groups()))
            return (first, last) if first <= last else None
    return None


def within(inner: Span, outer: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def overlap(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def band_label(first: float, last: float) -> str:
    """The label whose `span` this is."""
    if last == math.inf:
        return f"{first:.0f}+"
    return f"{first:.0f}" if first == last else f"{first:.0f}-{last:.0f}"


def names_age(column: str) -> bool:
    """Whether a column's name says that it holds ages in years."""
    name = unaccented(column)
    return bool(_AGE.search(name)) and not re.search("month|week|day", name.replace("birthday", ""))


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
