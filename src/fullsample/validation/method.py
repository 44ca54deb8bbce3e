"""Validation as a method: batches of simulated waves, then their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from fullsample import pipeline
from fullsample.core.errors import FullsampleError, InputError
from fullsample.core.loading import validate
from fullsample.core.method import Method, Plan
from fullsample.core.study import Study
from fullsample.core.tables import Note, Tables, notes_table
from fullsample.core.wave import BaseWave
from fullsample.methods.correction.assemble import assemble
from fullsample.methods.correction.settings import Correct
from fullsample.readers.columns import HIGH_CODES
from fullsample.stats.streams import stream
from fullsample.validation.disclosure import RULES
from fullsample.validation.report import report, summary
from fullsample.validation.scoring import score
from fullsample.validation.twin import Twin, twin

_BATCH = 25
_KEPT = {"variable", "kind", "within", "harm", "by", "above", "imputations", "method", "group"}


@dataclass(frozen=True, repr=False)
class Trial:
    name: str
    seed: int
    waves: int
    twin: Twin
    correct: list[dict[str, Any]]
    register: bool
    population: bool
    vouched: dict[str, dict[str, str]]
    """Real amounts such as 999, which a simulated wave could take for codes."""
    notes: list[Note]
    wave_type: type[BaseWave]

    def run(self, numbers: range) -> list[pl.DataFrame]:
        """The estimates of each wave that the correction does not refuse."""
        found = []
        for number in numbers:
            rng = stream(self.seed, "validation", self.name, number)
            sample = self.twin.universe.draw(self.twin.invited, rng)
            wave = sample.wave(self.register, correct=self.correct, seed=int(rng.integers(2**31)))
            wave["survey"]["recode"] = self.vouched
            if not self.population:
                del wave["population"]
            try:
                found.append(
                    pipeline.analyse(
                        validate(self.wave_type, wave, "The wave", Path()), checks=False
                    )["estimates"]
                )
            except FullsampleError:
                continue
        return found

    def tables(self, batches: list[list[pl.DataFrame]]) -> Tables:
        found, notes = [estimates for batch in batches for estimates in batch], self.notes
        if len(found) < self.waves / 2:
            raise InputError(
                f"'{self.name}': most simulated waves have too few answers to correct. Name fewer "
                "variables in `within`, or merge rare categories."
            )
        if refused := self.waves - len(found):
            text = f"{refused} simulated waves had too few answers to correct, and were left out."
            notes = [*notes, Note(self.name, text, "warning")]
        scores = score(pl.concat(found, how="diagonal_relaxed"), self.twin.truth)
        return {"validation": scores, **notes_table("validation", notes)}


def plan(study: Study) -> list[Plan]:
    plans = []
    for section in study.wave.correct:
        group = section.companions(study.wave)
        if section is group[0]:
            trial = _trial(study, group)
            numbers = range(trial.waves)
            batches = [partial(trial.run, numbers[at : at + _BATCH]) for at in numbers[::_BATCH]]
            plans.append(Plan(f"validate {trial.name}", {"score": trial.tables}, batches))
    return plans


def _trial(study: Study, group: Sequence[Correct]) -> Trial:
    wave, sample = study.wave, assemble(study, group)
    assert wave.validation is not None and wave.survey is not None
    correct = []
    for section in group:
        asked = section.model_dump(include=_KEPT)
        asked["imputations"] = wave.validation.imputations or section.imputations
        if sample.variables[section.variable].by_cell is not None:
            asked["yes"] = section.yes
        correct.append(asked)
    vouched = {
        name: {f"{code:.0f}": f"{code:.0f}" for code in HIGH_CODES if code in variable.values}
        for name, variable in sample.variables.items()
    }
    left_out = {
        "The simulated waves leave out the covariates.": sample.covariates,
        "The simulated waves have no linkage errors.": sample.links,
    }
    return Trial(
        sample.name,
        wave.seed,
        wave.validation.waves,
        twin(sample, clustered=bool(wave.survey.psu)),
        correct,
        register=bool(wave.non_participants),
        population=bool(wave.population),
        vouched=vouched,
        notes=[Note(sample.name, text) for text, applies in left_out.items() if applies],
        wave_type=type(wave),
    )


METHOD = Method(plan=plan, report=report, rules=RULES, summary=summary)
