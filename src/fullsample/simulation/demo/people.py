"""Made-up identities: households, with the twins and namesakes that make linkage hard."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import product

import numpy as np
import polars as pl

from fullsample.stats.types import Flags, Ints

BASELINE = date(2003, 7, 1)
DAY_ZERO = (BASELINE - date(1970, 1, 1)).days
_AREAS = "AB DD DG EH FK G HS IV KA KW KY ML PA PH TD ZE"
_UNITS = "ABDEFGHJLNPQRSTUWXYZ"


@dataclass(frozen=True)
class InventedNames:
    """Each name with its relative frequency."""

    female: Mapping[str, float]
    male: Mapping[str, float]
    family: Mapping[str, float]


def invented_names(rng: np.random.Generator) -> InventedNames:
    """Built from syllables; a few are common and most are rare."""

    def built(*parts: str) -> dict[str, float]:
        names = ["".join(each) for each in product(*(part.split() for part in parts))]
        return dict(zip(names, 1 / (8 + rng.permutation(len(names))), strict=True))

    starts = "Al Bren Cal Dor Ed Fin Gil Har Is Jor Ken Lor Mar Nor Os Per Ros Sel Tor Ver Wil Yv"
    return InventedNames(
        built(starts, "a e i o ar el", "na la tha ssa nne ra"),
        built(starts, "a e i o ar el", "n c mund s rt ld"),
        built(
            "Ash Black Brad Carn Craig Dal Dun Fair Glen Gold Hay Inver Kil Kirk Lang Lock Mid "
            "Mont New Oak Pen Red Ruther Stan Strath Thorn Under Wal West Whit",
            "a en er i ing o s",
            "bank brae burn by cott dale den field ford gate ham hill holm ley more shaw ton wood",
        ),
    )


def draw_names(rng: np.random.Generator, names: Mapping[str, float], size: int) -> pl.Series:
    weights = np.array(list(names.values()))
    return pl.Series(list(names)).gather(rng.choice(len(names), size, p=weights / weights.sum()))


def identities(
    rng: np.random.Generator, female: Flags, age: Ints, names: InventedNames
) -> pl.DataFrame:
    """One row per person, housemates together. Twins and namesakes take their relative's age or
    sex in place of the one given."""
    n = len(female)
    home = np.cumsum(rng.random(n) < 0.43)
    homes, places = int(home[-1]) + 1, max(n // 35, 20)
    areas = _AREAS.split()
    postcodes = [
        f"{areas[s // 4000 % 16]}{s // 64000 + 1} "
        f"{s // 400 % 10}{_UNITS[s // 20 % 20]}{_UNITS[s % 20]}"
        for s in rng.choice(max(places // 1200, 8) * 4000, places, replace=False).tolist()
    ]
    born = DAY_ZERO - (365.25 * age + rng.integers(2, 364, n)).astype(np.int64)
    number = rng.choice(10**9, n, replace=False) * 10 + rng.integers(9, size=n)

    second = np.flatnonzero((home[2:] == home[1:-1]) & (home[1:-1] != home[:-2])) + 2
    lot = rng.random(len(second))
    twin, junior = second[lot < 0.05], second[(lot > 0.92) & (age[second - 1] > 50)]
    born[twin], number[twin] = born[twin - 1], number[twin - 1] + 1
    born[junior] = born[junior - 1] + rng.integers(20 * 365, 35 * 365, len(junior))
    namesake, relative = np.arange(n), np.arange(n)
    namesake[junior] -= 1
    relative[np.concatenate([twin, junior])] -= 1

    forename = draw_names(rng, names.female, n).zip_with(
        pl.Series(female), draw_names(rng, names.male, n)
    )
    surname = draw_names(rng, names.family, homes).gather(home)
    surname = surname.zip_with(pl.Series(rng.random(n) < 0.8), draw_names(rng, names.family, n))
    return pl.DataFrame(
        {
            "forename": forename.gather(namesake),
            "surname": surname.gather(relative),
            "sex": pl.Series(["male", "female"]).gather(female[namesake].astype(np.int8)),
            "dob": pl.Series(born).cast(pl.Date),
            "postcode": pl.Series(postcodes).gather(rng.integers(places, size=homes)[home]),
            "national_number": pl.Series(number).cast(pl.String).str.zfill(10),
        }
    )
