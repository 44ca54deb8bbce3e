"""One batch of imputations: resample, infer who is absent, and impute their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fullsample.core.tables import Note
from fullsample.methods.correction import absent, gaps, imputation, links, paper
from fullsample.methods.correction.predictors import imputation_predictors
from fullsample.methods.correction.problem import Latent, Problem, Resamples, patterns
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class Imputed:
    """One variable's part of the draws."""

    absent: Mapping[str, Latent]
    """Under MAR and under each tilt. Records are ordered by imputation, then kind of absentee."""
    filled: Floats
    """Imputations by participants who did not answer."""

    @staticmethod
    def join(parts: Sequence["Imputed"]) -> "Imputed":
        latents = {key: Latent.join([p.absent[key] for p in parts]) for key in parts[0].absent}
        return Imputed(latents, np.vstack([part.filled for part in parts]))


@dataclass(frozen=True, repr=False)
class Draws:
    """The first axis of `counts`, `wanted`, `gap` and `copies` runs over the imputations."""

    counts: Ints
    """By kind of absentee."""
    wanted: Floats
    """The same, before the repair of negative cells."""
    gap: Floats
    """By stratum: how far the repair stayed from the margins."""
    copies: Floats | None
    """By participant's row: how often it is analysed. None for once, always."""
    imputed: Mapping[str, Imputed]
    shifts: Mapping[tuple[str, str], Floats]
    """By variable and name: see `gaps.estimated_shifts`."""
    notes: Sequence[Note]

    @staticmethod
    def join(parts: Sequence["Draws"]) -> "Draws":
        copies = [part.copies for part in parts if part.copies is not None]
        return Draws(
            np.vstack([part.counts for part in parts]),
            np.vstack([part.wanted for part in parts]),
            np.vstack([part.gap for part in parts]),
            np.vstack(copies) if copies else None,
            {name: Imputed.join([p.imputed[name] for p in parts]) for name in parts[0].imputed},
            {key: np.dstack([part.shifts[key] for part in parts]) for key in parts[0].shifts},
            [note for part in parts for note in part.notes],
        )


