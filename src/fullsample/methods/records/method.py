"""Records as a method. Its work is a step of the run, so it plans no estimates."""

from fullsample.core.method import Method, Step
from fullsample.core.rules import Rule
from fullsample.methods.records.report import report
from fullsample.methods.records.step import derive

_CODES = ("outcome", "file", "first_day", "last_day", "system", "code", "label", "source")

# record_outcomes has no rule: its rows differ from one another by a handful of people.
METHOD = Method(
    step=Step("derive", derive),
    report=report,
    rules={"record_codes": Rule("The codes and days that define each outcome", labels=_CODES)},
)
