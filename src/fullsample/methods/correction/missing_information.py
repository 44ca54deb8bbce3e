"""What Rubin's rules would give for the completed data, to first order and without drawing any.

With C, a and e as in `closed_form`, g = C (m - the domain's mean), g' the same under the scenario,
and s^2 the variance of an imputed answer:

    noise     sum over the imputed of w^2 C^2 s^2
    within    D sum w^2 (C^2 e^2 + g^2) + sum over the absent of w^2 g'^2 + noise
    between   D sum w^2 ((a - C)^2 e^2 + g'^2) + noise + the deltas' variance

The g' of `between` is for the cells' inferred counts, so a register of non-participants has none.
"""

import numpy as np

from fullsample.methods.correction.closed_form import ShiftedForm
from fullsample.methods.correction.linearisation import Linearisation
from fullsample.stats.types import Floats


def rubin_components(
    linearisation: Linearisation, shifted: ShiftedForm | None, of_deltas: Floats
) -> tuple[Floats, Floats]:
    """By figure, the variance within imputations and that between them."""
    form, found = linearisation.form, []
    expected, residuals = form.expected, form.residuals
    profiles, cell = expected.sample.non_participants, expected.fit.predictors.cell
    effect = shifted.totals.effect if shifted else np.zeros(len(cell))
    absent = np.maximum(expected.absent, 0) * profiles.typical_weight
    skipped = np.maximum(expected.skipped, 0) * residuals.weights_squared.sum() / residuals.mass
    noise = skipped * residuals.answers
    noise += absent * (form.answer_variance(shifted.totals) if shifted else residuals.answers)
    for part in linearisation.parts():
        own = part.coefficient[cell]
        gap = own * expected.mean[:, None] - part.centre[cell]
        moved = (gap + own * effect[:, None]) ** 2
        imputing = noise @ own**2
        within = residuals.totals.unclustered(own) + residuals.weights_squared @ gap**2
        between = residuals.totals.unclustered(part.a - own)
        between += profiles.inferred * residuals.weights_squared @ moved
        times = linearisation.design_effect[part.figures]
        found.append([times * within + absent @ moved + imputing, times * between + imputing])
    within, between = np.hstack(found)
    return within, np.maximum(between + of_deltas, 0)
