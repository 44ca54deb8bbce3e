"""The participants and what they are compared with, with each cell column as a factor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from fullsample.core.domain import Domain
from fullsample.core.labels import in_order
from fullsample.core.study import Study, weights
from fullsample.readers.survey import SurveyData
from fullsample.stats.factors import Factor
from fullsample.stats.replicates import AnyDesign
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class Comparator:
    """What the participants are compared with: the population, or a register's non-participants."""

    name: str
    factors: list[Factor]
    """The cell columns, with the same levels as the participants' have."""
    people: Floats
    sampled: float = np.inf
    """Where it is itself a sample, its size."""


@dataclass(frozen=True, repr=False)
class Sources:
    factors: list[Factor]
    """The cell columns of the linked participants."""
    demographics: int
    """That many columns come first; the others are outcomes."""
    weight: Floats
    """Scaled to add up to Kish's effective sample size."""
    clusters: AnyDesign | None
    references: list[Comparator]
    rows: pl.DataFrame
    volunteers: bool = False

    @classmethod
    def of(cls, study: Study) -> Sources | None:
        """None where no participant has a cell."""
        wave = study.wave
        assert wave.cells is not None
        columns = wave.cells.columns
        if wave.survey is None or not study.cells["participants"].sum():
            return None
        survey = SurveyData.of(study, order_by=(), weight=wave.survey.weight)
        needed = [*columns, *(c for table in study.margins if table.whole for c in table.columns)]
        survey = survey.subset(survey.complete(needed) & (survey.weight > 0))
        if not len(survey):
            return None
        cells = [study.cells[f"c{place}"] for place in range(len(columns))]
        absent = _non_participants(study, columns)
        factors = [
            survey.factor(column, in_order([*labels.unique(), *absent[column].unique()]))
            for column, labels in zip(columns, cells, strict=True)
        ]

        def coded(labels: Iterable[pl.Series]) -> list[Factor]:
            return [
                Factor.of(each, ours.levels) for each, ours in zip(labels, factors, strict=True)
            ]

        references = []
        if wave.population and not study.population.is_empty():
            people = np.maximum(study.cells["people"].to_numpy(), 0)
            sampled = len(study.population) if wave.population.weight else np.inf
            references.append(Comparator("population", coded(cells), people, sampled))
        if wave.non_participants and not absent.is_empty():
            count = weights(absent, wave.non_participants.count_column)
            people = count * np.nan_to_num(weights(absent, wave.non_participants.weight)).clip(0)
            theirs = coded(absent[column] for column in columns)
            references.append(Comparator("non-participants", theirs, people, count.sum()))

        weight = survey.weight * survey.weight.sum() / (survey.weight @ survey.weight)
        demographics = len(wave.cells.demographics)
        clusters, volunteers = _clusters(survey), wave.survey.volunteers
        return cls(factors, demographics, weight, clusters, references, survey.rows, volunteers)

    @property
    def outcomes(self) -> range:
        """The places of the outcomes among the factors."""
        return range(self.demographics, len(self.factors))

    def shape(self, columns: Sequence[int]) -> tuple[int, ...]:
        """That of the table which crosses these columns."""
        return tuple(len(self.factors[column].levels) for column in columns)

    def crossed(self, columns: Sequence[int], reference: Comparator | None = None) -> Ints:
        """Each participant's place in that table, flattened; or that of each reference row."""
        codes = [(reference or self).factors[column].codes for column in columns]
        return np.asarray(np.ravel_multi_index(codes, self.shape(columns)))

    def domain(self, codes: dict[int, int]) -> Domain:
        """The people who have these codes, by column."""
        pairs = ((self.factors[column], code) for column, code in codes.items())
        return Domain(tuple((factor.name, factor.levels[code]) for factor, code in pairs))

    @cached_property
    def size(self) -> float:
        return float(self.weight.sum())

    def margin(self, column: int, reference: Comparator | None = None) -> Floats:
        """By label, the number of participants, or of the reference's people."""
        if reference:
            return reference.factors[column].totals(reference.people)
        return self.factors[column].totals()

    def design_effect(self, value: Floats, reference: Comparator) -> float:
        """How many times more the mean of `value` varies than among `size` people drawn at random.

        It is never under 1, allows for having few clusters to judge by, and adds the reference's
        own sampling error.
        """
        centred = value - np.average(value, weights=self.weight)
        plain, z = float(self.weight @ centred**2), self.weight * centred
        effect = 1.0
        if plain > 0:
            effect = max(float(z @ z) / plain, 1.0)
            if self.clusters:
                doubt = special.stdtrit(max(self.clusters.df(), 1), 0.999) / special.ndtri(0.999)
                effect = max(float(self.clusters.variance(z)) / plain, effect) * doubt**2
        return effect * (1 + self.size / reference.sampled)


def _non_participants(study: Study, columns: tuple[str, ...]) -> pl.DataFrame:
    """The register's rows that have a cell and count somebody."""
    settings, rows = study.wave.non_participants, study.non_participants
    if settings is None:
        return pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
    complete = np.all([rows[column].is_not_null().to_numpy() for column in columns], axis=0)
    return rows.filter(complete & (weights(rows, settings.count_column) > 0))


def _clusters(survey: SurveyData) -> AnyDesign | None:
    """The design of these rows alone. A lonely or unnamed cluster is for a method to refuse."""
    settings = survey.settings
    if settings.replicates:
        return survey.design
    if not settings.psu:
        return None
    named = {each for each in (settings.strata, settings.psu) if each}
    rows = survey.rows.with_columns(survey.rows[each].fill_null("") for each in named)
    lenient = settings.model_copy(update={"lonely_psu": "adjust", "fpc": None})
    return replace(survey, settings=lenient, rows=rows, whole=None).design
