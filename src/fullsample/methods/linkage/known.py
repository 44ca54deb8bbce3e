"""Links that need no model: a trusted identifier's, and reviewers' decisions."""

from dataclasses import dataclass

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.notes import Note
from fullsample.core.sources import Source
from fullsample.methods.linkage.notes import STALE_DECISIONS
from fullsample.methods.linkage.settings import Linkage, both
from fullsample.readers.registers import Registers, where

PAIR = {"respondent": pl.Int32, "person_id": pl.String}
_DECISIONS = {"match": "match", "nonmatch": "non_match", "unsure": "unsure", "": "unsure"}


@dataclass(frozen=True, repr=False)
class KnownLinks:
    matches: pl.DataFrame
    """At most one row per respondent: respondent, person_id and basis."""
    non_matches: pl.DataFrame
    notes: list[Note]


def known_links(db: Registers, settings: Linkage) -> KnownLinks:
    """A reviewer's decision overrides the trusted identifier."""
    exact = _exact(db, settings) if settings.exact else pl.DataFrame(schema=PAIR)
    decided, notes = pl.DataFrame(schema={**PAIR, "decision": pl.String}), list[Note]()
    if settings.decisions:
        decided, notes = _decided(db, settings.decisions)
    matches, non_matches = (
        decided.filter(decision=decision).drop("decision") for decision in ("match", "non_match")
    )
    exact = exact.join(non_matches, on=list(PAIR), how="anti")
    for end in PAIR:
        exact = exact.join(matches, on=end, how="anti")
    parts = (
        matches.with_columns(basis=pl.lit("reviewer")),
        exact.with_columns(basis=pl.lit("exact")),
    )
    return KnownLinks(pl.concat(parts), non_matches, notes)


def _exact(db: Registers, settings: Linkage) -> pl.DataFrame:
    assert settings.exact
    pairs = db.frame("linkage/trusted")
    if shared := (pairs["people"] > 1).sum():
        raise InputError(
            f"{where('register', settings.register, both(settings.exact)[1])}: {shared:,} "
            "respondents' values belong to more than one person, so it cannot be trusted. Remove "
            "the duplicates, or move it from exact to fields, as number."
        )
    return pairs.drop("people")


def _decided(db: Registers, source: Source) -> tuple[pl.DataFrame, list[Note]]:
    place = where("decisions", source)
    ids = ("respondent_id", "person_id")
    db.open("decisions", source, {name: name for name in (*ids, "decision")}, ids=ids)
    rows = db.frame("linkage/decisions")
    word = pl.col("decision").fill_null("").str.to_lowercase().str.replace_all(r"[\s_-]", "")
    rows = rows.with_columns(word.replace_strict(_DECISIONS, default=None))
    if wrong := rows["decision"].null_count():
        raise InputError(
            f"{place}, column 'decision': {wrong:,} rows hold something other than match, "
            "non_match or unsure. Write one of those, or leave it blank."
        )
    rows = rows.filter(pl.col("decision") != "unsure")
    # Somebody who has withdrawn consent, or left the register, may still be in an old file.
    stale = pl.col("respondent").is_null() | (
        pl.col("person_id").is_null() & (pl.col("decision") == "non_match")
    )
    unused = len(rows.filter(stale))
    notes = [STALE_DECISIONS("decisions", count=unused)] if unused else []
    rows = rows.filter(~stale).unique()
    matches = rows.filter(decision="match")
    faults = {
        "matches name a person who is not in the register": matches["person_id"].null_count(),
        "rows call one pair both a match and a non_match": rows.select(*PAIR).is_duplicated().sum(),
        "matches give one respondent several people": matches["respondent"].is_duplicated().sum(),
        "matches give one person several respondents": (
            matches["person_id"].drop_nulls().is_duplicated().sum()
        ),
    }
    if found := [f"{place}: {n:,} {fault}. Correct them." for fault, n in faults.items() if n]:
        raise InputError(*found)
    return rows, notes
