"""The whole report: each method's sections, then those that every wave has."""

from collections.abc import Mapping

from fullsample.report.page import page
from fullsample.report.parts import Section, View, facts


def render(view: View, provenance: Mapping[str, str]) -> str:
    """`provenance` is what the last section lists: names for a reader, and their values."""
    sections = [section for method in view.wave.methods() for section in method.report(view)]
    return page(view.wave.name, "", [*sections, Section("Provenance", [facts(provenance.items())])])
