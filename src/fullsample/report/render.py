"""The whole report: each method's sections, then those that every wave has."""

from collections.abc import Mapping
from typing import Any

from fullsample.report import common
from fullsample.report.page import page
from fullsample.report.view import View

CONFIDENTIAL = "Confidential: no disclosure control has been applied. Publish only from a release."


def render(view: View, provenance: Mapping[str, Any], status: str = CONFIDENTIAL) -> str:
    """`provenance` holds whichever fields of a manifest are known."""
    own = [section for method in view.wave.methods() for section in method.report(view)]
    sections = [
        *own,
        common.notes(view),
        common.checks(view),
        common.methods(view, own),
        common.provenance(provenance),
    ]
    return page(view.wave.name, common.standfirst(view), sections, status)
