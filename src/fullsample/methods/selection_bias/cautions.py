"""When an index should not be trusted, in words."""

import numpy as np

from fullsample.methods.selection_bias.coefficients import Coefficients
from fullsample.methods.selection_bias.proportions import LARGEST_BISERIAL, Proportion
from fullsample.methods.selection_bias.proxy import Model
from fullsample.methods.selection_bias.results import Posterior, phis

ADEQUATE, WEAK, VERY_WEAK, NONE = "adequate", "weak", "very weak", "none"
CALIBRATED = (
    "the sample matches the population on every auxiliary, as it does after calibration, raking or "
    "quotas. That forces the index to zero whatever the true bias. Give the weight from before "
    "calibration as design_weight, or add auxiliaries that were not used in it."
)


def _enough(model: Model) -> float:
    return 0.5 if isinstance(model, Coefficients) else 0.4


def strength(model: Model) -> str:
    if model.correlation >= _enough(model):
        return ADEQUATE
    return WEAK if model.correlation >= 0.3 else VERY_WEAK if model.correlation > 0 else NONE


def on_posterior(posterior: Posterior) -> None:
    model, context = posterior.model, posterior.context
    if strength(model) == WEAK:
        context.note(
            f"The proxy is weak: its correlation with the variable is under {_enough(model)}. The "
            "range of the index is wide, and often misses the true bias."
        )
    elif strength(model) == VERY_WEAK:
        context.note(
            "The proxy is very weak: its correlation with the variable is under 0.3. The index is "
            "unreliable. Add auxiliaries that predict the variable."
        )
    if isinstance(model, Proportion) and model.correlation > LARGEST_BISERIAL - 1e-6:
        context.note(
            f"The biserial correlation reached its limit of {LARGEST_BISERIAL}: the auxiliaries "
            "all but separate the answers. Check that the variable was not made from them."
        )
    _on_draws(posterior)
    if not isinstance(model, Coefficients):
        selected = model.groups.selected
        noise = np.sqrt((1 - model.groups.share) / selected.size)
        if abs(model.groups.proxy_gap(model.regression.fitted.slopes)) < noise:
            context.note(
                "The sample is within chance of the population on the proxy, so the index is near "
                "zero. That does not show there is no bias: the auxiliaries may not reveal it."
            )


def _on_draws(posterior: Posterior) -> None:
    context, asked = posterior.context, phis(posterior.context.section)
    where = ["under the prior" if phi is None else f"at phi = {phi:g}" for phi in asked]
    if broken := [w for w, phi in zip(where, asked, strict=True) if posterior.degenerate(phi)]:
        context.note(
            f"The model breaks down {', '.join(broken)}: it leaves the non-participants no "
            "variance, or a share of 0 or 1. Those rows are marked degenerate. Read them as "
            "limits, not estimates."
        )
    if (rejected := max(posterior.draws(phi).rejected for phi in asked)) >= 0.05:
        context.note(
            f"Up to {rejected:.0%} of posterior draws were impossible under the model, and were "
            "drawn again. The intervals lean towards what the model allows.",
            warning=rejected >= 0.5,
        )
