from fullsample.core.indicator import IndicatorSettings
from fullsample.core.settings import Needs


class ToyMean(IndicatorSettings):
    """A weighted mean."""

    variable: str
    """The survey's column."""
    by: str
    """The column of groups."""

    @staticmethod
    def implementation():
        from .method import METHOD

        return METHOD

    def needs(self, wave):
        [indicator] = self.indicators
        return Needs(survey={indicator.column: indicator.read_as, self.by: "label"})
