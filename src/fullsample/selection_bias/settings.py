"""This method's section of the wave file."""

from fullsample.settings.base import MethodSettings


class SelectionBias(MethodSettings):
    pass
