"""The identifiers that a linkage compares, and the rules by which it finds candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from fullsample.methods.linkage.settings import ROLES, Linkage, both

MISSING, EXACT = -1, 0
SLIP = SWAPPED = 1
"""The next level after exact: of a code, and of a name."""
LEVELS = {
    "name": ("exact", "names swapped", "very similar", "similar", "different"),
    "date": ("exact", "day and month swapped", "one slip", "different"),
    "code": ("exact", "one slip", "different"),
    "text": ("exact", "similar", "different"),
    "exact": ("exact", "different"),
}
"""By comparison, the levels that sql/linkage/levels.sql numbers."""
_TREATMENT = {
    "forename": ("name", "name"),
    "surname": ("name", "name"),
    "sex": ("sex", "exact"),
    "birth_date": ("date", "date"),
    "postcode": ("postcode", "code"),
    "number": ("number", "code"),
}
_OTHER_NAME = {"forename": "surname", "surname": "forename"}
_MOST_BLOCKING_FIELDS = 6
_SELECTIVE = 0.01

BlockingRule = tuple[str, ...]
"""People who agree with a respondent on all of these fields are candidates."""


@dataclass(frozen=True)
class Field:
    name: str
    """In SQL: its role, or text_0, text_1, ..."""
    label: str
    """In the wave file and the results."""
    columns: tuple[str, str]
    """In the identifiers and in the register."""
    cleaner: str
    comparison: str
    other: str | None = None
    """The name with which this one may have changed places."""

    @property
    def levels(self) -> tuple[str, ...]:
        return LEVELS[self.comparison]

    def level_sql(self, respondent: str, person: str) -> str:
        """Compares the two sides, whose columns have these prefixes."""
        values = [respondent + self.name, person + self.name]
        if self.comparison == "name":
            values.append(person + self.other if self.other else "NULL")
        return f"level_{self.comparison}({', '.join(values)})"


Fields = Mapping[str, Field]


def fields_of(settings: Linkage, without: frozenset[str] = frozenset()) -> Fields:
    """The fields by their names in SQL, in an order that the wave file's does not affect."""
    texts = sorted(set(settings.fields) - set(ROLES))
    labels = {role: role for role in ROLES if role in settings.fields}
    labels |= {f"text_{i}": label for i, label in enumerate(texts)}
    labels = {name: label for name, label in labels.items() if name not in without}
    found = {}
    for name, label in labels.items():
        cleaner, comparison = _TREATMENT.get(name, ("text", "text"))
        if name == "number" and not settings.number_slips:
            comparison = "exact"
        other = _OTHER_NAME[name] if _OTHER_NAME.get(name) in labels else None
        found[name] = Field(name, label, both(settings.fields[label]), cleaner, comparison, other)
    return found


def place_of(fields: Fields, chance: Mapping[str, float]) -> str | None:
    """The field that a household shares: the postcode, or else the most telling free text."""
    texts = (name for name, field in fields.items() if field.cleaner == "text")
    return "postcode" if "postcode" in fields else min(texts, key=chance.__getitem__, default=None)


def passes(
    fields: Fields, chance: Mapping[str, float]
) -> tuple[list[BlockingRule], list[BlockingRule]]:
    """Tight rules for everyone, then loose ones for those not yet found.

    `chance` is how often two strangers agree on each field.
    """
    core = [name for name in ("forename", "surname", "birth_date", "postcode") if name in fields]
    texts = sorted((name for name in fields if name not in ROLES), key=chance.__getitem__)
    telling = [name for name in texts if chance[name] < _SELECTIVE]
    keys = (core + (telling if len(core + telling) > 1 else texts))[:_MOST_BLOCKING_FIELDS]
    tight: list[BlockingRule] = list(combinations(keys, 2)) or [(name,) for name in keys]
    if "number" in fields:
        tight.append(("number",))
    # Among three or more fields, a name alone is too common to be worth the search.
    loose: list[BlockingRule] = [
        (name,) for name in keys if len(keys) < 3 or name not in _OTHER_NAME
    ]
    return tight, loose if len(keys) > 1 else []
