"""Draw waves from a real population under a made-up rule for who takes part."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from scipy import optimize, special

import fullsample
from fullsample.stats.types import Ints

DEMOGRAPHICS = ("sex", "age", "ses")
CELLS = (*DEMOGRAPHICS, "harm")
CLUSTER = 30  # people invited from each cluster


def _from_top(column: str) -> pl.Expr:
    rank = pl.col(column).rank("dense") - 1
    return 1 - rank / rank.max()


MALE, HARM = (pl.col("sex") == "m").cast(float), pl.col("harm")
YOUNG, POOR = _from_top("age"), _from_top("ses")  # 1 in band a, falling to 0 in the last
RESPONSE = (
    -0.3 * MALE - 0.7 * YOUNG - 0.6 * POOR - 0.6 * MALE * YOUNG
    - HARM * (0.6 + 1.2 * POOR + 0.4 * MALE)
)  # fmt: skip


def logged(column: str) -> pl.Expr:
    return (4 * pl.col(column) / pl.col(column).mean()).log1p()


@dataclass(frozen=True)
class RealStudy:
    population: Callable[[], pl.DataFrame]
    variable: str
    kind: Literal["amount", "binary", "continuous"] = "amount"
    response: pl.Expr = RESPONSE
    """The log odds of taking part, less the constant that makes the mean chance `rate`."""
    rate: float = 0.55
    invited: int = 6000
    by: Sequence[Sequence[str]] = ()
    gap: bool = False
    """Also ask for the poorest band's mean less the richest's."""
    sampling: pl.Expr | None = None
    """Each person's relative chance of being invited."""
    cluster: str | None = None
    design: Literal["unstated", "equal_probability", "design_weight"] = "unstated"
    """What the wave file says about the chances of being invited."""
    covariate: str | None = None
    """With one, a register gives the non-participants, and this column for everybody."""
    shift: float = 0
    """Added to each non-participant's answer, or amount above zero. `shifted` is told of it."""
    above: float | None = None
    """Score the share above this value, in place of the mean."""
    skipped: pl.Expr | None = None
    """Each participant's chance of not answering."""
    strata: str | None = None
    """With clusters: a column that is constant in each, by which they are drawn in proportion."""
    margins: bool = False
    """The population is known only as people and as patients, by sex and age and by `ses`."""
    imputations: int = 2
    """No figure that is scored depends on them."""
    waves: int = 300
    seed: int = 1

    @property
    def scenario(self) -> str:
        return "shifted" if self.shift else "MAR"


