"""What may be released. Raw draws stay inside, and so do true values: with a sample's estimate,
a true value gives away the non-participants', however few they are."""

from dataclasses import replace

import polars as pl

from fullsample.core.rules import Margins, Rule
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.claims import term_domains
from fullsample.methods.selection_bias import results

_LABELS = {"variable", "model", "term", "index", "phi", "domain"}
# The effective size is the exact number of participants when there are no weights.
_INSIDE = {"participants", "events", "parameters", "dominance", "fewest", "effective_size"}


def _rule(table: str, title: str) -> Rule:
    columns = results.COLUMNS[table]
    return Rule(
        title,
        labels=tuple(column for column in columns if column in _LABELS),
        figures=tuple(column for column in columns if column not in _LABELS | _INSIDE),
        counts=("participants",),
        people="participants",
        events="events",
        dominance="dominance",
        parameters="parameters",
        margins=Margins(),
    )


def _with_groups(table: pl.DataFrame, view: View) -> pl.DataFrame:
    """Coefficients can give back the mean at each level of a predictor."""
    models = {" + ".join(each.predictors): each.predictors for each in view.wave.selection_bias}
    levels = {
        model: term_domains(view.tables[BASIS], ([name] for name in predictors))[1:]
        for model, predictors in models.items()
    }
    groups = [
        [domain, *(level if domain == "all" else f"{domain},{level}" for level in levels[model])]
        for model, domain in table.select("model", "domain").rows()
    ]
    return table.with_columns(pl.Series("[groups]", groups))


RULES = {
    results.INDICES: _rule(results.INDICES, "Indices of selection bias"),
    results.SUMMARY: _rule(results.SUMMARY, "Selection bias: ranges and other indicators"),
    results.CURVES: _rule(results.CURVES, "Selection bias against phi"),
    results.COEFFICIENTS: replace(
        _rule(results.COEFFICIENTS, "Selection bias in regression coefficients"),
        floors=("fewest",),
        margins=Margins(domains=("[groups]",)),
        prepare=_with_groups,
    ),
}
