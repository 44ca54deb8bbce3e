"""One batch of imputations: resample, infer the non-participants, and impute their answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fullsample.core.errors import InputError
from fullsample.core.notes import Note
from fullsample.methods.correction import impute, notes, paper
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.impute import LatentAnswers
from fullsample.methods.correction.models import (
    ImputationData,
    Resamples,
    imputation_predictors,
    patterns,
)
from fullsample.methods.correction.scenarios import estimated_deltas
from fullsample.methods.correction.synthetic import infer_counts, repair_negatives
from fullsample.stats.calibration import round_systematically
from fullsample.stats.design import summing
from fullsample.stats.link_draws import draw_links
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats, Ints


@dataclass(frozen=True, repr=False)
class ImputedVariable:
    non_participants: Mapping[str, LatentAnswers]
    """Under MAR and each selection model. Records are ordered by imputation, then profile."""
    filled: Floats
    """Imputations by participants who did not answer."""
    notes: Sequence[Note]

    @staticmethod
    def join(parts: Sequence["ImputedVariable"]) -> "ImputedVariable":
        latents = {
            key: LatentAnswers.join([part.non_participants[key] for part in parts])
            for key in parts[0].non_participants
        }
        said = [note for part in parts for note in part.notes]
        return ImputedVariable(latents, np.vstack([part.filled for part in parts]), said)


@dataclass(frozen=True, repr=False)
class Imputations:
    """The first axis of `counts`, `inferred`, `residual` and `copies` is the imputation."""

    counts: Ints
    """The non-participants of each profile."""
    inferred: Floats
    """The same, before the repair of negative counts."""
    residual: Floats
    """By stratum: how far the repair stayed from the margins."""
    copies: Floats | None
    """By participant's row: how often it is analysed. None for once, always."""
    variables: Mapping[str, ImputedVariable]
    deltas: Mapping[tuple[str, str], Floats]
    """By variable and source: see `scenarios.estimated_deltas`."""

    @staticmethod
    def join(parts: Sequence["Imputations"]) -> "Imputations":
        copies, first = [part.copies for part in parts if part.copies is not None], parts[0]
        return Imputations(
            np.vstack([part.counts for part in parts]),
            np.vstack([part.inferred for part in parts]),
            np.vstack([part.residual for part in parts]),
            np.vstack(copies) if copies else None,
            {n: ImputedVariable.join([p.variables[n] for p in parts]) for n in first.variables},
            {key: np.dstack([part.deltas[key] for part in parts]) for key in first.deltas},
        )


