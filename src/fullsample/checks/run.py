"""Run the checks on a study."""

from fullsample.study import Study
from fullsample.tables import Tables


def check(study: Study) -> Tables:
    """Return the `checks` table, or raise CheckError with every failure."""
    raise NotImplementedError
