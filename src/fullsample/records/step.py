"""The step that derives outcomes and cells from records."""

from fullsample.study import Study


def derive(study: Study) -> Study:
    raise NotImplementedError
