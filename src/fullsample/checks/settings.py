"""The [checks] section of the wave file."""

from fullsample.settings.base import Settings


class Checks(Settings):
    pass
