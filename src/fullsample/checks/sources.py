"""The participants and what they are compared with, as arrays of label codes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import special

from fullsample.core.labels import in_order
from fullsample.core.study import Study, codes, weights
from fullsample.stats.design import Design
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class Reference:
    """The population, or a register's non-participants."""

    name: str
    codes: Ints
    """A row for each cell column."""
    people: Floats
    sampled: float = np.inf
    """Where it is itself a sample, its size."""


@dataclass(frozen=True, repr=False)
class Sources:
    columns: tuple[str, ...]
    demographics: int
    """That many columns come first; the others are outcomes."""
    labels: list[list[str]]
    codes: Ints
    """The linked participants: a row for each cell column."""
    weight: Floats
    """Scaled to add up to Kish's effective sample size."""
    clusters: Design | None
    references: list[Reference]

    @classmethod
    def of(cls, study: Study) -> Sources | None:
        """None where no participant has a cell."""
        wave, survey = study.wave, study.wave.survey
        assert wave.cells is not None
        columns = wave.cells.columns
        if survey is None or not study.cells["participants"].sum():
            return None
        rows = _complete(study.survey, columns, survey.weight)
        if rows.is_empty():
            return None
        absent = pl.DataFrame(schema=dict.fromkeys(columns, pl.String))
        if wave.non_participants:
            absent = _complete(study.non_participants, columns, wave.non_participants.count_column)
        keys = [f"c{i}" for i in range(len(columns))]
        labels = [
            in_order([*study.cells[key].unique(), *absent[column].unique()])
            for key, column in zip(keys, columns, strict=True)
        ]

        def coded(frame: pl.DataFrame, names: list[str] | tuple[str, ...]) -> Ints:
            pairs = zip(names, labels, strict=True)
            return np.array([frame[n].cast(pl.Enum(each)).to_physical() for n, each in pairs], int)

        references = []
        if wave.population and not study.population.is_empty():
            people = np.maximum(study.cells["people"].to_numpy(), 0)
            sampled = len(study.population) if wave.population.weight else np.inf
            references.append(Reference("population", coded(study.cells, keys), people, sampled))
        if wave.non_participants and not absent.is_empty():
            count = weights(absent, wave.non_participants.count_column)
            people = count * np.nan_to_num(weights(absent, wave.non_participants.weight)).clip(0)
            at = coded(absent, columns)
            references.append(Reference("non-participants", at, people, count.sum()))

        weight, clusters = weights(rows, survey.weight), None
        if survey.psu:
            stratum = codes(rows[survey.strata].fill_null("")) if survey.strata else None
            clusters = Design.of(
                len(rows), stratum, codes(rows[survey.psu].fill_null("")), "adjust"
            )
        weight = weight * weight.sum() / (weight @ weight)
        demographics = len(wave.cells.demographics)
        return cls(
            columns, demographics, labels, coded(rows, columns), weight, clusters, references
        )

    @cached_property
    def size(self) -> float:
        return float(self.weight.sum())

    def margin(self, column: int, reference: Reference | None = None) -> Floats:
        """By label, the number of participants, or of the reference's people."""
        at, people = (reference.codes, reference.people) if reference else (self.codes, None)
        return np.bincount(at[column], people, len(self.labels[column])).astype(float)

    def design_effect(self, value: Floats, reference: Reference) -> float:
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


def _complete(frame: pl.DataFrame, columns: tuple[str, ...], count: str | None) -> pl.DataFrame:
    keep = np.all([frame[column].is_not_null().to_numpy() for column in columns], axis=0)
    return frame.filter(keep & (weights(frame, count) > 0))
