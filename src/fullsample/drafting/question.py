"""Guess which of a survey's columns is to be corrected, its kind, and its codes for no answer."""

from collections.abc import Collection

import polars as pl

from fullsample.core.labels import truth
from fullsample.core.text import first_few
from fullsample.drafting.profile import FEWEST, Profile
from fullsample.drafting.toml import DraftSection, entry
from fullsample.drafting.vocabulary import seems
from fullsample.readers.indicators import may_be_codes
from fullsample.readers.meaning import Recode
from fullsample.readers.no_answer import NO_ANSWER, suspect_labels, suspect_numbers
from fullsample.readers.table import as_label

DESIGN = ("id", "weight", "design_weight", "consent", "strata", "psu")
_NEVER_ANSWERS = (*DESIGN, "calls", "age", "sex", "place", "time", "season", "deprivation")


def correction(survey: Profile, source: DraftSection, shared: Collection[str]) -> DraftSection:
    section = DraftSection("[[correct]]")
    taken = {*shared, *survey.all("weight")}
    free = [
        column
        for column in survey.columns
        if column not in taken
        and (seems(column, "answer") or not any(seems(column, role) for role in _NEVER_ANSWERS))
    ]
    read = {column: found for column in free if (found := _kind_and_codes(survey, column))}
    # Codes are as often a place as an answer, so a category is offered only by its name.
    likely = [c for c in read if seems(c, "answer") or read[c][0] != "category"]
    if not likely:
        question = f"Which answer is to be corrected? The survey has: {first_few(free, 12)}."
        section.ask(question, ("variable", "..."), ("kind", "category"))
        return section
    column = min(likely, key=lambda c: (not seems(c, "answer"), read[c][0] == "category"))
    kind, missing = read[column]
    section.guess("variable", column)
    section.guess("kind", kind, "amount, binary, category or continuous")
    source.guess(entry("missing", column), missing, "codes for no answer")
    if missing and kind == "amount":
        names = Recode(survey.table, column).book.names
        zero = next((c for c in missing if "applicable" in names.get(c, "").lower()), missing[0])
        source.ask(
            f"Does a code of '{column}' mean none at all, as 'not applicable' may for a "
            "non-drinker? Then it is a zero, not a missing answer.",
            (entry("recode", column), {zero: 0}),
        )
    if sex := next((c for c in shared if seems(c, "sex")), None):
        section.guess("within", [sex], "a model for each")
        section.guess("by", [[sex]])
    section.guess("calls", survey.first("calls"), "for the late-respondent scenarios")
    if others := [each for each in free if each != column]:
        section.ask(f"Correct others too? Copy this section for any of: {first_few(others, 12)}.")
    return section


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
