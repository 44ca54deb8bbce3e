"""Linkage as a method: one step, and its tables."""

from fullsample.core.method import Method, Step
from fullsample.methods.linkage.report import report, summary
from fullsample.methods.linkage.step import link
from fullsample.methods.linkage.tables import TABLES

METHOD = Method(step=Step("link", link), tables=TABLES, report=report, summary=summary)