@dataclass(frozen=True)
class World:
    """A study's population, with each person's chances."""

    study: RealStudy

    @cached_property
    def people(self) -> pl.DataFrame:
        study, people = self.study, self.study.population()
        log_odds = people.select(study.response).to_series().to_numpy()
        level = optimize.brentq(lambda a: special.expit(a + log_odds).mean() - study.rate, -20, 20)
        sampling = pl.lit(1.0) if study.sampling is None else study.sampling
        people = people.with_columns(chance=special.expit(level + log_odds), sampling=sampling)
        return people.with_columns(
            sampling=pl.col("sampling") / pl.col("sampling").sum(),
            total=pl.len().over("sex", "age"),
        )

    @cached_property
    def counts(self) -> pl.DataFrame:
        """The full grid of cells, with empty ones as zeros."""
        grid = self.people.select(CELLS[0]).unique()
        for column in CELLS[1:]:
            grid = grid.join(self.people.select(column).unique(), how="cross")
        counts = self.people.group_by(CELLS).len("count")
        return grid.join(counts, on=CELLS, how="left").fill_null(0).sort(CELLS)

    @cached_property
    def truth(self) -> pl.DataFrame:
        """By domain, the true mean and the number of participants expected. The gap has none."""
        study = self.study
        own, chance = pl.col(study.variable), pl.col("chance")
        absent = own + study.shift * (own > 0 if study.kind == "amount" else 1)
        if study.above is not None:
            own, absent = own > study.above, absent > study.above
        mean = (chance * own + (1 - chance) * absent).mean()
        size = study.invited * (pl.col("sampling") * pl.col("chance")).sum()
        parts = [self.people.select(domain=pl.lit("all"), truth=mean, size=size)]
        for columns in study.by:
            name = pl.concat_str([pl.lit(f"{c}=") + pl.col(c) for c in columns], separator=",")
            parts.append(self.people.group_by(domain=name).agg(truth=mean, size=size))
        if study.gap:
            means = self.people.group_by("ses").agg(truth=mean).sort("ses")["truth"]
            parts.append(pl.DataFrame({"domain": "gap", "truth": means[0] - means[-1]}))
        return pl.concat(parts, how="diagonal")

    def invite(self, rng: np.random.Generator) -> pl.DataFrame:
        """With replacement. Clusters are drawn in proportion to their size."""
        study, people = self.study, self.people
        if study.cluster is None:
            return people[rng.choice(people.height, study.invited, p=people["sampling"].to_numpy())]
        home = people[study.cluster].to_numpy()
        count = study.invited // CLUSTER
        if study.strata:
            stratum = people[study.strata].to_numpy()
            levels, sizes = np.unique(stratum, return_counts=True)
            each = np.diff(np.rint(np.cumsum(sizes) * count / len(home)).astype(int), prepend=0)
            drawn = np.concatenate(
                [rng.choice(home[stratum == h], n) for h, n in zip(levels, each, strict=True)]
            )
        else:
            drawn = rng.choice(home, count)
        rows: Ints = np.concatenate([rng.choice(np.flatnonzero(home == c), CLUSTER) for c in drawn])
        return people[rows].with_columns(psu=np.arange(len(rows)) // CLUSTER)

    def wave(self, number: int) -> dict[str, Any]:
        study, rng = self.study, np.random.default_rng([self.study.seed, number])
        invited = self.invite(rng)
        took_part = rng.random(invited.height) < invited["chance"].to_numpy()
        if study.skipped is not None:
            blank = pl.Series(rng.random(invited.height)) < study.skipped
            invited = invited.with_columns(
                pl.when(~blank).then(study.variable).alias(study.variable)
            )
        wave = {
            "name": "study",
            "seed": number,
            "cells": {"demographics": list(DEMOGRAPHICS), "outcomes": ["harm"]},
            "correct": [self._section()],
        }
        if study.covariate:
            known = [*CELLS, study.covariate]
            return wave | {
                "survey": {"file": invited.filter(took_part).select(*known, study.variable)},
                "non_participants": {"file": invited.filter(~took_part).select(known)},
            }
        survey = self._survey(invited.filter(took_part)) | {"response_rate": took_part.mean()}
        if not study.margins:
            return wave | {"survey": survey, "population": {"file": self.counts, "count": "count"}}
        margins = [
            {"file": rows.group_by(columns).agg(pl.sum("count")), "count": "count", "where": where}
            for rows, where in ((self.counts, {}), (self.counts.filter(harm=1), {"harm": 1}))
            for columns in (["sex", "age"], ["ses"])
        ]
        return wave | {"survey": survey, "margin": margins}

    def _survey(self, participants: pl.DataFrame) -> dict[str, Any]:
        """The published weight is the design weight, calibrated to sex by age."""
        study, inverse = self.study, 1 / pl.col("sampling")
        columns = {"weight": inverse * pl.col("total") / inverse.sum().over("sex", "age")}
        if study.design == "design_weight":
            columns["design_weight"] = inverse / inverse.mean()
        if study.cluster:
            columns["psu"] = pl.col("psu")
        if study.strata:
            columns["strata"] = pl.col(study.strata)
        survey: dict[str, Any] = {name: name for name in columns}
        if study.design == "equal_probability":
            survey["equal_probability"] = True
        return survey | {"file": participants.select(*CELLS, study.variable, **columns)}

    def _section(self) -> dict[str, Any]:
        study = self.study
        section: dict[str, Any] = {
            "variable": study.variable,
            "kind": study.kind,
            "within": ["sex"],
            "by": [list(columns) for columns in study.by],
            "imputations": study.imputations,
            "scenarios": ["MAR"],
        }
        if study.above is not None:
            section["above"] = [study.above]
        if study.gap:
            richest = self.people["ses"].max()
            section["compare"] = [{"where": {"ses": "a"}, "reference": {"ses": richest}}]
        if study.covariate:
            section["covariates"] = [study.covariate]
        if study.shift:
            section["custom"] = [{"name": "shifted", "shifts": [{"delta": study.shift}]}]
        return section


def _figures(tables: Mapping[str, pl.DataFrame], statistic: str) -> pl.DataFrame:
    parts = [tables["estimates"]]
    if "contrasts" in tables:
        gap = tables["contrasts"].filter(contrast="difference")
        parts.append(gap.with_columns(domain=pl.lit("gap")))
    numbers = pl.col("estimate", "lower", "upper").cast(float).fill_nan(None)
    names = pl.col("scenario", "domain").cast(str)
    return pl.concat(part.filter(statistic=statistic).select(names, numbers) for part in parts)


def simulate(study: RealStudy) -> pl.DataFrame:
    """A row for each wave, scenario and domain, with nulls where no figure was given.

    Raises `fullsample.FullsampleError` where a wave is refused.
    """
    world, waves = World(study), []
    statistic = "mean" if study.above is None else f"above_{study.above:g}"
    scenarios = pl.DataFrame({"scenario": ["weighted", "raked", study.scenario]})
    asked = scenarios.join(world.truth, how="cross")
    for number in range(study.waves):
        found = _figures(fullsample.analyse(world.wave(number), checks=False), statistic)
        rows = asked.join(found, on=["scenario", "domain"], how="left", validate="1:1")
        waves.append(rows.with_columns(wave=number))
    return pl.concat(waves)