def batches(sample: Sample) -> list[range]:
    """Split the imputations by the data's size alone, so that workers cannot change a result."""
    total = sample.settings.imputations
    count = int(np.clip(2 * -(-total * sample.invited // 2_000_000), 2, total))
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def draw(sample: Sample, batch: range) -> Draws:
    literal = sample.settings.method == "paper"
    rng = stream(sample.seed, "resample", batch.start)
    times = np.array([sample.design.resample(rng) for _ in batch])
    present = links.present(sample, batch)
    resamples = Resamples.of(times if present is None else times * present)
    counts, wanted, gap = _absentees(sample, resamples, present, batch)

    notes: list[Note] = []
    rng = stream(sample.seed, "impute", sample.name, batch.start)
    if len(sample.variables) == 1:
        [variable] = sample.variables.values()
        imputed = {variable.name: _impute(sample, variable, resamples, counts, {}, rng, notes)}
    else:
        each = [
            _impute_group(sample, Resamples.of(resamples.times[[i]]), counts[[i]], rng, notes)
            for i in range(len(batch))
        ]
        imputed = {name: Imputed.join([one[name] for one in each]) for name in sample.variables}
    shifts = {
        (variable.name, key): shift
        for variable in sample.variables.values()
        for key, shift in gaps.estimated_shifts(sample, variable, resamples).items()
    }
    copies = resamples.times if literal else present
    if present is not None and sample.absent.count is not None:
        copies = links.standing_in(sample, present)
    return Draws(counts, wanted, gap, copies, imputed, shifts, list(dict.fromkeys(notes)))


def _absentees(
    sample: Sample, resamples: Resamples, present: Floats | None, batch: range
) -> tuple[Ints, Floats, Floats]:
    grid, no_gap = sample.grid, np.zeros((len(batch), 1))
    if sample.absent.count is not None:
        counts = np.tile(sample.absent.count, (len(batch), 1))
        return counts, counts * 1.0, no_gap
    respondents = float(sample.listed.sum())
    taking_part = np.full((len(batch), 1), respondents)
    if present is not None:
        taking_part = present @ sample.weight[:, None]
    weights = resamples.totals(sample.cell, len(grid), sample.weight)
    wanted = absent.infer(
        grid.population / grid.population.sum(),
        weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300),
        sample.response * taking_part / respondents,
        sample.invited - taking_part,
    )
    rng = stream(sample.seed, "round", batch.start)
    if sample.settings.method == "paper":
        return paper.round_and_borrow(wanted, grid, rng), wanted, no_gap
    repaired, gap = absent.repair(wanted, grid)
    return absent.round_systematically(repaired, rng), wanted, gap


def _impute(
    sample: Sample,
    variable: Variable,
    resamples: Resamples,
    counts: Ints,
    others: Mapping[str, Floats],
    rng: np.random.Generator,
    notes: list[Note],
) -> Imputed:
    """Impute the absentees that `counts` calls for, and participants who did not answer.

    `others` are further predictors, for the participants' rows and then each absentee of a
    batch of one.
    """
    rows, kinds, batch = len(sample.cell), sample.absent, len(counts)
    kind = np.repeat(np.arange(counts.shape[1]), counts[0]) if others else slice(None)
    cell = np.concatenate([sample.cell, kinds.cell[kind]])
    extra = {n: np.r_[v, kinds.covariates[n][kind]] for n, v in sample.covariates.items()}
    extra |= others
    literal = variable.settings.method == "paper"
    own_weight = np.r_[sample.weight, kinds.weight[kind]]
    pattern, example = patterns(cell, [own_weight] if literal else list(extra.values()))

    known = ~np.isnan(variable.values)
    offsets = np.arange(batch)[:, None] * len(example)
    absentees = (offsets + pattern[rows:]).ravel()
    if not others:
        absentees = np.repeat(absentees, counts.ravel())
    recipients = np.concatenate([absentees, (offsets + pattern[:rows][~known]).ravel()])
    cells = cell[example]
    problem = Problem(
        variable=variable,
        grid=sample.grid,
        cell=cells,
        pattern=pattern[:rows],
        weight=sample.weight,
        known=known,
        resamples=resamples,
        recipients=recipients,
        inferred=1 - sample.response if kinds.count is None else 1,
        notes=notes,
    )
    if variable.by_cell is not None:
        level = variable.by_cell[cells][recipients % len(cells)]
        is_level = level == np.arange(1, variable.shifted + 1)[:, None]
        latents = {"MAR": Latent(np.where(is_level, np.inf, -np.inf))}
    elif literal:
        latents = {"MAR": paper.impute(problem, own_weight[example], rng)}
    else:
        extra = {name: values[example] for name, values in extra.items()}
        predictors = imputation_predictors(sample, variable, cells, extra)
        customs = variable.settings.custom
        tilts = {c.name: np.log(c.odds_ratio) for c in customs if c.odds_ratio}
        latents = imputation.impute(problem, predictors, rng, tilts)
    filled = latents["MAR"][len(absentees) :].answers(variable.settings.discrete)
    kept = {key: latent[: len(absentees)] for key, latent in latents.items()}
    return Imputed(kept, filled.reshape(batch, (~known).sum()))


def _impute_group(
    sample: Sample, resample: Resamples, counts: Ints, rng: np.random.Generator, notes: list[Note]
) -> dict[str, Imputed]:
    """Fill participants' gaps by chained equations, then impute the absentees' answers in order,
    each given those before it."""
    variables = sample.variables
    answers = {name: variable.values.copy() for name, variable in variables.items()}
    missing = {name: np.isnan(values) for name, values in answers.items() if np.isnan(values).any()}
    gappy = np.any(list(missing.values()), axis=0).mean() if missing else 0
    for sweep in range(2 if gappy < 0.1 else 4):
        for name, rows in missing.items():
            others = {other: answers[other] for other in variables if sweep and other != name}
            fill = _impute(sample, variables[name], resample, 0 * counts, others, rng, notes)
            answers[name][rows] = fill.filled[0]

    earlier: dict[str, Floats] = {}
    imputed = {}
    for name, variable in variables.items():
        drawn = _impute(sample, variable, resample, counts, earlier, rng, notes).absent
        earlier[name] = np.r_[answers[name], drawn["MAR"].answers(variable.settings.discrete)]
        imputed[name] = Imputed(drawn, answers[name][np.isnan(variable.values)][None])
    return imputed
