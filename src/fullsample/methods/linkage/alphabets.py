"""Characters that are only another way to write a letter or a digit."""

import unicodedata
from functools import cache

_WIDE_AND_NARROW = range(0xFF01, 0xFFA0)
_HIRAGANA, _TO_KATAKANA = range(0x3041, 0x3097), 0x60
_WITH_DIGITS = range(0x0660, 0x1C60)
_LETTERS = {
    "ARABIC LETTER FARSI YEH": "ARABIC LETTER YEH",
    "ARABIC LETTER ALEF MAKSURA": "ARABIC LETTER YEH",
    "ARABIC LETTER KEHEH": "ARABIC LETTER KAF",
    "ARABIC LETTER TEH MARBUTA": "ARABIC LETTER HEH",
    "ARABIC LETTER ALEF WASLA": "ARABIC LETTER ALEF",
    "ARABIC TATWEEL": "SPACE",
    **{
        f"HEBREW LETTER FINAL {letter}": f"HEBREW LETTER {letter}"
        for letter in ("KAF", "MEM", "NUN", "PE", "TSADI")
    },
}


@cache
def variants() -> dict[str, str]:
    """Each such character, and the one that it is compared as."""
    return {
        **{chr(c): unicodedata.normalize("NFKC", chr(c)) for c in _WIDE_AND_NARROW},
        **{chr(c): chr(c + _TO_KATAKANA) for c in _HIRAGANA},
        **{chr(c): str(int(chr(c))) for c in _WITH_DIGITS if chr(c).isdecimal()},
        **{unicodedata.lookup(a): unicodedata.lookup(b) for a, b in _LETTERS.items()},
    }
