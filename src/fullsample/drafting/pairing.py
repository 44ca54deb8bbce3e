"""Guess which variables a survey and a population share, and what it takes to line them up."""

from collections.abc import Sequence

from fullsample.core.labels import fold, span, truth
from fullsample.core.text import first_few
from fullsample.drafting.profile import Profile, seems
from fullsample.drafting.toml import DraftSection, entry
from fullsample.readers.table import name_key

_SEXES = {
    "m": ("m", "male", "males", "man", "men"),
    "f": ("f", "female", "females", "woman", "women"),
}


def line_up(
    survey: Profile, people: Profile, ours: DraftSection, theirs: DraftSection
) -> tuple[DraftSection, list[str], set[str]]:
    """Add to both files' sections. Returns [cells], its variables, and the population's names."""
    cells, demographics, outcomes = DraftSection("[cells]"), list[str](), list[str]()
    pairs, bands = _pairs(survey, people), {}
    for column, other in pairs.items():
        own, given = survey.labels(column), people.labels(other) if other else people.across
        if other and name_key(other) != name_key(column):
            theirs.guess(entry("columns", column), other)
        is_outcome = given and all(map(truth, given)) and not seems(column, "sex")
        (outcomes if is_outcome else demographics).append(column)
        if seems(column, "age"):
            bands[column] = _bands(survey, column, given)
        elif seems(column, "deprivation"):
            for section, levels, others in (ours, own, given), (theirs, given, own):
                if (len(levels), len(others)) == (10, 5):
                    section.guess("deciles", [column], "the other file has quintiles")
                section.ask(
                    f"Which way does '{column}' run in this file: is 1 the most or the least "
                    "deprived? Totals cannot show it. If the files differ, reverse one of them.",
                    (entry("reverse", column), [1, min(len(own), len(given)) or 5]),
                )
        elif not is_outcome and set(map(fold, given)) not in (
            set(map(fold, own)),
            set(survey.codes(column)),
        ):
            _match_labels(theirs, column, own, given)
    cells.guess("demographics", demographics, "the variables that both files have")
    cells.guess("outcomes", outcomes, "those that are yes or no")
    for column, found in bands.items():
        cells.guess(entry("bands", column), found, "other ages are left out of both files")
    if not demographics:
        cells.ask("Which variables do both files have?", ("demographics", ["sex", "age_group"]))
    cells.ask(
        "Do both files cover the same place and year, and follow outcomes over the same dates?"
    )
    return cells, demographics + outcomes, set(filter(None, pairs.values()))


def _pairs(survey: Profile, people: Profile) -> dict[str, str | None]:
    """The population's column for each of the survey's; None for ages across."""
    theirs = {name_key(column): column for column in people.columns}
    pairs: dict[str, str | None] = {
        column: other
        for column in survey.columns
        if (other := theirs.get(name_key(column)))
        and not any(seems(column, role) for role in ("id", "weight", "count", "strata", "psu"))
        and len(people.codes(other)) > 1
    }
    for role in ("sex", "age", "deprivation"):
        if (column := survey.first(role)) and not any(seems(each, role) for each in pairs):
            if other := people.first(role):
                pairs[column] = other
            elif role == "age" and has_ages_across(people):
                pairs[column] = None
    return dict(sorted(pairs.items(), key=lambda pair: survey.columns.index(pair[0])))


def has_ages_across(people: Profile) -> bool:
    return any((ends := span(name)) and ends[0] < 130 for name in people.across)


def _bands(survey: Profile, column: str, given: Sequence[str]) -> list[str]:
    """The coarser file's bands; if both have single years, bands of ten that both files cover."""
    own = survey.labels(column)
    if set(map(fold, own)) == set(map(fold, given)) and len(own) < 20:
        return []
    ours, theirs = ([ends for x in labels if (ends := span(x))] for labels in (own, given))
    if not ours or not theirs:
        return []
    low, high = max(min(ours)[0], min(theirs)[0]), min(max(ours)[1], max(theirs)[1])
    for labels, spans in sorted([(own, ours), (list(given), theirs)], key=lambda x: len(x[1])):
        if sum(first < last for first, last in spans) > 1:
            return [x for x in labels if (ends := span(x)) and low <= ends[0] <= high]
    starts = [int(low), *(age for age in range(5, 130, 10) if low + 3 < age < high - 3)]
    ends_at = [age - 1 for age in starts[1:]] + [int(high)]
    return [f"{first}-{last}" for first, last in zip(starts, ends_at, strict=True)]


def _match_labels(
    section: DraftSection, column: str, own: Sequence[str], given: Sequence[str]
) -> None:
    def sense(label: str) -> str:
        return next((sex for sex, words in _SEXES.items() if fold(label) in words), fold(label))

    targets = {sense(label): label for label in own}
    recode = {label: targets.get(sense(label), "?") for label in given}
    if "?" not in recode.values():
        section.guess(entry("recode", column), recode, "the survey's labels")
    else:
        question = f"The survey's labels of '{column}' are {first_few(own, 12)}. Which is which?"
        section.ask(question, (entry("recode", column), recode))
