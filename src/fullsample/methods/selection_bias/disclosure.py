"""What may be released. Raw draws stay inside, and so do true values: with a sample's estimate,
a true value gives away the non-participants', however few they are."""

from dataclasses import replace

from fullsample.core.rules import Margins, Rule
from fullsample.core.wave import BaseWave
from fullsample.methods.selection_bias import results
from fullsample.methods.selection_bias.settings import SelectionBias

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


def _terms(wave: BaseWave, variable: str, model: str) -> list[list[str]]:
    models = (section.predictors for section in wave.all(SelectionBias))
    return [[name] for name in next(each for each in models if " + ".join(each) == model)]


RULES = {
    results.INDICES: _rule(results.INDICES, "Indices of selection bias"),
    results.SUMMARY: _rule(results.SUMMARY, "Selection bias: ranges and other indicators"),
    results.CURVES: _rule(results.CURVES, "Selection bias against phi"),
    results.COEFFICIENTS: replace(
        _rule(results.COEFFICIENTS, "Selection bias in regression coefficients"),
        floors=("fewest",),
        margins=Margins(terms=_terms),
    ),
}
