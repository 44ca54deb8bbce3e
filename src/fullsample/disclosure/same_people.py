"""Tell which participants of two versions are the same people, whatever their labels."""

from itertools import product

import numpy as np
import polars as pl

from fullsample.core.pool import POOLED_WAVE
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS, PERSON
from fullsample.stats.factors import MISSING
from fullsample.stats.types import Ints

_AGREEING = 0.9
_COINCIDENCES = 4
"""So many rows of two separate samples may be equal by chance. Were they the same people, two
groups that are large enough to publish would still differ by as many as either holds."""


def same_people(old: pl.DataFrame, new: pl.DataFrame, *, one_wave: bool) -> Ints:
    """For each row of `old`, the row of `new` that is the same person, or `MISSING`.

    Ids decide, provided that the rows which they pair agree: many surveys number their people
    from 1. Without ids, rows are paired on their values. Across waves that is trusted only if
    the values tell people apart, or nearly every row finds a partner.
    """
    nobody = np.full(len(old), MISSING)
    if POOLED_WAVE in old.columns or POOLED_WAVE in new.columns:  # Ids repeat from wave to wave.
        for (name, mine, rows), (other, theirs, partners) in product(_waves(old), _waves(new)):
            place = same_people(mine, theirs, one_wave=one_wave and name == other)
            found = (place != MISSING) & ((nobody[rows] == MISSING) | (name == other))
            nobody[rows[found]] = partners[place[found]]
        return nobody
    shared = [c for c in new.columns if c != PERSON and old.schema.get(c) == new.schema[c]]
    if PERSON in old.columns and PERSON in new.columns:
        place = _paired(old, new, [PERSON], nobody)
        if (place != MISSING).any() and (one_wave or _agree(old, new, place, shared)):
            return place
    # A column that was banded anew or weighted again can pair nobody.
    lasting = [
        c
        for c in shared
        if old[c].is_in(new[c].implode(), nulls_equal=True).sum() > _AGREEING * len(old)
    ]
    if not lasting:
        return nobody
    place = _paired(old, new, lasting, _paired(old, new, shared, nobody))
    distinctive = new[lasting].n_unique() > _AGREEING * len(new)
    paired = (place != MISSING).sum()
    distinctive &= bool(paired > min(_COINCIDENCES, len(old) / 100, len(new) / 100))
    unpaired = max(len(old), len(new)) - paired
    return place if one_wave or distinctive or unpaired < 0.01 * len(new) else nobody


def _waves(people: pl.DataFrame) -> list[tuple[str, pl.DataFrame, Ints]]:
    """Each wave of a pool, with its people and their rows; or else all of them."""
    if POOLED_WAVE not in people.columns:
        return [("", people, np.arange(len(people)))]
    names = people[POOLED_WAVE]
    rows = {name: np.flatnonzero(names == name) for name in names.unique().sort()}
    return [(name, people[own].drop(POOLED_WAVE), own) for name, own in rows.items()]


def share_people(one: View, other: View) -> bool:
    """Whether the participants of two waves overlap."""
    if BASIS not in one.tables or BASIS not in other.tables:
        return False
    place = same_people(one.tables[BASIS], other.tables[BASIS], one_wave=False)
    return bool((place != MISSING).any())


def _paired(old: pl.DataFrame, new: pl.DataFrame, columns: list[str], so_far: Ints) -> Ints:
    """Pair, one to one, the rows that are still free and are equal in these columns."""

    def numbered(frame: pl.DataFrame, free: Ints) -> pl.DataFrame:
        rows = frame[free, columns].to_struct("values").to_frame().with_columns(row=free)
        return rows.with_columns(copy=pl.int_range(pl.len()).over("values"))

    mine = numbered(old, np.flatnonzero(so_far == MISSING))
    theirs = numbered(new, np.setdiff1d(np.arange(len(new)), so_far))
    pairs, place = mine.join(theirs, ["values", "copy"], nulls_equal=True), so_far.copy()
    place[pairs["row"].to_numpy()] = pairs["row_right"].to_numpy()
    return place


def _agree(old: pl.DataFrame, new: pl.DataFrame, place: Ints, columns: list[str]) -> bool:
    """Whether some column agrees in nearly all pairs, and in far more than chance would give."""
    mine, theirs = old.filter(place != MISSING), new[place[place != MISSING]]
    for column in columns:
        agreeing = mine[column].eq_missing(theirs[column]).to_numpy().mean()
        by_chance = (mine[column].value_counts(normalize=True, name="[p]")["[p]"] ** 2).sum()
        if 1 - agreeing < (1 - _AGREEING) * (1 - float(by_chance)):
            return True
    return False


def differences(old: pl.DataFrame, new: pl.DataFrame, columns: set[str]) -> int:
    """How many rows only one of the frames has, on those of these columns that both have."""
    shared = [c for c in new.columns if c in columns and old.schema.get(c) == new.schema[c]]
    if not shared:
        return 0
    paired = int((_paired(old, new, shared, np.full(len(old), MISSING)) != MISSING).sum())
    return max(len(old), len(new)) - paired
