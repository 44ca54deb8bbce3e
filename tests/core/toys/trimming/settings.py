from fullsample.core.settings import MethodSettings


class ToyTrim(MethodSettings):
    """Cap the weights."""

    most: float
    """The largest weight to allow."""

    @staticmethod
    def implementation():
        from .method import METHOD

        return METHOD
