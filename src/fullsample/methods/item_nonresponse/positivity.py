"""Refuse to estimate for people of whom nobody answered, as when a question was not put to them.

Weighting and regression both need everybody to have had some chance of answering. A few people
with no answer among them may be bad luck, and get a warning. More than luck explains are refused.
"""

import numpy as np

from fullsample.core.domain import Domain
from fullsample.methods.item_nonresponse.data import ItemData
from fullsample.methods.item_nonresponse.support import no_answerer
from fullsample.stats.positivity import NEGLIGIBLE, beyond_luck, unanswered_tail


def refuse_groups_without_answers(item: ItemData) -> None:
    rate, few = float(item.answered.mean()), NEGLIGIBLE * len(item.y)
    for covariate in item.covariates.values():
        people, answered = covariate.counts, covariate.totals(item.answered)
        for code in np.flatnonzero((answered == 0) & (people > few) & beyond_luck(people, rate)):
            if code == covariate.missing_code:
                raise no_answerer(item.variable, f"no value of {covariate.name}")
            if covariate.discrete:
                level = Domain.of({covariate.name: covariate.factor.levels[code]})
                raise no_answerer(item.variable, level.name)
        for side, step in (("lowest", 1), ("highest", -1)) if covariate.ordered else ():
            if unanswered_tail(people[:-1][::step], answered[:-1][::step]) > few:
                raise no_answerer(item.variable, f"the {side} values of {covariate.name}")
