"""Standardise a series' waves alike, where each was standardised to its own population.

They all take the population of the first, which later waves do not change. A wave's figures are
computed again under both standards from the participants that its version keeps, and the stored
figure is moved by the difference. So no input file is needed, and what a version does not keep,
such as its replicates, still counts in the standard error.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import polars as pl

from fullsample import pipeline
from fullsample.core.errors import FullsampleError
from fullsample.core.glossary import GLOSSARY
from fullsample.core.labels import fold
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.disclosure.basis import BASIS, CONSENTED
from fullsample.methods.correction.settings import Correct
from fullsample.readers.cells import count_cells
from fullsample.report.formats import known
from fullsample.trends.lines import FIGURES, FOLLOWED, KEYS, figure_rows, keys_of
from fullsample.trends.series import Point, Shares
from fullsample.wave import Wave

Key = tuple[str | None, ...]
_NOT_NEEDED = ("quantiles", "association", "tipping", "export")


@dataclass(frozen=True, repr=False)
class Move:
    """What the common standard does to one figure."""

    by: float
    stretch: float
    """The ratio of the standard errors."""


def standardised_alike(points: Sequence[Point]) -> tuple[list[Point], list[dict[Key, Move]]]:
    """The points with the standards that they now have, and by figure what that does to each.

    A wave that cannot be computed again keeps its own standard, and so makes a break.
    """
    firsts: dict[object, Shares] = {}
    found, moves = [], []
    for point in points:
        common, moved = {}, dict[Key, Move]()
        for section in point.wave.correct:
            if own := point.own_standard(section):
                alike = section.variable, section.standardise, frozenset(map(fold, own))
                first = firsts.setdefault(alike, {fold(band): own[band] for band in own})
                if any(first[fold(band)] != own[band] for band in own):
                    common[section.variable] = {band: first[fold(band)] for band in own}
        with suppress(FullsampleError):
            if common:
                moved, point = _moves(point, common), replace(point, standards=common)
        found.append(point)
        moves.append(moved)
    return found, moves


def moved(tables: Mapping[str, pl.DataFrame], moves: Mapping[Key, Move]) -> Tables:
    """A wave's `FOLLOWED` tables under the common standard."""
    found = {name: tables[name] for name in FOLLOWED if name in tables}
    for name, table in found.items() if moves else ():
        own = [moves.get(tuple(keys_of(name, r).values()), Move(0, 1)) for r in table.to_dicts()]
        by, stretch = (
            pl.Series([getattr(m, k) for m in own], dtype=pl.Float64) for k in ("by", "stretch")
        )
        estimate, se, *limits = (table[key] for key in FIGURES)
        ends = (estimate + by + (end - estimate) * stretch for end in limits)
        new = zip(FIGURES, (estimate + by, se * stretch, *ends), strict=True)
        changed = (by != 0) | (stretch != 1)
        found[name] = table.with_columns(v.zip_with(changed, table[k]).alias(k) for k, v in new)
    return found


def _moves(point: Point, common: Mapping[str, Shares]) -> dict[Key, Move]:
    own, alike = (
        {tuple(row[key] for key in KEYS): row for row in figure_rows(_computed(point, common, new))}
        for new in (False, True)
    )
    found = {}
    for key, old in own.items():
        statistic, new = (
            point.glossary.find_statistic(old["variable"], old["statistic"]),
            alike[key],
        )
        moves = old["variable"] in common and statistic and statistic.standardised
        if moves and known(old["estimate"]) and known(new["estimate"]):
            stretch = new["se"] / old["se"] if new["se"] and old["se"] else 1
            found[key] = Move(new["estimate"] - old["estimate"], stretch)
    return found


def _computed(point: Point, common: Mapping[str, Shares], alike: bool) -> Tables:
    """The tables of these variables, and of those that they are imputed with or filtered on."""
    version, wave = point.version, point.view.wave
    assert wave.survey is not None
    needed = {*common, *(c for variable in common for c, _ in wave.routed(variable).among)}
    groups = {each.group for each in wave.all(Correct) if each.variable in needed} - {None}
    sections = []
    for each in (s for s in wave.all(Correct) if s.variable in needed or s.group in groups):
        keys: dict[str, object] = dict.fromkeys(_NOT_NEEDED, ())
        keys |= {"covariates": ()} if wave.non_participants else {}
        keys |= {"standard": common[each.variable]} if alike and each.variable in common else {}
        sections.append(each.model_copy(update=keys))
    rate = wave.survey.response_rate or 0.5
    design = {"replicates": None, "fpc": None, "lonely_psu": "adjust", "response_rate": rate}
    bare = Wave.model_construct(
        **{key: getattr(wave, key) for key in ("name", "seed", "population", "cells")},
        survey=wave.survey.model_copy(update={"id": None, **design}),
        correct=tuple(sections),
    )
    people, others = version.table(BASIS), pl.DataFrame()
    if CONSENTED in people.columns:
        people, others = (people.filter(people[CONSENTED] == mark) for mark in "10")
    measured = point.view.rows("deliveries", input="survey", measure="consented")
    study = Study(
        bare,
        survey=people,
        non_consenters=others,
        population=pl.DataFrame() if point.population is None else point.population,
        population_count="count",
        consent_rate=measured[0]["value"] if measured else wave.survey.consent_rate or 1,
        tables={GLOSSARY: version.table(GLOSSARY)},
    )
    with pipeline.blas().limit(limits=1):
        bare = bare.model_copy(update={"margin": wave.margin})
        study = replace(count_cells(study), wave=bare, margins=tuple(point.margins))
        return pipeline.compute(study)
