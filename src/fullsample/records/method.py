"""Records as a method. Its work is a step of the run, so it plans no estimates."""

from fullsample.method import Method

METHOD = Method(plan=lambda study: ())
