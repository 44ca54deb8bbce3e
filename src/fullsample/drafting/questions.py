"""Guess which of a survey's columns are to be corrected, their kinds, and who was asked."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fullsample.core.labels import truth
from fullsample.core.text import first_few
from fullsample.drafting.profile import FEWEST, Profile
from fullsample.drafting.toml import DraftSection, entry
from fullsample.drafting.vocabulary import seems
from fullsample.readers.indicators import may_be_codes
from fullsample.readers.meaning import Recode, codes, raw
from fullsample.readers.no_answer import NO_ANSWER, suspect_labels, suspect_numbers
from fullsample.readers.table import as_label

DESIGN = ("id", "weight", "design_weight", "consent", "strata", "psu")
_NEVER_ANSWERS = (*DESIGN, "calls", "age", "sex", "place", "time", "season", "deprivation")
_MOST = 60
"""Questions in a draft."""
_NEARLY_ALL = 0.8
_WHY = {
    "kind": "amount, binary, category or continuous",
    "among": "who was asked",
    "weight": "only those who have this weight were asked",
}


@dataclass(frozen=True, repr=False)
class _Question:
    kind: str
    missing: list[str]
    answered: pl.Series


def corrections(
    survey: Profile, source: DraftSection, shared: Collection[str]
) -> list[DraftSection]:
    """[defaults] and the [[correct]] sections. Codes for no answer are added to `source`."""
    taken = {*shared, *survey.all("weight"), *survey.replicates}
    groups = [
        column
        for column in survey.columns
        if column not in taken
        and (seems(column, "background") or seems(column, "place"))
        and not any(seems(column, role) for role in (*DESIGN, "answer"))
        and 1 < len(survey.codes(column)) <= 30
    ]
    free = [
        column
        for column in survey.columns
        if column not in (*taken, *groups)
        and (seems(column, "answer") or not any(seems(column, role) for role in _NEVER_ANSWERS))
    ]
    read = {column: found for column in (*free, *groups) if (found := _question(survey, column))}
    # Codes are as often a place as an answer, so a category needs a telling name, or labels and
    # a code for no answer.
    likely = [
        c
        for c in free
        if c in read
        and (
            seems(c, "answer")
            or read[c].kind != "category"
            or (read[c].missing and survey.labels(c) != survey.codes(c))
        )
    ]
    if not likely:
        section = DraftSection("[[correct]]")
        question = f"Which answer is to be corrected? The survey has: {first_few(free, 12)}."
        section.ask(question, ("variable", "..."), ("kind", "category"))
        return [section]
    likely.sort(key=lambda c: not seems(c, "answer"))
    main = min(likely, key=lambda c: (not seems(c, "answer"), read[c].kind == "category"))
    chosen = {column: read[column] for column in dict.fromkeys([main, *likely[:_MOST]])}
    routes = {c: _route(survey, c, chosen) for c in chosen}
    if routes[main] is None or seems(main, "answer"):
        routes[main] = {}
    drafted = {column: keys for column, keys in routes.items() if keys is not None}
    groups = groups if len(drafted) > 1 else []
    _state_missing(survey, source, read, [*drafted, *(c for c in groups if c in read)])
    if (missing := chosen[main].missing) and chosen[main].kind == "amount":
        names = Recode(survey.table, main).book.names
        zero = next((c for c in missing if "applicable" in names.get(c, "").lower()), missing[0])
        source.ask(
            f"Does a code of '{main}' mean none at all, as 'not applicable' may for a "
            "non-drinker? Then it is a zero, not a missing answer.",
            (entry("recode", main), {zero: 0}),
        )

    alike: dict[str, tuple[dict[str, object], list[str]]] = {}
    for column, route in drafted.items():
        keys = {"kind": chosen[column].kind, **route}
        alike.setdefault(repr(keys), (keys, []))[1].append(column)
    sections = []
    for keys, columns in alike.values():
        sections.append(section := DraftSection("[[correct]]"))
        section.guess("variable", columns if columns[1:] else columns[0])
        for key, item in keys.items():
            section.guess(key, item, _WHY[key])
    common = DraftSection("[defaults]") if len(drafted) > 1 else sections[0]
    sex = [column for column in shared if seems(column, "sex")][:1]
    common.guess("within", sex, "a model for each")
    common.guess("by", [[column] for column in (*sex, *groups)])
    sections[0].guess("calls", survey.first("calls"), "for the late-respondent scenarios")
    if partly := [column for column in routes if column not in drafted]:
        sections[-1].ask(
            f"Who was asked {first_few(partly, 12)}? Many have no answer. Add a section with "
            "`among`, or if no answer means none, an entry in [derive]."
        )
    if others := [each for each in free if each not in routes]:
        sections[-1].ask(f"Correct others too? Add to `variable` any of: {first_few(others, 12)}.")
    return [common, *sections] if len(drafted) > 1 else sections


def _question(survey: Profile, column: str) -> _Question | None:
    if not (found := _kind_and_codes(survey, column)):
        return None
    skipped = {*found[1], *Recode(survey.table, column).book.missing}
    values = raw(survey.table, column)
    if values.dtype.is_numeric():
        numbers = pl.Series(list(skipped), dtype=pl.String).cast(pl.Float64, strict=False)
        silent = values.cast(pl.Float64).is_in(numbers.implode())
    else:
        silent = codes(survey.table, column).is_in([*skipped, "NA"])
    return _Question(*found, ~silent.fill_null(True))


def _route(
    survey: Profile, column: str, questions: Mapping[str, _Question]
) -> dict[str, object] | None:
    """The keys that say who was asked: none if nearly all answered, and None if it is unclear."""
    answered = questions[column].answered
    if answered.sum() >= _NEARLY_ALL * len(answered):
        return {}

    def explains(asked: pl.Series) -> bool:
        asked = asked.fill_null(False)
        return not (answered & ~asked).any() and answered.sum() >= 0.9 * int(asked.sum())

    for weight in list(survey.all("weight"))[1:]:
        if explains(survey.table[weight].cast(pl.Float64, strict=False) > 0):
            return {"weight": weight}
    filters = [c for c, q in questions.items() if q.kind == "binary" and c != column]
    filters = [c for c in filters if questions[c].answered.sum() >= _NEARLY_ALL * len(answered)]
    for other in filters:
        held = codes(survey.table, other)
        for code, label in zip(survey.codes(other), survey.labels(other), strict=True):
            if explains(held == code):
                return {"among": {other: label}}
    return None


def _state_missing(
    survey: Profile, source: DraftSection, read: Mapping[str, _Question], used: Sequence[str]
) -> None:
    """A negative code that several columns share is stated once, unless one has it as an answer."""
    held = Counter(code for each in read.values() for code in each.missing if code.startswith("-"))
    everywhere = [code for code, columns in held.items() if columns > 1 and len(used) > 1]
    for column, each in read.items():
        if (values := survey.numbers(column)) is not None and each.kind == "continuous":
            own = set(map(as_label, values.filter(values < 0).unique())) - set(each.missing)
            everywhere = [code for code in everywhere if code not in own]
    source.guess(entry("missing", "*"), sorted(everywhere), "codes for no answer, in every column")
    for column in used:
        own_codes = [code for code in read[column].missing if code not in everywhere]
        source.guess(entry("missing", column), own_codes, "codes for no answer")


def _kind_and_codes(survey: Profile, column: str) -> tuple[str, list[str]] | None:
    """The column's kind and its codes for no answer, or None if it cannot be an answer."""
    book, values = Recode(survey.table, column).book, survey.numbers(column)
    missing = {code for code, name in book.names.items() if NO_ANSWER.search(name)}
    if values is None:
        missing |= set(suspect_labels(labels := survey.codes(column)))
        answers = set(labels) - missing
        kind = "binary" if all(map(truth, answers)) else "category"
        return (kind, sorted(missing)) if 1 < len(answers) <= 30 else None
    suspect = suspect_numbers(values.to_numpy())
    missing |= {as_label(code) for code in suspect if (values == code).sum() >= FEWEST}
    skipped = pl.Series([*missing, *book.missing], dtype=pl.String).cast(pl.Float64, strict=False)
    given = values.filter(~values.is_in([*skipped.drop_nulls(), *suspect])).unique().sort()
    if given.is_empty():
        return None
    names = [book.names.get(as_label(value)) for value in given.head(1000)]
    whole, low, high = (given == given.round()).all(), given[0], given[-1]
    if given.is_in([0.0, 1.0]).all() or all(truth(name or "") for name in names):
        kind = "binary"
    elif all(names) or may_be_codes(given.to_numpy()):
        kind = "category"
    elif whole and low >= 100 and ((high < 1.5 * low and len(given) < 35) or low >= 10_000):
        return None  # Numbered places, or people.
    else:
        kind = "amount" if low >= 0 else "continuous"
    return (kind, sorted(missing)) if len(given) > 1 or seems(column, "answer") else None
