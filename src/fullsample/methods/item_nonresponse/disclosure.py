"""What may be released. Coefficients, steps and the extremes of the weights never are."""

import polars as pl

from fullsample.core.rules import Margins, Rule
from fullsample.core.tables import Tables, merge
from fullsample.core.view import View
from fullsample.methods.item_nonresponse.schemas import Row, frame

_SHARES = ("among_answered", "among_skipped")
_GROUPS = ("answered", "skipped")

RULES = {
    "item_nonresponse": Rule(
        "Estimates for a question that some people skipped",
        labels=("variable", "estimator", "domain", "kind"),
        figures=("estimate", "se", "lower", "upper"),
        counts=("answered",),
        people="answered",
        events="events",
        dominance="dominance",
        together=("variable", "domain"),
        margins=Margins(),
    ),
    "item_tests": Rule(
        "Tests of the models behind the estimates for a skipped question",
        labels=("variable", "domain", "estimator", "model"),
        figures=("statistic", "p"),
        people="answered",
        events="events",
        margins=Margins(),
    ),
    "item_comparison": Rule(
        "Those who answered a question against those who skipped it",
        labels=("variable", "covariate", "level", "statistic"),
        figures=(*_SHARES, "odds_ratio", "lower", "upper"),
        counts=_GROUPS,
        people="answered",
        together=("variable", "covariate"),
        reliability=False,
    ),
    "item_weights": Rule(
        "The weights that correct for a skipped question",
        labels=("variable",),
        figures=("weighted_share_answering", "weight_ratio", "kish_before", "kish_after"),
        counts=_GROUPS,
        people="answered",
        reliability=False,
    ),
    "item_balance": Rule(
        "Balance before and after weighting for a skipped question",
        labels=("variable", "covariate", "level"),
        figures=("before", "after"),
        people="answered",
        floors=("skipped",),
        together=("variable", "covariate"),
        reliability=False,
    ),
    "item_overlap": Rule(
        "The fitted chance of answering, for those who answered and those who skipped",
        labels=("variable", "band"),
        figures=_SHARES,
        counts=_GROUPS,
        people="answered",
        together=("variable",),
        reliability=False,
    ),
}


def for_release(view: View, threshold: int) -> Tables:
    """Join neighbouring bands of the overlap table until each holds enough of both groups."""
    parts = []
    for section in view.wave.item_nonresponse:
        bands: list[Row] = []
        for band in view.rows("item_overlap", variable=section.variable):
            bands.append(_joined(bands.pop(), band) if _ends_thin(bands, threshold) else band)
        if len(bands) > 1 and _ends_thin(bands, threshold):
            bands[-2:] = [_joined(*bands[-2:])]
        parts.append({"item_overlap": frame("item_overlap", section.variable, bands)})
    return merge(parts) | {"notes": _without_terms(view.tables["notes"])}


def _without_terms(notes: pl.DataFrame) -> pl.DataFrame:
    """A term that a model could not hold has a cell of few people, so none is named."""
    model = pl.col("note").str.extract("^(The (?:response|outcome) model) ")
    said = model + " treats some terms specially, since the data are too thin or too alike there."
    own = (pl.col("method") == "item_nonresponse") & model.is_not_null()
    return notes.with_columns(note=pl.when(own).then(said).otherwise("note"))


def _ends_thin(bands: list[Row], threshold: int) -> bool:
    return any(band[group] < threshold for band in bands[-1:] for group in _GROUPS)


def _joined(low: Row, high: Row) -> Row:
    sums = {key: (low[key] or 0) + (high[key] or 0) for key in (*_GROUPS, *_SHARES)}
    return sums | {"band": f"{low['band'].split()[0]} to {high['band'].split()[-1]}"}
