"""How far the inverse weights can be trusted: their spread, overlap and balance."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from fullsample.methods.item_nonresponse.covariates import MISSING, Covariate
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.sample import Sample
from fullsample.methods.item_nonresponse.schemas import Row
from fullsample.stats.types import Floats
from fullsample.stats.weights import kish

LOW_PROPENSITY = 0.05
TOTAL_TOLERANCE = 0.05
LARGE_GAP = 0.1
_EDGES = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 1)


def diagnostic_rows(sample: Sample, propensity: Floats, record: Record) -> dict[str, list[Row]]:
    """`propensity` is each person's chance of answering, as the estimators use it."""
    answered = sample.answered
    final = np.divide(sample.weight, propensity, out=np.zeros(len(answered)), where=answered)
    weights = _weights(sample, propensity, final)
    balance = [row for each in sample.covariates.values() for row in _balance(sample, each, final)]
    if low := np.count_nonzero(propensity < LOW_PROPENSITY):
        record.warn(
            f"Some people had a chance of answering below {LOW_PROPENSITY:.0%}. Few answers stand "
            "in for them, so the weighted estimates may be unstable.",
            int(low),
        )
    if abs(weights["weight_ratio"] - 1) > TOTAL_TOLERANCE:
        record.warn(f"The inverse weights miss the sample's total by over {TOTAL_TOLERANCE:.0%}.")
    if names := dict.fromkeys(r["covariate"] for r in balance if abs(r["after"]) > LARGE_GAP):
        record.warn(
            f"After weighting, those who answered still differ from all who were asked by over "
            f"{LARGE_GAP} standard deviations in: {', '.join(names)}."
        )
    overlap = list(_overlap(sample, propensity))
    return {"item_weights": [weights], "item_balance": balance, "item_overlap": overlap}


def _weights(sample: Sample, propensity: Floats, final: Floats) -> Row:
    weight, answered = sample.weight, sample.answered
    row: Row = {
        "answered": np.count_nonzero(answered),
        "skipped": np.count_nonzero(~answered),
        "share_answering": answered.mean(),
        "weighted_share_answering": weight @ answered / weight.sum(),
        "weight_ratio": final.sum() / weight.sum(),
        "kish_before": kish(weight[answered]),
        "kish_after": kish(final),
        "largest_share": final.max() / final.sum(),
    }
    for group, chances in (("all", propensity), ("answered", propensity[answered])):
        points = zip(("min", "p1", "p5", "p50"), np.percentile(chances, (0, 1, 5, 50)), strict=True)
        row |= {f"propensity_{name}_{group}": value for name, value in points}
    return row


def _balance(sample: Sample, covariate: Covariate, final: Floats) -> Iterator[Row]:
    """The answerers' mean less everyone's, in standard deviations, before and after weighting."""
    weights = (sample.weight, sample.weight * sample.answered, final)
    totals = np.array([covariate.totals(weight) for weight in weights])
    answered = covariate.totals(sample.answered)
    skipped = covariate.counts - answered

    def row(level: str, values: Floats, codes: slice, own: slice) -> Row:
        mass = totals[:, codes]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = mass @ values / mass.sum(axis=1)
            sd = np.sqrt(mass[0] @ (values - means[0]) ** 2 / mass[0].sum())
            before, after = (means[1:] - means[0]) / sd if np.ptp(values) else (0.0, 0.0)
        counts = {"answered": int(answered[own].sum()), "skipped": int(skipped[own].sum())}
        return {
            "covariate": covariate.name,
            "level": level,
            "before": before,
            "after": after,
        } | counts

    if covariate.ordered:
        yield row("(mean)", covariate.distinct.to_numpy(), slice(-1), slice(-1))
    shown = [] if covariate.ordered else list(enumerate(covariate.labels[:-1]))
    for code, label in shown + [(covariate.gap, MISSING)] * bool(covariate.gaps):
        member = (np.arange(covariate.gap + 1) == code) * 1.0
        yield row(label, member, slice(None), slice(code, code + 1))


def _overlap(sample: Sample, propensity: Floats) -> Iterator[Row]:
    """How those who answered and those who skipped spread over bands of the chance of answering."""
    band = np.searchsorted(_EDGES[1:-1], propensity)
    for place, (low, high) in enumerate(pairwise(_EDGES)):
        row: Row = {"band": f"{low:.0%} to {high:.0%}"}
        for group, rows in (("answered", sample.answered), ("skipped", ~sample.answered)):
            inside = rows & (band == place)
            row[group] = np.count_nonzero(inside)
            row[f"among_{group}"] = sample.weight @ inside / (sample.weight @ rows or np.nan)
        yield row
