"""What a release may say of the move from a wave's own standard to the common one.

The two figures differ by sum(d_k m_k), where d_k is the change in band k's share s_k and m_k is its
mean. That is a sum which the release's audit has not seen. So the move is rounded to a step of at
least r se, with r = max |d_k| / s_k and se the figure's cleared standard error. That step is at
least about the move's own sampling error, to which each person adds only a part, and it is small
beside se. Where a band has too few people for that to hold, the figure is withheld.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np
import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.rounding import round_step
from fullsample.core.sums import Sum
from fullsample.core.tables import Tables
from fullsample.core.view import CONFIDENTIAL, MARKER, Row
from fullsample.disclosure.clear import Cleared
from fullsample.disclosure.participants import RealPeople
from fullsample.stats.factors import MISSING, combinations
from fullsample.trends.lines import FIGURES, FOLLOWED, keys_of
from fullsample.trends.series import Point
from fullsample.trends.standard import Key, Move, moved


def moved_for_release(point: Point, cleared: Cleared, moves: Mapping[Key, Move]) -> Tables:
    """A wave's cleared tables under the common standard."""
    tables = {name: table for name, table in cleared.view.tables.items() if name in FOLLOWED}
    if not moves:
        return tables
    people, glossary = RealPeople(cleared.decided.view), point.glossary
    sections = {section.variable: section for section in point.wave.correct}

    @cache
    def change(variable: str) -> float:
        own = point.own_standard(sections[variable]) or {}
        return max(abs(share / own[band] - 1) for band, share in point.standards[variable].items())

    @cache
    def thin(variable: str, domain: Domain, over: str | None) -> bool:
        members = people.members(Sum(variable, domain))
        codes = [
            people.factor(c).codes[members] for c in (sections[variable].standardise, over) if c
        ]
        ranked = codes[-1] != MISSING
        band = combinations([each[ranked] for each in codes], int(ranked.sum()))[0]
        return bool((np.bincount(band) < cleared.policy.threshold).any())

    def too_fine(row: Row) -> bool:
        domains = (glossary.domain(row[key]) for key in ("domain", "reference") if key in row)
        return not row["se"] or any(thin(row["variable"], d, row.get("over")) for d in domains)

    rounded = {}
    for name, table in tables.items():
        withheld = []
        for row in table.iter_rows(named=True):
            move = moves.get(key := tuple(keys_of(name, row).values()))
            withheld.append(bool(move and row["estimate"] is not None and too_fine(row)))
            if move and row["estimate"] is not None and not withheld[-1]:
                step = round_step(change(row["variable"]) * row["se"])
                rounded[key] = Move(round(move.by / step) * step, round(move.stretch, 1))
        gone = pl.Series(withheld, dtype=pl.Boolean)
        blank = (table[key].set(gone, None) for key in FIGURES)
        tables[name] = table.with_columns(*blank, table[MARKER].set(gone, CONFIDENTIAL))
    found = moved(tables, rounded)
    return {name: t.with_columns(pl.col(FIGURES).round_sig_figs(10)) for name, t in found.items()}
