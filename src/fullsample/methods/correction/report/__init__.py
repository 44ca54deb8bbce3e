"""The correction's sections of the report, the answer first."""

from fullsample.core.view import Section, View
from fullsample.methods.correction.report import answer, further, missing, words
from fullsample.methods.correction.report.groups import groups
from fullsample.methods.correction.report.overview import overview
from fullsample.methods.correction.report.results import results


def report(view: View) -> list[Section]:
    """With many indicators, an overview comes first, and the method's workings last."""
    found = results(view)
    workings = [answer.scenarios(view, found), missing.who(view), missing.distributions(view)]
    compared = [further.inequality(view), further.contrasts(view), further.associations(view)]
    if words.many(view.wave):
        opening = [overview(view, found), Section("All indicators", answer.everyone(found))]
        return [*opening, groups(view, found), *compared, further.tipping(view), *workings]
    return [
        answer.answer(view, found),
        *workings,
        groups(view, found),
        further.tipping(view),
        *compared,
    ]
