"""Spell each category one way in all of a wave's files."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from fullsample.core.labels import fold, tidy, truth
from fullsample.readers.meaning import distinct, mapped

Names = Mapping[str, Mapping[str, str]]


def spelt_alike(
    frames: Sequence[pl.DataFrame], names: Sequence[Names] = (), skip: Collection[str] = ()
) -> list[pl.DataFrame]:
    """The frames with their shared labels matched. `names` are each frame's value labels."""
    frames, names = list(frames), names or [{}] * len(frames)
    holders: dict[str, list[int]] = {}
    for i, frame in enumerate(frames):
        for column, dtype in frame.schema.items():
            if dtype == pl.String and column not in skip:
                holders.setdefault(column, []).append(i)
    for column, held in holders.items():
        books = [names[i].get(column, {}) for i in held]
        if len(held) == 1 and not books[0]:
            continue
        levels = [distinct(frames[i][column]) for i in held]
        for i, to in zip(held, _one_spelling(levels, books), strict=True):
            if any(old != new for old, new in to.items()):
                frames[i] = frames[i].with_columns(mapped(frames[i][column], to, pl.String))
    return frames


def _one_spelling(
    levels: Sequence[Sequence[str]], books: Sequence[Mapping[str, str]]
) -> list[dict[str, str]]:
    """For each file, the label that each of its codes becomes."""
    by_code = [{code: code for code in codes} for codes in levels]
    by_name = [dict(book) or own for book, own in zip(books, by_code, strict=True)]
    # Codes serve only against a file that has no names, since two codebooks may run opposite ways.
    choices = [by_name] if all(books) else [by_name, by_code]
    answers = [list(map(_answers, choice)) for choice in choices]
    choices += [choice for choice in answers if all(all(each.values()) for each in choice)]
    best = min(choices, key=_unmatched)
    spellings: dict[str, str] = {}
    every = {tidy(label) for each in best for label in each.values()}
    for label in sorted(every, key=lambda label: (len(label), label.swapcase())):
        spellings.setdefault(fold(label), label)
    return [{code: spellings[fold(label)] for code, label in each.items()} for each in best]


def _answers(labels: Mapping[str, str]) -> dict[str, str]:
    """Each label as 1, 0 or neither. T and F count only as a pair, since F alone may be a sex."""
    pair = {"t": "1", "f": "0"} if set(map(fold, labels.values())) == {"t", "f"} else {}
    return {code: truth(label) or pair.get(fold(label), "") for code, label in labels.items()}


def _unmatched(files: Sequence[Mapping[str, str]]) -> int:
    keys = [set(map(fold, each.values())) for each in files]
    return len(set.union(*keys) - set.intersection(*keys))
