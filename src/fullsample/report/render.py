"""The whole report: each method's sections, then those that every wave has."""

from collections.abc import Mapping, Sequence
from typing import Any

from fullsample.core.method import Method
from fullsample.core.view import Section, View
from fullsample.report import common
from fullsample.report.margins import margins_section
from fullsample.report.page import page
from fullsample.report.parts import bullets, columns_of, table

CONFIDENTIAL = "Confidential: no disclosure control has been applied. Publish only from a release."


def render(view: View, provenance: Mapping[str, Any], status: str = CONFIDENTIAL) -> str:
    """`provenance` holds whichever fields of a manifest are known."""
    own = [section for method in view.wave.methods() for section in method_sections(method, view)]
    sections = [
        *own,
        Section(
            "Whom it covers", [bullets(covers)] if (covers := provenance.get("covers")) else []
        ),
        margins_section(view),
        common.notes(view),
        common.checks(view),
        common.methods(view, own),
        common.provenance(provenance),
    ]
    return page(view.wave.name, common.standfirst(view), sections, status)


def method_sections(method: Method, view: View) -> Sequence[Section]:
    """The method's own sections, or else one for each of its tables that may be shown."""
    if method.report:
        return method.report(view)
    return [
        Section(spec.title, [table(spec.title, view.rows(spec.name), columns_of(spec))])
        for spec in method.tables
        if spec.rule
    ]
