"""A candidate table as it leaves: rounded, with nothing where a figure is withheld."""

import math
from collections.abc import Callable, Sequence

import polars as pl

from fullsample.core.rounding import round_step, rounding_error
from fullsample.core.sums import Sum
from fullsample.core.view import CAUTION, CONFIDENTIAL, MARKER, SPREAD_WITHHELD, TOO_FEW
from fullsample.disclosure.candidates import Candidate
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.precision import rounded
from fullsample.disclosure.primary import Status, Support

BOUND = "bound"
P_BANDS = (0.001, 0.01, 0.05, 0.1, 1.0)
_MARKERS = {Status.CAUTION: CAUTION, Status.UNRELIABLE: TOO_FEW, Status.CONFIDENTIAL: CONFIDENTIAL}
_DIGITS, _ERROR_DIGITS, _SHARE_PLACES = 3, 2, 2
_Z = 1.96
_WIDEST_BOUND = 10
"""In per cent. A looser bound would be of little use, and say too much of a small group."""


def released_table(
    candidate: Candidate, support: Callable[[Sum], Support] | None, policy: Policy
) -> pl.DataFrame:
    """The columns that the rule names. What is withheld is null, or a marker among text."""
    rule, size, kept = candidate.rule, len(candidate.table), []
    statuses = [each.status for each in candidate.verdicts]
    shown = pl.Series([status < Status.UNRELIABLE for status in statuses], dtype=pl.Boolean)
    markers = pl.Series(MARKER, [_MARKERS.get(status) for status in statuses], pl.String)
    no_spread = pl.Series(SPREAD_WITHHELD, [row in candidate.without_spread for row in range(size)])
    supports = [support(sums[0]) if support and sums else None for sums in candidate.sums]
    for column in candidate.table:
        name, leaves = column.name, shown & ~no_spread if column.name in rule.spread else shown
        is_base = name == rule.denominator or rule.rounding.get(name) == "weighted_base"
        if is_base and rule.main and policy.round_to > 3:  # A withheld share still has its base.
            leaves = candidate.table[str(rule.denominator)] >= policy.threshold
        if name in rule.counts:
            column = _rounded_counts(column, policy.round_to)
            kept.append(pl.when(leaves).then(column).alias(name))
        elif name in rule.figures:
            if column.dtype.is_float():
                column = _rounded_figures(column, candidate, supports, policy)
            gone = markers if column.dtype == pl.String else None
            kept.append(pl.when(leaves).then(column).otherwise(gone).alias(name))
        elif name in rule.labels or _repeats_the_domain(column, candidate):
            kept.append(pl.lit(column))
    extra = [no_spread] if no_spread.any() else []
    if rule.main and BOUND not in candidate.table.columns:
        rows = zip(candidate.rows, candidate.sums, supports, shown, strict=True)
        bounds = [
            None if left else _bound(row["estimate"], sums, own, policy)
            for row, sums, own, left in rows
        ]
        extra += [pl.Series(BOUND, bounds, pl.String)] if any(bounds) else []
    return pl.select(*kept, *extra, markers)


def _rounded_counts(counts: pl.Series, multiple: int) -> pl.Series:
    return ((counts / multiple + 0.5).floor() * multiple).fill_nan(None).cast(pl.Int64)


def _rounded_figures(
    column: pl.Series, candidate: Candidate, supports: Sequence[Support | None], policy: Policy
) -> pl.Series:
    kind, more = candidate.rule.rounding.get(column.name), policy.extra_digits
    if kind == "error":
        return column.round_sig_figs(_ERROR_DIGITS + more)
    if kind == "share":
        return column.round(_SHARE_PLACES + more)
    if kind == "p_value":
        bands = (
            None if p is None else next(b for b in P_BANDS if p <= b or b == 1) for p in column
        )
        return pl.Series(column.name, bands, pl.Float64)
    if kind == "weighted_base":
        bases = zip(column, candidate.table[str(candidate.rule.denominator)], strict=True)
        weighted = [w and n and rounded(w, round_step(policy.round_to * w / n)) for w, n in bases]
        return pl.Series(column.name, weighted, pl.Float64, strict=False)
    found = column.round_sig_figs(_DIGITS + more)
    if kind is None or not candidate.steps:
        return found
    values, estimate = found.to_list(), candidate.rule.estimate_of(column.name)
    for place, (row, sums) in enumerate(zip(candidate.rows, candidate.sums, strict=True)):
        if not sums or (value := row[column.name]) is None:
            continue
        own, step = supports[place], candidate.steps[place]
        as_share = bool(own and own.is_share and sums[0].scale == "answer")
        centre = row[estimate]
        if step is None or centre is None or not math.isfinite(value + centre):
            values[place] = rounded(value, step)
            continue
        shown = rounded(centre, step) or 0.0
        if own and policy.shares_from_rounded_counts and candidate.rule.main:
            shown = _from_rounded_counts(centre, sums[0], own, step, policy)
        values[place] = _limit(value, centre, shown, step, _ERROR_DIGITS + more, as_share)
    return pl.Series(column.name, values, pl.Float64)


def _limit(
    value: float, centre: float, shown: float, step: float, digits: int, share: bool
) -> float:
    """A limit is set as far from the rounded estimate as it lay from the exact one, and further to
    allow for the rounding. Rounded by itself, it would be a second look at the hidden digits."""
    if distance := value - centre:
        distance = math.copysign(math.hypot(distance, _Z * rounding_error(step)), distance)
    moved = float(f"{shown + float(f'{distance:.{digits}g}'):.12g}")
    if value >= 0:
        moved = max(moved, 0.0)
    return min(moved, 1.0) if share and value <= 1 else moved


def _from_rounded_counts(
    estimate: float, total: Sum, own: Support, step: float, policy: Policy
) -> float:
    """A share, scaled by as much as rounding its numerator and base changes their ratio."""
    if own.is_share and own.numerator and total.scale in ("answer", "total"):
        numerator, base = (rounded(n, policy.round_to) or 0 for n in (own.numerator, own.base))
        estimate *= numerator / max(base, 1) * own.base / own.numerator
        if total.scale == "answer":
            estimate, step = min(estimate, 1.0), 1e-4
    return rounded(estimate, step) or 0.0


def _bound(
    estimate: float | None, sums: Sequence[Sum], own: Support | None, policy: Policy
) -> str | None:
    """Such as `over 97%`, for a withheld share near 0 or 1. It leaves room for twice the threshold,
    so that it says no more than that the rest are few."""
    if estimate is None or not own or not own.is_share or sums[0].scale != "answer" or not own.base:
        return None
    room = math.ceil(100 * 2 * policy.threshold / own.base)
    if room > _WIDEST_BOUND:
        return None
    if estimate > 1 - room / 100:
        return f"over {100 - room}%"
    return f"under {room}%" if estimate < room / 100 else None


def _repeats_the_domain(column: pl.Series, candidate: Candidate) -> bool:
    """Whether it is a grouping column, and so says nothing that `domain` does not."""
    if "domain" not in candidate.rule.labels or "domain" not in candidate.table.columns:
        return False
    if column.dtype != pl.String or column.null_count() == len(column):
        return False
    domain, level = pl.lit(candidate.table["domain"]), pl.lit(f",{column.name}=" + column + ",")
    return bool(pl.select(("," + domain + ",").str.contains(level, literal=True).all()).item())
