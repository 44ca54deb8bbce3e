"""Column names that each format accepts, and that differ from one another."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

_SPSS_WORDS = "(?i)ALL|AND|BY|EQ|GE|GT|LE|LT|NE|NOT|OR|TO|WITH"
_STATA_WORDS = (
    r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_n|_N|_pi|_pred|_rc|_se|_skip|"
    r"str\d*|strL|using|with"
)
_LONGEST = {".sav": 64, ".dta": 32}


def legal_names(names: Iterable[str], ending: str) -> list[str]:
    """A name that the format accepts is kept, unless an earlier column has it."""
    names = list(names)
    fitted = [_legal(name, ending) for name in names]
    key = str.lower if ending == ".sav" else str
    found, taken = dict[int, str](), set[str]()
    for place in sorted(range(len(names)), key=lambda place: fitted[place] != names[place]):
        name = fitted[place]
        for number in count(2):
            if key(name) not in taken:
                break
            name = f"{clipped(fitted[place], _LONGEST.get(ending, 999) - 5)}_{number}"
        found[place] = name
        taken.add(key(name))
    return [found[place] for place in range(len(names))]


def unused_stem(stem: str, names: Iterable[str]) -> str:
    """The stem, or else it and a number, so that none of the names starts with it."""
    names = [name.lower() for name in names]
    tried = (f"{stem}{number}" if number > 1 else stem for number in count(1))
    return next(each for each in tried if not any(n.startswith(f"{each}_") for n in names))


def clipped(text: str, size: int) -> str:
    """The start of the text, in at most so many bytes."""
    return text.encode()[:size].decode(errors="ignore")


def _legal(name: str, ending: str) -> str:
    if ending == ".sav":
        name = re.sub(r"[^\w.@#$]+", "_", name)
        sound = name[:1].isalpha() and not re.fullmatch(_SPSS_WORDS, name)
    elif ending == ".dta":
        letters = unicodedata.normalize("NFKD", name)
        name = re.sub(r"\W+", "_", re.sub("[\u0300-\u036f]", "", letters), flags=re.ASCII)
        sound = bool(re.match(r"\D", name)) and not re.fullmatch(_STATA_WORDS, name)
    else:
        return name or "unnamed"
    return clipped(name if sound else f"v_{name.lstrip('_.')}", _LONGEST[ending]).rstrip(".")
