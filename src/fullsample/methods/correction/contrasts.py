"""The `contrasts` table: differences and ratios between groups."""

from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.core.labels import domain_name
from fullsample.methods.correction import derived
from fullsample.methods.correction.estimates import COUNTS, Questions, support_of
from fullsample.methods.correction.estimator import Estimator
from fullsample.methods.correction.measures import Grouping, Measure, only
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats.intervals import interval
from fullsample.stats.pooling import Pooled
from fullsample.stats.types import Flags


def contrasts_table(estimator: Estimator, questions: Questions, scenario: str) -> pl.DataFrame:
    variable, sample = questions.variable, estimator.people.sample
    grid, settings, rows = sample.grid, variable.settings, []
    for pair in settings.compare:
        cells = grid.select(pair.where), grid.select(pair.reference)
        standards = {"": derived.unstandardised(grid)}
        if settings.standardise and settings.standardise not in {*pair.where, *pair.reference}:
            standards["standardised_"] = derived.standard(grid, settings)
        for asked in questions.measures:
            measure = replace(asked, by_outcome=grid.needs_link([*pair.where, *pair.reference]))
            support = _weaker_support(sample, variable, measure, cells)
            for prefix, standard in standards.items():
                for contrast, found in derived.contrasts(
                    estimator, measure, *cells, standard
                ).items():
                    labels = {
                        "variable": variable.name,
                        "statistic": prefix + measure.statistic,
                        "scenario": scenario,
                        "contrast": contrast,
                        "domain": domain_name(grid.spell(pair.where)),
                        "reference": domain_name(grid.spell(pair.reference)),
                    }
                    rows.append(labels | _figures(found.pooled(), contrast == "ratio") | support)
    return pl.DataFrame(rows).fill_nan(None).cast(dict.fromkeys(COUNTS, pl.Int64))


def _figures(pooled: Pooled, logged: bool) -> dict[str, float]:
    figures = np.array([pooled.estimate, *interval(pooled.estimate, pooled.se, pooled.df)])[:, 0]
    estimate, lower, upper = np.exp(figures) if logged else figures
    scale = estimate if logged else 1
    return {
        "estimate": estimate,
        "se": pooled.se[0] * scale,
        "lower": lower,
        "upper": upper,
        "df": pooled.df[0],
        "mc_error": pooled.mc_error[0] * scale,
    }


def _weaker_support(
    sample: Sample, variable: Variable, measure: Measure, cells: tuple[Flags, Flags]
) -> dict[str, float]:
    """The smaller group; for a share, the rarest of the trait and its absence in either."""
    sides = [Grouping(only(side), only(side).labels, (), measure.by_outcome) for side in cells]
    supports = [support_of(sample, variable, measure, side) for side in sides]
    people, events, dominance = np.array(supports)[:, :, 0].T
    rarest = np.minimum(events, people - events) if measure.share else events
    return {"participants": people.min(), "events": rarest.min(), "dominance": dominance.max()}
