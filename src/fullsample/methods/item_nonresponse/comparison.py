"""Those who answered against those who did not, covariate by covariate."""

from collections.abc import Iterator

import numpy as np

from fullsample.methods.item_nonresponse.covariates import MISSING, Covariate
from fullsample.methods.item_nonresponse.marginal import marginal_fit
from fullsample.methods.item_nonresponse.models import Target
from fullsample.methods.item_nonresponse.sample import Sample
from fullsample.methods.item_nonresponse.schemas import Row
from fullsample.methods.item_nonresponse.terms import INTERCEPT, Column
from fullsample.stats.intervals import interval
from fullsample.stats.types import Flags

Line = tuple[str, Row, tuple[float, float] | None]
"""A level, its counts and shares, and its log odds ratio with the standard error of that.
The reference level has None."""


def comparison_rows(sample: Sample) -> Iterator[Row]:
    """Odds ratios of skipping: against the commonest level, for one unit, or gap against none."""
    target, df = Target.of(sample, "response"), sample.design.df()
    for covariate in sample.covariates.values():
        rows = (
            [_slope(sample, target, covariate)] if covariate.ordered else _levels(sample, covariate)
        )
        if gaps := covariate.gaps:
            against_present = _log_odds_ratio(sample, gaps.present, ~gaps.present)
            rows.append((MISSING, _shares(sample, gaps.present), against_present))
        for level, described, odds in rows:
            log, se = odds or (np.nan, np.nan)
            lower, upper = np.exp(np.clip(interval(log, se, df), None, 700))
            remark = "reference" if odds is None else "not estimable" if np.isnan(log) else None
            yield {"covariate": covariate.name, "level": level, **described} | {
                "odds_ratio": 1.0 if odds is None else np.exp(min(log, 700)),
                "se_log": se,
                "lower": lower,
                "upper": upper,
                "remark": remark,
            }


def _levels(sample: Sample, covariate: Covariate) -> list[Line]:
    reference, lines = covariate.code == covariate.reference, []
    for code, label in enumerate(covariate.labels[:-1]):
        level = covariate.code == code
        odds = None if code == covariate.reference else _log_odds_ratio(sample, level, reference)
        lines.append((label, _shares(sample, level), odds))
    return lines


def _slope(sample: Sample, target: Target, covariate: Covariate) -> Line:
    present, part = covariate.code != covariate.gap, covariate.centred
    described = _shares(sample, present) | {"statistic": "mean"}
    for group, rows in _groups(sample):
        total = described[f"weighted_{group}"] or np.nan
        mean = (sample.weight * (rows & present)) @ part.values / total
        described[f"among_{group}"] = part.centre + part.scale * mean
    fit = marginal_fit(target, covariate, [INTERCEPT, Column((part,))])
    if fit is None:
        return "(one unit)", described, (np.nan, np.nan)
    log, se = -fit.coefficients[1], np.sqrt(fit.covariance[1, 1])
    return "(one unit)", described, (log / part.scale, se / part.scale)


def _groups(sample: Sample) -> list[tuple[str, Flags]]:
    return [("answered", sample.answered), ("skipped", ~sample.answered)]


def _shares(sample: Sample, level: Flags) -> Row:
    row: Row = {"statistic": "share"}
    for group, rows in _groups(sample):
        total = sample.weight @ (rows & level)
        row |= {group: np.count_nonzero(rows & level), f"weighted_{group}": total}
        row[f"among_{group}"] = total / (sample.weight @ rows or np.nan)
    return row


def _log_odds_ratio(sample: Sample, level: Flags, reference: Flags) -> tuple[float, float]:
    """The logistic fit of a two by two table, in closed form: a signed sum of log totals."""
    cell = 2 * level + 4 * reference + sample.answered
    total, sign = np.bincount(cell, sample.weight, 6), np.array([0, 0, 1, -1, -1, 1])
    if not total[2:].all():
        return np.nan, np.nan
    total[:2] = 1
    variance = sample.design.variance(sample.weight * (sign / total)[cell])
    return float(sign @ np.log(total)), float(np.sqrt(variance))
