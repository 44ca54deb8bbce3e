"""The totals that weights are calibrated to, and the population's cells fitted to published ones.

Where only margins are published, the cells that hold participants are raked to them (Deming and
Stephan, 1940). The fitted table keeps the participants' associations that no margin gives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from fullsample.core.domain import Domain
from fullsample.core.errors import InputError
from fullsample.core.margins import MarginTable, population_size
from fullsample.core.study import Study, weights
from fullsample.stats.calibration_weights import Adjustment, calibrate
from fullsample.stats.factors import Factor, combinations
from fullsample.stats.types import Floats, Ints

MOST_TOTALS = 3_000
"""Over all of a wave's margins."""
MOST_UNMET = 0.05
"""The share of the population that a margin may have in the wrong level, once the weights have
done all that they can."""
TRACE = 1e-9
"""The people given to a cell that holds participants, but for which no source counts anybody."""


class KnownTotals(NamedTuple):
    """Each entry is one level of one margin."""

    x: sparse.csr_array
    """Cells by levels: 1 where the cell is in the level."""
    people: Floats
    margin: list[str]
    domains: list[Domain]

    @classmethod
    def of(cls, tables: Sequence[tuple[str, Ints, Sequence[Domain], Floats]]) -> "KnownTotals":
        """From each margin's name, its level by cell or -1, and its domains and people by level."""
        parts, margin, domains, people = [], list[str](), list[Domain](), []
        for name, level, named, counted in tables:
            kept, cells = np.flatnonzero(counted > 0), np.flatnonzero(level >= 0)
            x = sparse.csr_array(
                (np.ones(len(cells)), (cells, level[cells])), (len(level), len(named))
            )
            parts.append(x[:, kept])
            people.append(counted[kept])
            margin, domains = (
                margin + [name] * len(kept),
                domains + [named[k] for k in kept.tolist()],
            )
        if len(margin) > MOST_TOTALS:
            raise InputError(
                f"The margins have over {MOST_TOTALS:,} levels in all. Merge bands, or name a "
                "column under `sum_over`."
            )
        return cls(sparse.hstack(parts, format="csr"), np.concatenate(people), margin, domains)

    def lacks_levels(self, participants: Floats) -> bool:
        """Whether too many of some margin's people are in levels with none of these, by cell."""
        return (
            max(self.misplaced(self.people * (self.x.T @ participants == 0)).values()) > MOST_UNMET
        )

    def shares(self, gaps: Floats) -> dict[str, float]:
        """By margin: the total of something by level, as a share of its people."""
        names = np.array(self.margin)
        return {
            name: gaps[names == name].sum() / self.people[names == name].sum()
            for name in dict.fromkeys(self.margin)
        }

    def misplaced(self, gaps: Floats) -> dict[str, float]:
        """The same as a share of the population. A few levels of a table of patients may be empty
        by chance, so such a table is held against five times its own people, if that is fewer."""
        names = np.array(self.margin)
        sizes = {name: self.people[names == name].sum() for name in dict.fromkeys(self.margin)}
        shares, everybody = self.shares(gaps), max(sizes.values())
        return {name: shares[name] * max(size / everybody, 1 / 5) for name, size in sizes.items()}


def margin_columns(study: Study) -> list[str]:
    """The survey's columns that margins add to the cell variables."""
    assert study.wave.cells is not None
    named = dict.fromkeys(column for table in study.margins for column in table.columns)
    return [column for column in named if column not in study.wave.cells.columns]


def published_totals(tables: Sequence[MarginTable], cells: pl.DataFrame) -> KnownTotals:
    return KnownTotals.of([(t.name, t.level_of(cells), t.domains, t.people) for t in tables])


def fitted_cells(study: Study) -> tuple[dict[str, pl.Series], Floats]:
    """The labels of the cells that hold participants, and the people that the margins give them."""
    wave, rows = study.wave, study.survey
    assert wave.cells is not None and wave.survey is not None
    outcomes, columns = wave.cells.outcomes, [*wave.cells.columns, *margin_columns(study)]
    linked = rows.select(pl.all_horizontal(pl.col(columns).is_not_null())).to_series().to_numpy()
    # Somebody with no link needs a cell of their demographics, though they add nothing to it.
    filled = [rows[c].fill_null(rows[c].drop_nulls().mode().min()) for c in outcomes]
    rows = rows.with_columns(filled)
    factors = [Factor.of(rows[column]) for column in columns]
    cell, first = combinations([factor.codes for factor in factors], len(rows))
    weight = weights(rows, wave.survey.weight) * linked
    order = np.argsort(weight)  # so that the sums do not depend on the rows' order
    held, labels = np.bincount(cell[order], weight[order]), rows.select(columns)[first]
    known = published_totals(study.margins, labels)
    people = _fitted(held * population_size(study.margins) / (held.sum() or 1), known)
    unmet = known.misplaced(np.abs(known.x.T @ people - known.people) / 2)
    if unmet[name := max(unmet, key=lambda each: unmet[each])] > MOST_UNMET:
        raise InputError(
            f"The participants cannot be raked to {name} beside the other margins: too many of "
            "its levels hold none of them. Merge bands, or name a column under `sum_over`."
        )
    return labels.to_dict(), np.maximum(people, TRACE)


def _fitted(held: Floats, known: KnownTotals) -> Floats:
    """The cells' weights, raked. A table keeps its total though some of its levels hold no
    participant, and gives way to the tables that have none such."""
    empty = known.x.T @ held == 0
    lost = known.shares(known.people * empty)
    kept = 1 - np.array([lost[name] for name in known.margin])
    totals = known.people * ~empty / np.where(kept > 0, kept, 1)
    people = held * calibrate(held[None], known.x, totals, Adjustment())[0]
    if 0 < len(full := np.flatnonzero(kept == 1)) < len(kept):
        # The last column holds everybody, whom the full tables may not count.
        x = sparse.hstack([known.x[:, full], np.ones((len(held), 1))], format="csr")
        people *= calibrate(people[None], x, np.r_[totals[full], held.sum()], Adjustment())[0]
    return np.asarray(people)
