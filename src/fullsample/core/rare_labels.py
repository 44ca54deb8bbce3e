"""Keep out of messages the labels that few people hold: one may be a name in the wrong column."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from fullsample.core.errors import FullsampleError
from fullsample.core.study import Study

FEW = 10
"""The default policy's threshold. A run does not know under which policy it will be released."""
RARE = "[a rare label]"


@contextmanager
def rare_labels_hidden(study: Study) -> Iterator[None]:
    """Reword an error that is raised about the study."""
    try:
        yield
    except FullsampleError as error:
        error.args = tuple(without_rare_labels(list(map(str, error.args)), study))
        raise


def without_rare_labels(texts: list[str], study: Study) -> list[str]:
    """A label is known by standing after `=` or in quotes. Those in the wave file are left."""
    whole, typed = "\n".join(texts), repr(study.wave.model_dump())
    named = [x for x in _rare_labels(study) if x in whole and repr(x) not in typed]
    if not named:
        return texts
    labels = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    found = re.compile(rf"(?<==)(?:{labels})(?![\w-])|(['\"])(?:{labels})\1")
    return [found.sub(RARE, text) for text in texts]


def _rare_labels(study: Study) -> list[str]:
    """Those that no input shows enough people to hold, in any column."""
    wave, most = study.wave, Counter[str]()
    counted_by = wave.non_participants.count if wave.non_participants else None
    inputs = (study.survey, None), (study.population, study.population_count)
    for frame, count in (*inputs, (study.non_participants, counted_by)):
        people = frame[count] if count in frame.columns else pl.ones(len(frame), eager=True)
        for column in frame.select(pl.selectors.string()):
            held = pl.DataFrame({"label": column, "people": people}).drop_nulls()
            most |= Counter(dict(held.group_by("label").sum().rows()))
    return [label for label, people in most.items() if people < FEW]
