"""The rows, totals and rates of a wave's inputs, each with the standard error of a fresh draw."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fullsample.checks.delivery import traced
from fullsample.checks.evidence import FEW
from fullsample.core.standard_tables import DELIVERIES
from fullsample.core.study import REPLICATE_ROW, Study, weights
from fullsample.stats.factors import Factor
from fullsample.stats.types import Floats


class InputMeasure(NamedTuple):
    input: str
    measure: Literal[
        "rows", "participants", "total", "share", "answered", "mean", "linked", "consented"
    ]
    column: str
    label: str
    value: float
    se: float


def measures(study: Study) -> pl.DataFrame:
    """The `deliveries` table."""
    wave = study.wave
    clumping = {key: each.clumping for key, each in study.event_dates.items()}
    found = [
        counted(key, "rows", each.found, clumping.get(key, 1))
        for key, each in study.deliveries.items()
    ]
    labelled = wave.linked_columns().union(wave.cells.columns if wave.cells else ())
    if (survey := wave.survey) and (size := len(study.survey)):
        weight = weights(study.survey, survey.weight)
        found.append(counted("survey", "participants", size))
        if survey.weight:
            found.append(_total("survey", weight, weight))
        design = {survey.id, survey.weight, survey.design_weight, survey.strata, survey.psu}
        design |= {survey.fpc, REPLICATE_ROW}
        answers = [
            each for each in study.survey if each.name in labelled or each.name not in design
        ]
        found += _columns("survey", answers, labelled, weight, weight)
        if survey.consent:
            asked = size / study.consent_rate
            found.append(_rate("survey", "consented", "", "", study.consent_rate, asked))
    if counts := traced(study):
        found.append(_rate("survey", "linked", "", "", counts[0] / counts[1], counts[1]))
    if people := wave.population:
        rows, count = study.population, study.population_count
        found += of_people("population", rows, labelled, count, people.weight)
    for number, table in enumerate(study.margin_counts, 1):
        rows = pl.DataFrame([*table.labels, table.people.alias("(people)")])
        found += of_people(f"margin.{number}", rows, table.labels.columns, "(people)", None)
    if absent := wave.non_participants:
        rows, count = study.non_participants, absent.count_column
        found += of_people("non_participants", rows, labelled, count, absent.weight)
    return as_table(found)


def as_table(found: Iterable[InputMeasure]) -> pl.DataFrame:
    """Rounded, so that the order in which rows were added up leaves no trace."""
    rows = ((*m[:4], float(f"{m.value:.9g}"), float(f"{m.se:.4g}")) for m in sorted(found))
    return DELIVERIES.from_tuples(rows)[DELIVERIES.name]


def counted(
    key: str, measure: Literal["rows", "participants"], number: int, clumping: float = 1
) -> InputMeasure:
    """A count, whose variance is `clumping` times a Poisson count's."""
    return InputMeasure(key, measure, "", "", number, math.sqrt(number * clumping))


def of_people(
    key: str, rows: pl.DataFrame, labelled: Collection[str], count: str | None, weight: str | None
) -> list[InputMeasure]:
    """The total of a list or table of people, and the measures of its columns."""
    if rows.is_empty():
        return []
    each = np.nan_to_num(weights(rows, weight if weight in rows.columns else None)).clip(0)
    mass = np.nan_to_num(weights(rows, count)).clip(0) * each
    columns = [column for column in rows if column.name not in (count, weight)]
    return [_total(key, mass, each), *_columns(key, columns, labelled, mass, each)]


def _total(key: str, mass: Floats, weight: Floats) -> InputMeasure:
    """A row stands for `mass`, which is made of people who each count for `weight`."""
    return InputMeasure(key, "total", "", "", float(mass.sum()), math.sqrt(mass @ weight))


def _columns(
    key: str, columns: Iterable[pl.Series], labelled: Collection[str], mass: Floats, weight: Floats
) -> Iterator[InputMeasure]:
    """The share who have a value, and its mean or, if `labelled`, the share of each label."""
    if not (whole := mass.sum()):
        return
    for column in columns:
        known = column.is_not_null().to_numpy()
        name, part = column.name, mass[known]
        yield _rate(key, "answered", name, "", part.sum() / whole, whole**2 / (mass @ weight))
        if not (total := part.sum()):
            continue
        size = total**2 / (part @ weight[known])
        if name in labelled and column.dtype == pl.String:
            factor = Factor.of(column.drop_nulls())
            for label, people in zip(factor.levels, factor.totals(part), strict=True):
                yield _rate(key, "share", name, label, people / total, size)
        elif column.dtype.is_numeric() and size >= FEW:
            values = column.drop_nulls().to_numpy()
            mean = round(math.fsum(part * values) / total, 12)
            se = math.sqrt((part * weight[known]) @ (values - mean) ** 2) / total
            yield InputMeasure(key, "mean", name, "", mean, round(se, 12))


def _rate(
    key: str,
    measure: Literal["share", "answered", "linked", "consented"],
    column: str,
    label: str,
    share: float,
    size: float,
) -> InputMeasure:
    """Agresti and Coull's standard error, which is not zero where nobody or everybody counts."""
    eased = (share * size + 2) / (size + 4)
    return InputMeasure(key, measure, column, label, share, math.sqrt(eased * (1 - eased) / size))
