"""The 95% limits of a mean or share. Every scenario has the same rule, the two baselines too."""

import numpy as np

from fullsample.methods.correction.estimands import Estimand
from fullsample.methods.correction.estimate import Estimator
from fullsample.stats.intervals import beta_limits, interval, log_limits
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Floats


def limits_of(
    estimator: Estimator, estimand: Estimand, figure: Pooled, people: Floats
) -> tuple[Floats, Floats]:
    """Beta limits for a share, log limits for an amount, and otherwise Student's, as the paper's
    method has for amounts too. `people` is the effective number who answered, by domain."""
    settings = estimator.sample.variables[estimand.variable].settings
    as_published = settings.method == "paper" and estimator.non_participants
    if estimand.share:
        lower, upper = beta_limits(figure.estimate, figure.se, figure.df, people)
    elif settings.kind == "amount" and not as_published:
        lower, upper = log_limits(figure.estimate, figure.se, figure.df)
    else:
        lower, upper = interval(figure.estimate, figure.se, figure.df)
    least, most = estimator.possible(estimand)
    return np.clip(lower, least, most), np.clip(upper, least, most)
