"""The linkage step of a run."""

from fullsample.study import Study


def link(study: Study) -> Study:
    raise NotImplementedError
