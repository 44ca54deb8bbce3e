"""Linkage as a method. Its work is a step of the run, so it plans no estimates."""

from fullsample.core.method import Method, Step
from fullsample.core.view import View
from fullsample.methods.linkage.disclosure import RULES
from fullsample.methods.linkage.report import report
from fullsample.methods.linkage.step import link


def _summary(view: View) -> str:
    tables = view.tables
    quality = tables["link_quality"].row(0, named=True)
    return (
        f"Linked {quality['linked']:,} of {quality['respondents']:,} respondents; about "
        f"{quality['expected_false']:,.0f} of the links are expected to be false."
    )


METHOD = Method(
    step=Step("link", link),
    report=report,
    rules=RULES,
    restricted=frozenset({"links", "link_candidates", "link_review"}),
    summary=_summary,
)
