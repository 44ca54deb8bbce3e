"""Help for a method in declaring the sums behind its rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from fullsample.core.domain import Domain
from fullsample.core.indicator import IndicatorSettings
from fullsample.core.sums import Sum, Weighting
from fullsample.core.view import Row, View
from fullsample.disclosure.basis import BASIS


def means_by_domain(view: View, rows: Sequence[Row]) -> list[list[Sum]]:
    """Each row is the mean of its `variable` in its `domain`, under the published weights."""
    return [[Sum(row["variable"], view.glossary.domain(row["domain"]))] for row in rows]


def plain_means(view: View, kind: type[IndicatorSettings], weighting: Weighting) -> dict[str, Sum]:
    """For each variable of a method's sections, its mean over everybody whom the section uses."""
    return {
        each.column: Sum(
            each.column, weighting=weighting, consenters_only=section.uses_linkage(view.wave)
        )
        for section in view.wave.all(kind)
        for each in section.indicators
    }


def regression_sums(view: View, mean: Sum, terms: Iterable[Sequence[str]]) -> list[Sum]:
    """The sums that a regression's coefficients give back: by its normal equations, one for each
    column of its model matrix. `mean` is that of the intercept."""
    people, found = view.tables[BASIS], [replace(mean, scale="own")]
    for term in terms:
        columns = [people[name] for name in dict.fromkeys(term) if name in people.columns]
        factors = [each for each in columns if each.dtype == pl.String or each.n_unique() <= 3]
        names = {each.name for each in factors}
        number = next((each.name for each in columns if each.name not in names), None)
        levels = pl.DataFrame(factors).drop_nulls().unique().cast(pl.String)
        groups = sorted(map(Domain.of, levels.iter_rows(named=True)), key=lambda d: d.name)
        for group in groups if factors else [Domain()]:
            found.append(replace(found[0], domain=mean.domain & group, times=number))
    return list(dict.fromkeys(found))
