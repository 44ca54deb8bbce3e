"""Identifiers as people give them and clerks key them. The rates are made up."""

from string import ascii_lowercase, digits
from typing import Any

import numpy as np
import polars as pl

FIELDS = ("forename", "surname", "sex", "dob", "postcode", "national_number")
_MISSING = {"forename": 0.015, "surname": 0.005, "sex": 0.005, "dob": 0.02, "postcode": 0.04}


def as_given(rng: np.random.Generator, people: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """`people` as a survey records them. Whoever marries or moves takes a value from `others`."""
    donors = others[rng.integers(len(others), size=len(people))].select("surname", "postcode")
    rows = people.cast({"dob": pl.String}).iter_rows(named=True)
    given = [_given(rng, row, *donor) for row, donor in zip(rows, donors.iter_rows(), strict=True)]
    return pl.DataFrame(given, schema=dict.fromkeys(FIELDS, pl.String))


def as_registered(rng: np.random.Generator, people: pl.DataFrame) -> pl.DataFrame:
    """A register lacks 5% of the national numbers, and has 1% wrong."""
    lot, numbers = rng.random(len(people)), people["national_number"].clone()
    wrong = np.flatnonzero(lot > 0.99)
    numbers.scatter(
        wrong, pl.Series([_typo(rng, n, digits) for n in numbers.gather(wrong)], dtype=pl.String)
    )
    return people.with_columns(numbers.scatter(np.flatnonzero(lot < 0.05), None))


def _given(
    rng: np.random.Generator, true: dict[str, Any], surname: str, postcode: str
) -> dict[str, Any]:
    """Errors cluster within people, and in deprived areas."""
    row = {field: true[field] for field in FIELDS}
    scale = (3.0 if rng.random() < 0.1 else 0.8) * (0.7 + 0.1 * true["deprivation"])

    def happens(rate: float) -> bool:
        return bool(rng.random() < rate * scale)

    if happens(0.04):  # a pet name, which may start like the real one
        row["forename"] = (row["forename"][:3] if rng.random() < 0.5 else surname[:3]) + "ie"
    if row["sex"] == "female" and happens(0.08):
        row["surname"] = surname if rng.random() < 0.8 else f"{row['surname']}-{surname}"
    for name in ("forename", "surname"):
        if happens(0.06):
            row[name] = _typo(rng, row[name], ascii_lowercase)
    if happens(0.015):
        row["forename"], row["surname"] = row["surname"], row["forename"]
    year, month, day = row["dob"].split("-")
    if int(day) <= 12 and happens(0.05):
        row["dob"] = f"{year}-{day}-{month}"
    elif happens(0.04):  # which may make an impossible date
        keyed = year[:2] + _typo(rng, year[2:] + month + day, digits)
        row["dob"] = f"{keyed[:4]}-{keyed[4:6]}-{keyed[6:]}"
    if happens(0.25 if int(year) > 1968 else 0.1):
        row["postcode"] = postcode
    elif happens(0.03):
        row["postcode"] = row["postcode"][:-2] + _typo(rng, row["postcode"][-2:], ascii_lowercase)
    if happens(0.005):
        row["sex"] = "male" if row["sex"] == "female" else "female"
    if rng.random() < 0.7:
        row["national_number"] = None
    elif happens(0.05):
        row["national_number"] = _typo(rng, row["national_number"], digits)
    for field, rate in _MISSING.items():
        if happens(rate):
            row[field] = None
        elif rng.random() < 0.05:
            row[field] = row[field].lower().replace(" ", "") + " "
    return row


def _typo(rng: np.random.Generator, text: str, alphabet: str) -> str:
    """One wrong key or two in the wrong order. A word may also lose or gain a letter."""
    at, key = int(rng.integers(max(len(text) - 1, 1))), alphabet[rng.integers(len(alphabet))]
    one, two = text[at : at + 1], text[at + 1 : at + 2]
    edits = [one + key, key + two, two + one, two, one + key + two]
    return text[:at] + edits[rng.integers(3 if alphabet == digits else 5)] + text[at + 2 :]
