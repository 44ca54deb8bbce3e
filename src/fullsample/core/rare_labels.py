"""Keep out of messages the labels that few people hold: one may be a name in the wrong column."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager

import polars as pl

from fullsample.core.errors import FullsampleError
from fullsample.core.study import Study

FEW = 10
"""The default policy's threshold. A run does not know under which policy it will be released."""
RARE = "[a rare label]"


@contextmanager
def labels_hidden(rare: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Reword an error that names any of these labels. They are sought only if there is one."""
    try:
        yield
    except FullsampleError as error:
        error.args = tuple(_without(list(map(str, error.args)), rare()))
        raise


def rare_labels_hidden(study: Study) -> AbstractContextManager[None]:
    """Reword an error that is raised about the study. Labels in the wave file are left."""

    def rare() -> list[str]:
        typed = repr(study.wave.model_dump())
        return [label for label in _rare_in_study(study) if repr(label) not in typed]

    return labels_hidden(rare)


def rare_in(column: pl.Series, people: pl.Series | None = None) -> list[str]:
    """The labels that few hold. Without `people`, each row is one person."""
    return [label for label, holders in _holders(column, people) if holders < FEW]


def _holders(column: pl.Series, people: pl.Series | None) -> list[tuple[str, float]]:
    people = pl.ones(len(column), eager=True) if people is None else people
    held = pl.DataFrame({"label": column.cast(pl.String), "people": people}).drop_nulls()
    return held.group_by("label").sum().rows()


def _without(texts: list[str], rare: Iterable[str]) -> list[str]:
    """A label is known by standing after `=`, in quotes, or as a word in a list."""
    whole = "\n".join(texts)
    if not (named := [label for label in rare if label and label in whole]):
        return texts
    labels = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    # A bare number in a sentence is a row or a count, though somebody's id may equal it.
    in_a_list = rf"(?<= )(?![\d,]+\.?(?:\s|$))(?:{labels})(?=[,.](?:\s|$))"
    found = re.compile(rf"(?<==)(?:{labels})(?![\w-])|(['\"])(?:{labels})\1|{in_a_list}")
    return [found.sub(RARE, text) for text in texts]


def _rare_in_study(study: Study) -> list[str]:
    """Those that no input shows enough people to hold, in any column."""
    wave, most = study.wave, dict[str, float]()
    counted_by = wave.non_participants.count if wave.non_participants else None
    inputs = (
        *((frame, None) for frame in (study.survey, study.non_consenters, study.uncounted)),
        (study.population, study.population_count),
        (study.non_participants, counted_by),
    )
    for frame, count in inputs:
        people = frame[count] if count in frame.columns else None
        for column in frame.select(pl.selectors.string()):
            for label, holders in _holders(column, people):
                most[label] = max(most.get(label, 0), holders)
    for table in study.margin_counts:
        for column in table.labels:
            for label, holders in _holders(column, table.people):
                most[label] = max(most.get(label, 0), holders)
    return [label for label, people in most.items() if people < FEW]
