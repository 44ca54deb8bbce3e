"""From weighed pairs to one link per respondent, and the candidates that imputation draws from."""

import numpy as np
import polars as pl

from fullsample.methods.linkage import model
from fullsample.methods.linkage.known import PAIR, KnownLinks
from fullsample.methods.linkage.settings import Linkage
from fullsample.stats.factors import dense_ranks
from fullsample.stats.types import Flags, Floats, Ints

LINKED = 0.5
"""The cut for outputs that need one link per respondent."""
NEGLIGIBLE = 0.001


def weigh(pairs: pl.DataFrame, known: KnownLinks) -> pl.DataFrame:
    """Each pair's probability, given the known links: a match rules out its rivals at both ends."""
    pairs = pairs.join(known.non_matches, on=list(PAIR), how="anti")
    for end in PAIR:
        pairs = pairs.join(known.matches, on=end, how="anti")
    pairs = pairs.sort(*PAIR)
    probability = model.probabilities(_respondent(pairs), pairs["odds"].to_numpy())
    modelled = pairs.with_columns(probability=probability, basis=pl.lit("model"))
    certain = known.matches.with_columns(odds=np.inf, probability=1.0, look_alike=False)
    order = ["respondent", -pl.col("odds"), "person_id"]
    return pl.concat([modelled, certain], how="diagonal").sort(order)


def links_of(pairs: pl.DataFrame, ids: pl.Series, usable: Flags, settings: Linkage) -> pl.DataFrame:
    """One row per respondent: their best candidate whom nobody more probable has taken.

    A link that may be to a look-alike is never accepted without review, however probable it is.
    """
    no_events = _no_events(pairs, usable, settings) > LINKED
    best = pl.col("respondent").is_first_distinct()
    pairs = pairs.with_columns(best=best).filter(best | (pl.col("probability") >= NEGLIGIBLE))
    taken = model.assign(
        _respondent(pairs),
        dense_ranks(pairs["person_id"]),
        pairs["probability"].to_numpy(),
        pairs["odds"].to_numpy(),
    )
    lost = pairs.filter(~pl.Series(taken) & pl.col("best") & (pl.col("probability") >= LINKED))
    everyone = pl.DataFrame({"respondent_id": ids, "usable": usable}).with_columns(
        respondent=pl.int_range(pl.len(), dtype=pl.Int32)
    )
    links = everyone.join(
        pairs.filter(taken), on="respondent", how="left", maintain_order="left"
    ).with_columns(
        pl.col("probability").fill_null(0),
        conflict=pl.col("respondent").is_in(lost["respondent"].implode()),
    )
    low, high = settings.review_between
    status = (
        pl.when((pl.col("probability") >= high) & ~pl.col("look_alike"))
        .then(pl.lit("accepted"))
        .when(pl.col("conflict") | (pl.col("probability") >= low))
        .then(pl.lit("review"))
        .when("usable")
        .then(pl.lit("unlinked"))
        .otherwise(pl.lit("too_few_identifiers"))
    )
    linked = pl.col("probability") >= LINKED
    return links.select(
        "respondent_id",
        "person_id",
        "probability",
        status.alias("status"),
        linked.alias("linked"),
        pl.Series("no_events", no_events),
        "conflict",
        "basis",
    )


def candidates_of(
    pairs: pl.DataFrame, ids: pl.Series, usable: Flags, settings: Linkage
) -> pl.DataFrame:
    """One row per person that a respondent may be. A null person stands for "has no events"."""
    rest = _no_events(pairs, usable, settings)
    absent = np.flatnonzero(rest >= NEGLIGIBLE)
    none = pl.DataFrame({"respondent": absent, "probability": rest[absent]})
    rows = pairs.filter(pl.col("probability") >= NEGLIGIBLE).select(*PAIR, "probability")
    rows = pl.concat([rows, none], how="diagonal_relaxed").sort("respondent", maintain_order=True)
    return rows.select(
        ids.gather(rows["respondent"]).alias("respondent_id"), "person_id", "probability"
    )


def _no_events(pairs: pl.DataFrame, usable: Flags, settings: Linkage) -> Floats:
    """Each respondent's probability of being absent from a register of people with events. That
    can be said only of somebody who could have been found."""
    p = pairs["probability"].to_numpy()
    rest = 1 - np.bincount(_respondent(pairs), p * (p >= NEGLIGIBLE), len(usable))
    return np.asarray(rest * usable * (settings.register_covers == "events_only"))


def _respondent(pairs: pl.DataFrame) -> Ints:
    return pairs["respondent"].to_numpy().astype(np.intp)
