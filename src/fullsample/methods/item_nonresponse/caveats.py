"""What a reader must know of the assumptions behind a section's estimates."""

from collections.abc import Sequence

import numpy as np

from fullsample.methods.item_nonresponse.building import Built
from fullsample.methods.item_nonresponse.covariates import MISSING, Covariate
from fullsample.methods.item_nonresponse.record import Record
from fullsample.methods.item_nonresponse.sample import Sample
from fullsample.methods.item_nonresponse.settings import ItemNonresponse
from fullsample.methods.item_nonresponse.terms import Term
from fullsample.stats.design import summing


def note_caveats(
    sample: Sample, section: ItemNonresponse, built: Sequence[Built], record: Record
) -> None:
    for name in section.grouping_columns:
        if gaps := int(sample.covariates[name].counts[-1]):
            record.note(f"People with no value of {name} are in none of its groups.", gaps)
    if sample.answered.all():
        record.note(
            "Everyone answered, so all four estimates are the plain mean. If a code stands for a "
            "refusal, list it in `missing` under [survey]."
        )
        return
    record.note(
        "The estimates assume that, given the covariates as recorded, skipping is unrelated to "
        "the answer. The data cannot test that."
    )
    for covariate in sample.covariates.values():
        empty = (covariate.counts > 0) & (covariate.totals(sample.answered) == 0)
        for code in np.flatnonzero(empty):
            if code == covariate.gap or not covariate.ordered:
                level = MISSING if code == covariate.gap else covariate.labels[code]
                record.warn(
                    f"Nobody with {covariate.name}={level} answered. Other people stand in for "
                    "them, which the data cannot justify.",
                    int(covariate.counts[code]),
                )
    if section.candidates:
        record.note("The standard errors take the selected terms as given.")
    for name in section.grouping_columns:
        if not any(_holds(each, sample.covariates[name]) for each in built):
            record.warn(f"Neither model has the groups of {name}, so each borrows from the others.")
    if floored := np.count_nonzero(built[0].model.prediction < section.propensity_floor):
        record.note("Some chances of answering were raised to `propensity_floor`.", int(floored))


def _holds(built: Built, grouping: Covariate) -> bool:
    """Whether the model fits each group a level of its own, under this name or another."""
    own = Term((grouping.name,), "levels" if grouping.ordered else "plain")
    if own in built.terms:
        return True
    x = built.model.x
    totals = (summing(grouping.code, grouping.gap + 1) @ x)[:-1]
    explained = np.vecdot(totals @ np.linalg.pinv(x.T @ x), totals)
    return np.allclose(explained, grouping.counts[:-1])
