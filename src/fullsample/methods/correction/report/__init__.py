"""The correction's sections of the report, the answer first."""

from fullsample.core.view import Section, View
from fullsample.methods.correction.report import answer, further, missing, words
from fullsample.methods.correction.report.groups import groups
from fullsample.methods.correction.report.overview import overview
from fullsample.methods.correction.report.ranges import nothing_corrected
from fullsample.methods.correction.report.results import results
from fullsample.methods.correction.report.weights import weights


def report(view: View) -> list[Section]:
    """With many indicators, an overview comes first, and the method's workings last."""
    found = results(view)
    corrected, rest = ([e for e in found if e.uncorrected == flag] for flag in (False, True))
    ranges = nothing_corrected(view, rest, alone=not corrected)
    workings = [missing.who(view), weights(view)]
    if corrected:
        workings = [answer.scenarios(view, corrected), *workings, missing.distributions(view)]
    compared = [further.inequality(view), further.contrasts(view), further.associations(view)]
    if words.many(view.wave):
        opening = []
        if corrected:
            everyone = Section(
                "All indicators" if not rest else "Corrected indicators", answer.everyone(corrected)
            )
            opening = [overview(view, corrected), everyone]
        return [*opening, ranges, groups(view, found), *compared, further.tipping(view), *workings]
    opening = [answer.answer(view, corrected), ranges] if corrected else [ranges]
    return [*opening, *workings, groups(view, found), further.tipping(view), *compared]
