"""Draw survey waves from a population in which everybody's answers are known."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True)
class Areas:
    """A two-stage design: areas within strata, then people within areas."""

    area: Ints
    """Each person's area. People are listed area by area, and areas stratum by stratum."""
    stratum: Ints
    """Each area's stratum."""
    drawn: int
    """How many areas a wave takes from each stratum."""


@dataclass(frozen=True, repr=False)
class Universe:
    """Waves are drawn with replacement, so a small cohort can stand for a large population."""

    people: pl.DataFrame
    """One row per person: the cell columns and every answer."""
    demographics: tuple[str, ...]
    outcomes: tuple[str, ...]
    respond: Floats
    """Each person's chance of responding, if invited."""
    rate: Floats
    """Each person's relative chance of being invited."""
    weighted_to: tuple[str, ...] = ()
    """The published weight is post-stratified on these columns."""
    consent: float = 1.0
    areas: Areas | None = None
    unanswered: Mapping[str, float] = field(default_factory=dict)
    """By answer, the chance that a participant leaves it blank."""

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The population's count in every cell, empty ones included."""
        keys = [*self.demographics, *self.outcomes]
        levels = (self.people.select(pl.col(key).unique()) for key in keys)
        grid = reduce(lambda a, b: a.join(b, how="cross"), levels)
        counts = grid.join(self.people.group_by(keys).len("count"), on=keys, how="left")
        return _plain(counts.sort(keys).with_columns(pl.col("count").fill_null(0).cast(pl.Int64)))

    def groups(self, columns: tuple[str, ...]) -> Ints:
        """Each person's group, numbered from 0 in the labels' order."""
        if not columns:
            return np.zeros(len(self.people), np.intp)
        rank = self.people.select(pl.struct(columns).rank("dense"))
        return rank.to_series().to_numpy().astype(np.intp) - 1

    def draw(self, invited: int, rng: np.random.Generator) -> Sample:
        """Invite, apply response, weight the respondents, then apply consent."""
        who, design = self._invite(invited, rng)
        responded = rng.random(invited) < self.respond[who]
        took_part = responded & (rng.random(invited) < self.consent)
        group, people = self._post_strata[0][who], self._post_strata[1]
        reached = np.bincount(group, design["design_weight"] * responded, len(people))
        weight = design["design_weight"] * people[group] / np.maximum(reached[group], 1e-12)
        everyone = _plain(self.people[who]).with_columns(id=np.arange(invited) + 1, **design)

        chance, n = self.respond[who][took_part], int(took_part.sum())
        reluctance = np.clip(1.5 * (1 - chance) / chance, 0.01, 100)
        participants = everyone.filter(took_part).with_columns(
            (
                pl.when(pl.Series(rng.random(n) >= blank)).then(answer).alias(answer)
                for answer, blank in self.unanswered.items()
            ),
            weight=weight[took_part] / weight[responded].mean(),
            calls=1 + rng.poisson(2.3 * reluctance**0.4),
        )
        absent = everyone.filter(~took_part).select(*self.demographics, *self.outcomes, *design)
        return Sample(self, participants, absent, float(responded.mean()), n / responded.sum())

    def _invite(self, invited: int, rng: np.random.Generator) -> tuple[Ints, dict[str, Any]]:
        """The people invited, and their design columns."""
        ruler = self._ruler
        if self.areas is None:
            who = np.searchsorted(ruler, np.sort(rng.random(invited)) * ruler[-1], "right") - 1
            return who, {"design_weight": ruler[-1] / invited / self.rate[who]}
        # A point on a stratum's stretch of the ruler picks an area in proportion to its size.
        areas, strata = self._edges
        clusters = (len(strata) - 1) * self.areas.drawn
        psu = np.arange(invited) * clusters // invited
        stratum = psu // self.areas.drawn
        span = np.diff(strata)[stratum]
        area = np.searchsorted(areas, strata[stratum] + rng.random(clusters)[psu] * span, "right")
        point = areas[area - 1] + rng.random(invited) * (areas[area] - areas[area - 1])
        who = np.searchsorted(ruler, point, "right") - 1
        weight = span / np.bincount(stratum)[stratum] / self.rate[who]
        return who, {"design_weight": weight, "stratum": stratum + 1, "psu": psu + 1}

    @cached_property
    def _ruler(self) -> Floats:
        """People laid end to end, each as long as their rate."""
        return np.concatenate([[0.0], np.cumsum(self.rate)])

    @cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        """Where the areas, and the strata, begin and end on the ruler."""
        assert self.areas is not None
        areas = self._ruler[np.concatenate([[0], np.cumsum(np.bincount(self.areas.area))])]
        return areas, areas[np.concatenate([[0], np.cumsum(np.bincount(self.areas.stratum))])]

    @cached_property
    def _post_strata(self) -> tuple[Ints, Ints]:
        group = self.groups(self.weighted_to)
        return group, np.bincount(group)


@dataclass(frozen=True, repr=False)
class Sample:
    universe: Universe
    participants: pl.DataFrame
    """Cells, answers, id, weight, design_weight, calls and, with areas, stratum and psu."""
    non_participants: pl.DataFrame
    """What a register would hold of the others invited: cells and design columns, no answers."""
    response_rate: float
    consent_rate: float

    def wave(self, register: bool = False, **sections: Any) -> dict[str, Any]:
        """A wave for `analyse`. With `register`, it holds the real non-participants."""
        universe = self.universe
        survey = {"file": self.participants, "id": "id", "weight": "weight"}
        rates = {"response_rate": self.response_rate, "consent_rate": self.consent_rate}
        design = {"strata": "stratum", "psu": "psu"} if universe.areas else {}
        wave: dict[str, Any] = {
            "survey": survey | rates | design,
            "population": {"file": universe.cells, "count": "count"},
            "cells": {"demographics": universe.demographics, "outcomes": universe.outcomes},
        }
        if register:
            wave["survey"]["design_weight"] = "design_weight"
            wave["non_participants"] = {"file": self.non_participants, "weight": "design_weight"}
        return wave | sections


def _plain(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.cast({pl.selectors.enum(): pl.String})
