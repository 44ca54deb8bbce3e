"""Linkage as a method. Its work is a step of the run, so it plans no estimates."""

from fullsample.linkage.disclosure import RULES
from fullsample.linkage.report import report
from fullsample.method import Method
from fullsample.tables import Tables


def _summary(tables: Tables) -> str:
    quality = tables["link_quality"].row(0, named=True)
    return (
        f"Linked {quality['linked']:,} of {quality['respondents']:,} respondents; about "
        f"{quality['expected_false']:,.0f} of the links are expected to be false."
    )


METHOD = Method(
    plan=lambda study: (),
    report=report,
    rules=RULES,
    restricted=frozenset({"links", "link_candidates", "link_review"}),
    summary=_summary,
)
