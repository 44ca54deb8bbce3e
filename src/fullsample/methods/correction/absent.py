"""Infer how many non-participants each cell holds. Arrays are imputations by cells."""

import numpy as np

from fullsample.methods.correction.grid import Grid
from fullsample.stats.types import Floats, Ints


def infer(
    population: Floats, participants: Floats, response: Floats | float, absent: Floats | float
) -> Floats:
    """Equation 1 of Gray et al.: r = N_mis (P - L p) / (1 - L), from shares P and p."""
    return np.asarray(absent * (population - response * participants) / (1 - response))


def lift(amounts: Floats, total: Floats | None = None) -> Floats:
    """Set negatives to zero and rescale the rest to the row's total, or to zero if that is less."""
    total = amounts.sum(axis=1, keepdims=True) if total is None else total
    kept = np.maximum(amounts, 0)
    return np.asarray(kept * np.maximum(total, 0) / np.maximum(kept.sum(axis=1)[:, None], 1e-300))


def rake(
    table: Floats, margins: list[tuple[Floats, Floats]], tolerance: float, stall: float
) -> Floats:
    """Scale `table` in place to each (cells by groups, targets) in turn; return each row's gap.

    Stops at `tolerance`, or when a sweep leaves more than `stall` of the gap, as it does where
    the targets contradict each other.
    """
    before = 1e300
    for _ in range(100):
        gap = np.zeros(len(table))
        for member, target in margins:
            now = table @ member
            gap = np.maximum(gap, np.abs(now - target).max(axis=1))
            table *= (target / np.maximum(now, 1e-300) * (now > 1e-200)) @ member.T
        if gap.max() < tolerance or gap.sum() > stall * float(before):
            break
        before = gap.sum()
    return gap


def repair(wanted: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """Remove negative cells while keeping the margins; also return the gap left, by stratum.

    Each stratum keeps its totals by each demographic, and its totals of each outcome by the
    coarsest demographic, whose counts are the most stable.
    """
    strata = grid.partition(grid.within)
    totals = lift(wanted @ strata.member.T)
    splits = [grid.indicators(column) for column in grid.demographics] or [np.ones((len(grid), 1))]
    splits.sort(key=lambda split: -split.shape[1])
    repaired, gaps = np.empty_like(wanted), np.empty_like(totals)
    for stratum in range(len(strata.labels)):
        cells = strata.group == stratum
        r, total = wanted[:, cells], totals[:, [stratum]]
        margins = [(split[cells], lift(r @ split[cells], total)) for split in splits]
        split, everybody = margins[-1]
        for outcome in grid.outcomes:
            events = grid.indicators(outcome, omit=grid.no_event(outcome))[cells]
            members = [split * event[:, None] for event in events.T]
            targets = [lift(r @ member) for member in members]
            members.append(split * (1 - events.sum(axis=1))[:, None])
            targets.append(np.maximum(everybody - sum(targets), 0))
            margins.append((np.hstack(members), np.hstack(targets)))
        # A trace in every cell gives each target somewhere to go.
        share = grid.population[cells] / grid.population[cells].sum()
        table = np.maximum(r, 1e-3 * share * total)
        gaps[:, stratum] = rake(table, margins, 0.01, stall=0.97)
        repaired[:, cells] = lift(table, total)
    return repaired, gaps


def round_systematically(counts: Floats, rng: np.random.Generator) -> Ints:
    """Every cell keeps its expectation, and every run of cells moves by less than one."""
    running = np.cumsum(counts, axis=1).round(8) + rng.random((len(counts), 1))
    return np.diff(np.floor(running), axis=1, prepend=0).astype(np.intp)
