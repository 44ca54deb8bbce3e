"""Records as a method. Its work is a step of the run, so it plans no estimates."""

from fullsample.method import Method
from fullsample.records.report import report
from fullsample.release.rules import Rule

_CODES = ("outcome", "file", "first_day", "last_day", "system", "code", "label", "source")

# record_outcomes has no rule: its rows differ from one another by a handful of people.
METHOD = Method(
    plan=lambda study: (),
    report=report,
    rules={"record_codes": Rule("The codes and days that define each outcome", labels=_CODES)},
)
