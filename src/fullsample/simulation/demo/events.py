"""Hospital and death records that give each person a stated harm and death over eight years."""

import numpy as np
import polars as pl

from fullsample.simulation.demo.people import DAY_ZERO
from fullsample.stats.types import Flags, Ints

CONDITIONS = ("main_condition", *(f"other_condition_{i}" for i in range(1, 6)))
_FOLLOW_UP, _BEFORE, _AFTER = 2922, 900, 540
_ALCOHOL = "F100 F101 F102 F103 F10 K703 K709 K292 K852 K860 G312 G621 I426 X45 X459 E244"
_NEAR_MISSES = "F110 F171 K746 K290 K859 K861 T512 I420 Z720 G319 I10 I219 J449 J189 C349 R55"


def made_up_events(
    rng: np.random.Generator, ids: Ints, harm: Flags, death: Flags, per_person: float
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Episodes and deaths. They run on beyond the window at both ends, with alcohol codes there
    that must not count."""
    n = len(ids)
    late = ~death & (rng.random(n) < 0.01)
    last = np.where(death, rng.integers(1, _FOLLOW_UP + 1, n), _FOLLOW_UP + _AFTER)
    last[late] = _FOLLOW_UP + rng.integers(1, _AFTER, late.sum())
    by_alcohol = harm & death & (rng.random(n) < 0.45)
    dead = death | late
    deaths = {
        "person_id": ids[dead],
        "death_date": _dates(last[dead]),
        "underlying_cause": _codes(
            rng, (by_alcohol | (late & harm))[dead], np.ones(dead.sum(), bool)
        ),
    }

    sure = np.flatnonzero(harm & ~by_alcohol).astype(np.int32)
    use = rng.gamma(0.8, size=n) * (last + _BEFORE) * (1 + harm)
    stays = rng.multinomial(max(round(n * per_person) - len(sure), 0), use / use.sum())
    who = np.concatenate([sure, np.repeat(np.arange(n, dtype=np.int32), stays)])
    day = rng.integers(1 - _BEFORE, last[who] + 1, dtype=np.int16)
    day[: len(sure)] = rng.integers(1, np.minimum(last[sure], _FOLLOW_UP) + 1)
    order = rng.permutation(len(who))
    who, day, certain = who[order], day[order], order < len(sure)
    may = harm[who] | (((day <= 0) | (day > _FOLLOW_UP)) & (who % 25 == 0))
    depth = np.minimum(rng.geometric(0.4, len(who)), len(CONDITIONS)).astype(np.int8)
    episodes = {"person_id": pl.Series(ids[who]), "admission_date": _dates(day)}
    for place, name in enumerate(CONDITIONS):
        alcohol = may & (rng.random(len(who), np.float32) < 0.12) | certain & (depth == place + 1)
        episodes[name] = _codes(rng, alcohol, depth > place)
    return pl.DataFrame(episodes), pl.DataFrame(deaths)


def _dates(days: np.typing.NDArray[np.integer]) -> pl.Series:
    return (pl.Series(days, dtype=pl.Int32) + DAY_ZERO).cast(pl.Date)


def _codes(rng: np.random.Generator, alcohol: Flags, filled: Flags) -> pl.Series:
    """One code in 25 is dotted, in lower case, filled with X or marked as a dagger or asterisk."""
    listed = _ALCOHOL.split()
    others = [*_NEAR_MISSES.split(), *(f"{c}{n}" for c in "ABCDHJLMNS" for n in range(100, 900, 7))]
    spellings = [
        spelling
        for c in listed + others
        for spelling in (
            c,
            f"{c[:3]}.{c[3:]}".rstrip("."),
            c.lower(),
            f"{c:X<4}",
            f"{c:X<4} D",
            f"{c}*",
        )
    ]
    code = len(listed) + (len(others) * rng.random(len(alcohol), np.float32) ** 3).astype(np.int16)
    code[alcohol] = rng.integers(len(listed), size=alcohol.sum())
    form = rng.integers(125, size=len(alcohol), dtype=np.int16)
    index = np.where(filled, 6 * code + form * (form < 6), len(spellings))
    return pl.Series([*spellings, None], dtype=pl.Enum(sorted(set(spellings)))).gather(index)