def batches(sample: InvitedSample) -> list[range]:
    """Split the imputations by the data's size alone, so that workers cannot change a result."""
    total = sample.settings.imputations
    count = int(np.clip(2 * -(-total * sample.invited // 2_000_000), 2, total))
    return [range(total * i // count, total * (i + 1) // count) for i in range(count)]


def draw(sample: InvitedSample, batch: range) -> Imputations:
    """The imputations with these numbers."""
    rng = stream(sample.seed, "resample", batch.start)
    times = np.array([sample.design.resample(rng) for _ in batch])
    present = _draw_links(sample, batch)
    resamples = Resamples.of(times if present is None else times * present)
    counts, inferred, residual = _count_non_participants(sample, resamples, present, batch)

    rng = stream(sample.seed, "impute", sample.name, batch.start)
    if len(sample.variables) == 1:
        [variable] = sample.variables.values()
        imputed = {variable.name: _impute(sample, variable, resamples, counts, {}, rng)}
    else:
        each = [
            _impute_group(sample, Resamples.of(resamples.times[[i]]), counts[[i]], rng)
            for i in range(len(batch))
        ]
        imputed = {n: ImputedVariable.join([one[n] for one in each]) for n in sample.variables}
    deltas = {
        (variable.name, source): delta
        for variable in sample.variables.values()
        for source, delta in estimated_deltas(sample, variable, resamples).items()
    }
    copies = resamples.times if sample.settings.method == "paper" else present
    if present is not None and not sample.non_participants.inferred:
        copies = _standing_in_for_the_unlinked(sample, present)
    return Imputations(counts, inferred, residual, copies, imputed, deltas)


def _draw_links(sample: InvitedSample, batch: range) -> Floats | None:
    """Imputations by rows: who is analysed in which cell. With no link one is a non-participant."""
    links = sample.links
    if links is None:
        return None if sample.linked.all() else np.tile(sample.linked * 1.0, (len(batch), 1))
    rng = stream(sample.seed, "links", batch.start)
    chosen = (draw_links(links.respondent, links.person, links.probability, rng) for _ in batch)
    return np.array([np.bincount(links.row, flags, len(sample.cell)) for flags in chosen], float)


def _standing_in_for_the_unlinked(sample: InvitedSample, present: Floats) -> Floats:
    """`present`, scaled so that the linked also carry the weight of the unlinked of their
    demographics. A register of non-participants does not hold the unlinked, so nothing else would.
    """
    groups = sample.grid.demographic_groups
    group = groups.index[sample.cell]
    by_group = summing(group, len(groups), sample.weight)
    wanted, held = by_group @ sample.listed, (by_group @ present.T).T
    return np.asarray(present * (wanted / np.where(held > 0, held, 1))[:, group])


def _count_non_participants(
    sample: InvitedSample, resamples: Resamples, present: Floats | None, batch: range
) -> tuple[Ints, Floats, Floats]:
    """The `counts`, `inferred` and `residual` of `Imputations`."""
    grid, no_residual = sample.grid, np.zeros((len(batch), 1))
    if sample.non_participants.count is not None:
        counts = np.tile(sample.non_participants.count, (len(batch), 1))
        return counts, counts * 1.0, no_residual
    respondents = float(sample.listed.sum())
    taking_part = np.full((len(batch), 1), respondents)
    if present is not None:
        taking_part = present @ sample.weight[:, None]
    by_cell = resamples.totals(sample.cell, len(grid), sample.weight)
    inferred = infer_counts(
        population=grid.population / grid.population.sum(),
        participants=by_cell / np.maximum(by_cell.sum(axis=1, keepdims=True), 1e-300),
        response=sample.response * taking_part / respondents,
        non_participants=sample.invited - taking_part,
    )
    rng = stream(sample.seed, "round", batch.start)
    if sample.settings.method == "paper":
        return paper.round_and_borrow(inferred, grid, rng), inferred, no_residual
    repaired, residual = repair_negatives(inferred, grid)
    return round_systematically(repaired, rng), inferred, residual


def _impute(
    sample: InvitedSample,
    variable: CorrectedVariable,
    resamples: Resamples,
    counts: Ints,
    others: Mapping[str, Floats],
    rng: np.random.Generator,
) -> ImputedVariable:
    """Impute the non-participants that `counts` calls for, and participants who did not answer.

    `others` are further predictors, for the participants' rows and then each non-participant of
    a batch of one.
    """
    rows, profiles, batch = len(sample.cell), sample.non_participants, len(counts)
    profile = np.repeat(np.arange(counts.shape[1]), counts[0]) if others else slice(None)
    cell = np.concatenate([sample.cell, profiles.cell[profile]])
    extra = {n: np.r_[v, profiles.covariates[n][profile]] for n, v in sample.covariates.items()}
    extra |= others
    if variable.settings.method == "paper":  # which has the weight as a predictor too
        extra = {"weight": np.r_[sample.weight, profiles.weight[profile]]}
    pattern, example = patterns(cell, list(extra.values()))
    cell, extra = cell[example], {name: values[example] for name, values in extra.items()}

    answered, offsets = variable.answered, np.arange(batch)[:, None] * len(example)
    records = (offsets + pattern[rows:]).ravel()
    if not others:
        records = np.repeat(records, counts.ravel())
    data = ImputationData(
        y=np.where(answered, variable.values, 0),
        answered=answered,
        weight=sample.weight,
        pattern=pattern[:rows],
        stratum=sample.grid.strata.index[cell],
        resamples=resamples,
        recipients=np.concatenate([records, (offsets + pattern[:rows][~answered]).ravel()]),
    )
    said: list[Note] = []
    if variable.by_cell is not None:
        level = variable.by_cell[cell][data.recipients % len(cell)]
        is_level = level == np.arange(1, variable.components + 1)[:, None]
        latents = {"MAR": LatentAnswers(np.where(is_level, np.inf, -np.inf))}
    elif variable.settings.method == "paper":
        latents = {"MAR": _as_published(variable.name, sample.grid, data, cell, extra, rng)}
    else:
        latents, said = _as_recommended(sample, variable, data, cell, extra, rng)
    filled = latents["MAR"][len(records) :].answers(discrete=variable.settings.discrete)
    kept = {key: latent[: len(records)] for key, latent in latents.items()}
    return ImputedVariable(kept, filled.reshape(batch, (~answered).sum()), said)


def _as_recommended(
    sample: InvitedSample,
    variable: CorrectedVariable,
    data: ImputationData,
    cell: Ints,
    extra: Mapping[str, Floats],
    rng: np.random.Generator,
) -> tuple[dict[str, LatentAnswers], list[Note]]:
    """`cell` and the `extra` predictors are by pattern."""
    grid, settings = sample.grid, variable.settings
    predictors = imputation_predictors(sample, variable, cell, extra)
    if settings.discrete:
        return {"MAR": impute.impute_levels(data, predictors, len(variable.levels), rng)}, []
    fit = impute.two_part_model if settings.kind == "amount" else impute.linear_model
    matched = impute.impute_by_matching(
        fit(data, predictors, grid.harm_groups.index[cell]),
        rng,
        inferred=1 - sample.response if sample.non_participants.inferred else 1,
        log_odds_ratios={c.name: np.log(c.odds_ratio) for c in settings.custom if c.odds_ratio},
    )
    said = [
        notes.NO_DONOR(variable.name, group=grid.harm_groups.domains[each], harm=grid.harm[0])
        for each in matched.without_donors
    ]
    if settings.kind == "amount" and impute.strata_of_zeros(data).any():
        said.insert(0, notes.ONLY_ZEROS(variable.name))
    return matched.draws, said


def _as_published(
    name: str,
    grid: Grid,
    data: ImputationData,
    cell: Ints,
    extra: Mapping[str, Floats],
    rng: np.random.Generator,
) -> LatentAnswers:
    strata, by_cell = paper.strata_and_predictors(grid)
    data = replace(data, stratum=strata.index[cell])
    donors = np.bincount(data.stratum[data.pattern], data.y > 0, len(strata))
    if (donors < paper.DONORS).any():
        raise InputError(
            f"'{name}': method = \"paper\" needs {paper.DONORS} amounts above zero in "
            f"{strata.domains[donors.argmin()].name}. Use the recommended method."
        )
    return paper.impute_as_published(data, np.column_stack([by_cell[cell], *extra.values()]), rng)


def _impute_group(
    sample: InvitedSample, resample: Resamples, counts: Ints, rng: np.random.Generator
) -> dict[str, ImputedVariable]:
    """Fill in participants' missing answers by chained equations (van Buuren, 2007), then impute
    the non-participants' answers in order, each given those before it."""
    variables = sample.variables
    answers = {name: variable.values.copy() for name, variable in variables.items()}
    missing = {name: ~each.answered for name, each in variables.items() if not each.answered.all()}
    incomplete = np.any(list(missing.values()), axis=0).mean() if missing else 0
    said: dict[str, list[Note]] = {name: [] for name in variables}
    for sweep in range(2 if incomplete < 0.1 else 4):
        for name, rows in missing.items():
            others = {other: answers[other] for other in variables if sweep and other != name}
            found = _impute(sample, variables[name], resample, 0 * counts, others, rng)
            answers[name][rows] = found.filled[0]
            said[name] += found.notes

    earlier: dict[str, Floats] = {}
    imputed = {}
    for name, variable in variables.items():
        found = _impute(sample, variable, resample, counts, earlier, rng)
        drawn = found.non_participants["MAR"].answers(discrete=variable.settings.discrete)
        earlier[name] = np.r_[answers[name], drawn]
        filled = answers[name][~variable.answered][None]
        imputed[name] = replace(found, filled=filled, notes=[*said[name], *found.notes])
    return imputed
