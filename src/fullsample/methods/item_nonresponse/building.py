"""Build one of a section's two models, from its given terms or from its candidates."""

from dataclasses import dataclass

from fullsample.methods.item_nonresponse import terms as t
from fullsample.methods.item_nonresponse.candidates import offered
from fullsample.methods.item_nonresponse.given import fit_given
from fullsample.methods.item_nonresponse.models import Model, Target, empty_model
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.sample import Sample
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.stepwise import Selection
from fullsample.methods.item_nonresponse.support import settle

MODELS = ("response", "outcome")
_FALLBACKS = {
    "unsupported": "leaves out, or merges into the reference, what the data cannot support",
    "too large": "has too few answers or skips to make room for",
    "barred": "could not be fitted with, and so leaves out",
    "entered untested": "has too few clusters to test, and so keeps",
}
_MOST_NAMED = 20


@dataclass(frozen=True, repr=False)
class Built:
    model: Model
    terms: list[t.Term]
    record: Record


def build(sample: Sample, section: ItemNonresponse, name: str) -> Built:
    target, record = Target.of(sample, name), Record(sample.variable)
    given = section.response_model if name == "response" else section.outcome_model
    covariates = {column: sample.covariates[column] for column in section.selectable}
    if given is None:
        target = settle(target, covariates.values(), record)
    if not target.used.any():
        return Built(empty_model(target), [], record)
    if given is None:
        return _select(target, section, covariates, record)
    terms = t.unique(map(t.Term, given))
    return Built(fit_given(target, terms, sample.covariates, record), terms, record)


def _select(
    target: Target, section: ItemNonresponse, covariates: t.Covariates, record: Record
) -> Built:
    groups = [
        t.Term((name,), "levels" if covariates[name].ordered else "plain")
        for name in section.grouping_columns
    ]
    forced = t.unique([*groups, *map(t.Term, section.forced)])
    taken = {term.key for term in forced}
    free = [term for term in offered(target, section, covariates, record) if term.key not in taken]

    selection = Selection(target, covariates, record)
    kept = selection.candidates(forced)
    # Forced first, they could use up the degrees of freedom that the candidates' tests need.
    first = sum(len(each.columns) for each in kept) <= target.df / 2
    selection.force(kept if first else [])
    selection.select(selection.candidates(free), section.threshold)
    selection.force([] if first else kept)

    for action, words in _FALLBACKS.items():
        if names := [step.term for step in record.steps if step.action == action]:
            more = " and more (see item_steps)" if len(names) > _MOST_NAMED else ""
            record.note(f"The {target.name} model {words}: {', '.join(names[:_MOST_NAMED])}{more}.")
    return Built(selection.finish(), [each.term for each in selection.chosen], record)
