"""Evidence on how far the inputs have moved since the wave's last version."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from scipy import special

from fullsample.checks.evidence import FEW, Evidence, some_of
from fullsample.checks.measures import InputMeasure
from fullsample.core.check_settings import CheckName, Checks
from fullsample.core.inputs import Margin
from fullsample.core.settings import Supplies
from fullsample.core.sources import sources_in
from fullsample.core.wave import BaseWave

CHECK_OF: dict[str, CheckName] = {
    **dict.fromkeys(("rows", "participants"), "steady_rows"),
    "total": "steady_totals",
    **dict.fromkeys(("share", "answered", "mean", "linked", "consented"), "steady_rates"),
}
_NAMES = {
    "rows": "the number of rows",
    "participants": "the number of participants",
    "total": "the total of counts or weights",
    "share": "the share with {column}={label}",
    "answered": "the share with a value of {column}",
    "mean": "the mean of {column}",
    "linked": "the link rate",
    "consented": "the consent rate",
}
_NO_BEARING = {"file", "rows", "catalog", "encoding", "date_format", "decimal", "sparse"}
_NO_BEARING |= {"response_rate", "consent_rate", "strata", "psu", "lonely_psu", "no_event"}
_NO_BEARING |= {"tolerance"}
"""Keys whose change is no reason for a measure to move."""
_WHICH_ROWS = {"sheet", "sheets", "across", "blocks", "headings"}
_WINDOW = {"baseline", "years", "years_before", "end_of_data"}
_EDITED = ("decisions", "code_lists")
"""Inputs that the team itself adds to. They may grow, but not shrink."""


@dataclass(frozen=True, repr=False)
class LastMeasured:
    """What a run needs to know of the wave's last version."""

    measures: pl.DataFrame
    """The rows of its `deliveries` table that are comparable."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """By check, the reason that has already excused a drift."""


def comparable(measures: pl.DataFrame, then: BaseWave, now: BaseWave) -> pl.DataFrame:
    """The measures that no edit of the wave file is meant to move."""
    same = [
        _definition(each, then) == _definition(each, now)
        for each in map(InputMeasure._make, measures.iter_rows())
    ]
    return measures.filter(pl.Series(same, dtype=pl.Boolean))


def evidence(before: pl.DataFrame, now: pl.DataFrame, checks: Checks) -> dict[CheckName, Evidence]:
    """By measure, the chance of so large a move past the tolerance, times the check's measures.

    Empty if nothing has moved. The two versions are taken as independent draws, which overstates
    the noise between two deliveries about the same people.
    """
    pairs = list(_paired(before, now))
    if all(old.value == new.value for old, new in pairs):
        return {}
    by_check = defaultdict(list)
    for old, new in pairs:
        by_check[CHECK_OF[old.measure]].append((old, new))
    return {name: _moves(some, checks.drift_tolerance) for name, some in by_check.items()}


def _moves(pairs: list[tuple[InputMeasure, InputMeasure]], tolerance: float) -> Evidence:
    def chance(old: InputMeasure, new: InputMeasure) -> float:
        change, allowed = new.value - old.value, tolerance * abs(old.value)
        excess = -change - allowed if change < 0 else change - 2 * allowed
        if excess <= 0 or (change > 0 and old.input.endswith(_EDITED)):
            return 1
        noise = math.hypot(old.se, new.se)
        return min(2 * len(pairs) * float(special.ndtr(-excess / noise)), 1) if noise else 0

    def explain(broken: list[int]) -> str:
        return f"Since the last version: {some_of(_worded(*pairs[i]) for i in broken)}."

    return Evidence(pl.Series([float(chance(*pair)) for pair in pairs]).to_numpy(), explain)


def _paired(before: pl.DataFrame, now: pl.DataFrame) -> Iterator[tuple[InputMeasure, InputMeasure]]:
    """A label that one version lacks had a share of zero there."""
    old, new = ({row[:4]: InputMeasure(*row) for row in each.iter_rows()} for each in (before, now))
    in_both = {key[:3] for key in old} & {key[:3] for key in new}
    for key, either in sorted((old | new).items()):
        if key[:3] in in_both:
            nothing = either._replace(value=0)
            yield old.get(key, nothing), new.get(key, nothing)


def _worded(old: InputMeasure, new: InputMeasure) -> str:
    """The change as a rough share, from which no small count can be worked out."""
    what = f"in {old.input}, {_NAMES[old.measure].format(**old._asdict())}"
    way = "fell" if new.value < old.value else "rose"
    small, large = sorted((old.value, new.value))
    if small <= large / FEW or (old.measure in ("rows", "participants") and small < FEW):
        return f"{what} {way} sharply"
    return f"{what} {way} by {abs(new.value / old.value - 1):.0%}"


def _definition(measure: InputMeasure, wave: BaseWave) -> list[object]:
    """The settings that decide a measure."""
    if (source := dict(sources_in(wave)).get(measure.input)) is None:
        return []
    if isinstance(source, Margin):  # Its number is another's, once tables are added or moved.
        names = [getattr(each.file, "name", "") for each in wave.margin]
        rank = sorted(names).index(getattr(source.file, "name", ""))
        cells = wave.cells and _bearing(wave.cells.model_dump(mode="json"))
        return [len(names), rank, cells, _bearing(source.model_dump(mode="json"))]
    if measure.measure == "rows":
        section = getattr(wave, measure.input.partition(".")[0])
        window = [getattr(section, key, None) for key in sorted(_WINDOW)]
        return [window, [getattr(source, key, None) for key in sorted(_WHICH_ROWS)]]
    own = _bearing(source.model_dump(mode="json"))
    for key in ("missing", "recode", "reverse", "columns"):  # Those of other questions are apart.
        own[key] = {c: v for c, v in own[key].items() if not _another_question(c, measure, wave)}
    steps = [each for each in wave.sections() if each.supplies(wave) != Supplies()]
    shared = [_bearing(each.model_dump(mode="json")) for each in (wave.cells, *steps) if each]
    if measure.column not in {each.column for each in wave.indicators()}:
        return [own, shared]
    question = wave.indicator(measure.column)
    return [own, shared, question.among, question.yes, question.kind]


def _another_question(column: str, measure: InputMeasure, wave: BaseWave) -> bool:
    questions = wave.indicators()
    routes = {name for each in questions for name, _ in each.among}
    return column != measure.column and column in {each.column for each in questions} - routes


def _bearing(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _bearing(value) for key, value in settings.items() if key not in _NO_BEARING}
