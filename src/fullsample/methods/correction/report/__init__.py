"""The correction's sections of the report, the answer first."""

from fullsample.core.view import Section, View
from fullsample.methods.correction.report import answer, further, missing
from fullsample.methods.correction.report.results import results


def report(view: View) -> list[Section]:
    found = results(view)
    return [
        answer.answer(view, found),
        answer.scenarios(view, found),
        missing.who(view),
        missing.distributions(view),
        answer.groups(found),
        further.tipping(view),
        further.contrasts(view),
        further.associations(view),
    ]
