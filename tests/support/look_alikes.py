"""A made-up register full of people who look alike, with known truth."""

import numpy as np
import polars as pl

from fullsample.simulation.demo.people import InventedNames, draw_names
from fullsample.simulation.demo.slips import as_given, as_registered
from fullsample.stats.streams import stream
from tests.support.registers import adults

_BORN, _SERIAL = pl.col("dob").dt, pl.col("serial").cast(pl.String).str.zfill(4)
_CHECK = ((pl.col("serial") * 7 + pl.col("dob").cast(pl.Int64)) % 10).cast(pl.String)
_MALE = (pl.col("sex") == "male").cast(pl.Int64)
LAYOUTS = {
    "unrelated to birth": pl.col("national_number"),
    "day first, as in Scotland or Denmark": _BORN.strftime("%d%m%y") + _SERIAL,
    "with a sign and a check, as in Sweden": _BORN.strftime("%y%m%d-") + _SERIAL + _CHECK,
    "with sex, as in South Africa": pl.format(
        "{}{}{}08", _BORN.strftime("%y%m%d"), _MALE * 5, _SERIAL
    ),
    "after a region, as in China": pl.format(
        "11010{}{}{}", pl.col("person_id") % 2, _BORN.strftime("%Y%m%d"), _SERIAL
    ),
    "as a day of the year, as in Sri Lanka": pl.format(
        "{}{}{}V", _BORN.strftime("%y"), _BORN.ordinal_day() + 500 * _MALE, _SERIAL
    ),
}
"""National numbers, in the manner of several countries."""


def look_alike_files(
    seed: int,
    respondents: int,
    people: int,
    names: InventedNames | None = None,
    absent: float = 0.2,
    layout: str = "unrelated to birth",
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Identifiers, register and true links.

    About 3% of people are twins, a fifth of them with matching forenames. 5% are incomers, who
    share 30 surnames and 20 forenames, and of whom 60% have 1 January or 1 July for a birthday.
    """
    rng, outside = stream(seed, "look-alikes"), round(absent * respondents)
    everyone = _with_matching_twins(rng, adults(rng, people + outside, names))
    everyone = _with_incomers(rng, everyone)
    serials = rng.permuted(np.tile(np.arange(10_000), (50, 1)), axis=1)
    turn = everyone.select(pl.int_range(pl.len()).over("dob")).to_series().to_numpy()
    day = everyone["dob"].cast(pl.Int64).to_numpy()
    serial = serials[day % 50, (turn + day * 131) % 10_000]
    everyone = everyone.with_columns(serial=serial).with_columns(national_number=LAYOUTS[layout])
    present = rng.choice(people, respondents - outside, replace=False)
    sample = everyone[rng.permutation(np.append(present, people + np.arange(outside)))]
    ids = pl.Series("respondent_id", np.arange(respondents) + 1)
    truth = sample.select(ids, pl.when(pl.col("person_id") <= people).then("person_id"))
    identifiers = as_given(rng, sample, everyone).with_columns(ids)
    return identifiers, as_registered(rng, everyone.head(people)), truth


def _with_matching_twins(rng: np.random.Generator, people: pl.DataFrame) -> pl.DataFrame:
    birth = ["surname", "dob", "postcode"]
    younger = ~pl.struct(birth).is_first_distinct() & pl.Series(rng.random(len(people)) < 0.2)
    matching = pl.col("forename").first().over(birth).str.head(-2) + "ia"
    return people.with_columns(forename=pl.when(younger).then(matching).otherwise("forename"))


def _with_incomers(rng: np.random.Generator, people: pl.DataFrame) -> pl.DataFrame:
    lot = pl.Series(rng.random(len(people)))

    def few(column: str, size: int) -> pl.Expr:
        rare = people[column].unique().sort().sample(size, seed=int(rng.integers(2**31)))
        names = {name: 1 / (2 + rank) for rank, name in enumerate(rare)}
        return pl.when(lot < 0.05).then(draw_names(rng, names, len(people))).otherwise(column)

    month = pl.when(lot < 0.024).then(1).otherwise(7)
    return people.with_columns(
        forename=few("forename", 20),
        surname=few("surname", 30),
        dob=pl.when(lot < 0.03).then(pl.date(_BORN.year(), month, 1)).otherwise("dob"),
    )
