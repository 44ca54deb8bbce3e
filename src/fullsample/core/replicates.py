"""The wave file's description of replicate weights."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, model_validator

from fullsample.core.settings import Settings

MOST_REPLICATES = 2000
_METHODS = {name.lower(): name for name in ("bootstrap", "JK1", "JKn", "BRR", "Fay", "SDR")}
_METHODS |= {"acs": "SDR", "successive-difference": "SDR"}
_Listed = BeforeValidator(lambda v: v if isinstance(v, list | tuple) else (v,))


class Replicates(Settings):
    """Replicate weights, with the meanings and defaults of R's `svrepdesign`."""

    columns: Annotated[tuple[str, ...], _Listed, Field(min_length=1)]
    """The columns, as a list or a pattern such as `"repwt*"`. Each is a whole weight, and not a
    factor to multiply `weight` by."""
    method: Annotated[
        Literal["bootstrap", "JK1", "JKn", "BRR", "Fay", "SDR"],
        BeforeValidator(lambda v: _METHODS.get(str(v).lower(), v)),
    ]
    """How they were made. SDR is successive difference replication."""
    rho: float | None = Field(None, ge=0, lt=1)
    """For Fay: the factor of the half that a replicate weights down."""
    scale: float | None = Field(None, gt=0, allow_inf_nan=False)
    """What multiplies the sum of squares. With R replicates it is 1 / (R - 1) for bootstrap,
    (R - 1) / R for JK1 and 1 for JKn. BRR, Fay and SDR fix it."""
    rscales: Annotated[tuple[NonNegativeFloat, ...], _Listed] = ()
    """What multiplies each replicate's square: one number, or one for each column. JKn needs it:
    (n - 1) / n, where the replicate's stratum has n clusters."""
    mse: bool = False
    """Centre the replicates on the full sample's estimate, and not on their own mean."""

    def scales(self, count: int) -> list[float]:
        """`scale` times `rscales`, for each of so many replicates."""
        usual = {
            "bootstrap": 1 / (count - 1),
            "JK1": (count - 1) / count,
            "JKn": 1,
            "BRR": 1 / count,
            "Fay": 1 / (count * (1 - (self.rho or 0)) ** 2),
            "SDR": 4 / count,
        }
        own = self.rscales if len(self.rscales) > 1 else (self.rscales or (1.0,)) * count
        return [(self.scale or usual[self.method]) * each for each in own]

    @model_validator(mode="after")
    def _fit_the_method(self) -> Self:
        if (self.method == "Fay") != (self.rho is not None):
            raise ValueError('give rho with method = "Fay", and with no other.')
        if self.scale and self.method in ("BRR", "Fay", "SDR"):
            raise ValueError(f'{self.method} fixes scale. For another, use method = "bootstrap".')
        if self.rscales and self.method == "SDR":
            raise ValueError("SDR takes no rscales. Remove it.")
        if self.method == "JKn" and not self.rscales:
            raise ValueError(
                "JKn needs rscales: for each replicate (n - 1) / n, where its stratum has n "
                "clusters. The survey's documentation gives them."
            )
        if self.rscales and not 0 < sum(self.rscales) < float("inf"):
            raise ValueError("rscales must be finite, and not all zero.")
        return self
