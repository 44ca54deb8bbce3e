"""Linkage against Splink, and population cells against pandas."""

import sys
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Case, Peer, Size
from fullsample.simulation.demo.events import CONDITIONS, made_up_events
from fullsample.simulation.demo.people import Names, identities, invented_names
from fullsample.simulation.demo.slips import as_given, as_registered
from fullsample.stats.streams import stream

PEERS = Path(__file__).parent / "peers"
ROW_GROUP = 122_880
LINK_SIZES = {
    "small": (1_000, 100_000),
    "usual": (10_000, 1_000_000),
    "large": (100_000, 10_000_000),
}
CELL_SIZES = {"small": 50_000, "usual": 500_000, "large": 5_000_000}
LOCALES = {"en_GB": 0.35, "en_NZ": 0.25, "en_US": 0.25, "en_IE": 0.12, "en_IN": 0.03}

LINK_WAVE = """
[linkage]
identifiers = { file = "identifiers.csv", id = "respondent_id" }
register = { file = "register.parquet", id = "person_id" }
register_covers = "population"

[linkage.fields]
forename = "forename"
surname = "surname"
sex = "sex"
birth_date = "dob"
postcode = "postcode"
number = "national_number"
"""
CELL_WAVE = f"""
population = {{ file = "register.parquet", id = "person_id", birth_date = "dob" }}
cells = {{ demographics = ["sex", "age_group", "deprivation"], outcomes = ["harm", "death"] }}

[records]
baseline = 2003-07-01
years = 8
ages = [20, 64]
outcomes.harm = {{ admissions = "alcohol_hospital_phs", deaths = "alcohol_specific_death" }}
outcomes.death = {{ deaths = "any" }}

[records.deaths]
file = "deaths.parquet"
id = "person_id"
date = "death_date"
codes = "underlying_cause"

[records.admissions]
file = "episodes.parquet"
id = "person_id"
date = "admission_date"
codes = {list(CONDITIONS)}
"""


def cases(size: Size, seed: int, folder: Path) -> list[Case]:
    links, cells = folder / "links", folder / "cells"
    write_linkage(links, seed, *LINK_SIZES[size], real_names())
    write_records(cells, seed, CELL_SIZES[size])
    splink = Peer("Splink", [sys.executable, str(PEERS / "splink_linkage.py"), str(links)])
    pandas = [
        Peer(f"pandas, {way}", [sys.executable, str(PEERS / "pandas_cells.py"), str(cells), way])
        for way in ("categoricals", "plain")
    ]
    return [
        # Splink's memory grows with the register, to about 8 GB at the large size.
        Case("linkage", links / "wave.toml", [] if size == "large" else [splink]),
        Case("population cells", cells / "wave.toml", pandas),
    ]


def real_names() -> Names:
    """Faker's lists, blended. Those without frequencies supply the long tail."""

    def blend(kind: str) -> dict[str, float]:
        pool = Counter[str]()
        for locale, share in LOCALES.items():
            names = getattr(import_module(f"faker.providers.person.{locale}").Provider, kind)
            weights = names if isinstance(names, Mapping) else dict.fromkeys(names, 1.0)
            total = sum(weights.values())
            pool.update({name: share * weight / total for name, weight in weights.items()})
        return dict(sorted(pool.items()))

    return Names(blend("first_names_female"), blend("first_names_male"), blend("last_names"))


def adults(rng: np.random.Generator, size: int, names: Names | None = None) -> pl.DataFrame:
    """In random order, with ids from 1."""
    age = (16 + 79 * rng.beta(1.15, 1.8, size)).astype(np.intp)
    people = identities(rng, rng.random(size) < 0.51, age, names or invented_names(rng))
    return people[rng.permutation(size)].with_columns(
        person_id=np.arange(size) + 1, deprivation=rng.integers(1, 6, size)
    )


def linkage_files(
    seed: int, respondents: int, people: int, names: Names | None = None, absent: float = 0.08
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Identifiers, register and true links. Some respondents are absent, but not their kin."""
    rng, outside = stream(seed, "linkage"), round(absent * respondents)
    everyone = adults(rng, people + outside, names)
    present = rng.choice(people, respondents - outside, replace=False)
    sample = everyone[rng.permutation(np.append(present, people + np.arange(outside)))]
    ids = pl.Series("respondent_id", np.arange(respondents) + 1)
    truth = sample.select(ids, pl.when(pl.col("person_id") <= people).then("person_id"))
    identifiers = as_given(rng, sample, everyone).with_columns(ids)
    return identifiers, as_registered(rng, everyone.head(people)), truth


def write_linkage(
    folder: Path, seed: int, respondents: int, people: int, names: Names
) -> pl.DataFrame:
    """Returns the true links."""
    identifiers, register, truth = linkage_files(seed, respondents, people, names)
    folder.mkdir(parents=True, exist_ok=True)
    identifiers.write_csv(folder / "identifiers.csv")
    register.write_parquet(folder / "register.parquet", row_group_size=ROW_GROUP)
    (folder / "wave.toml").write_text(LINK_WAVE)
    return truth


def write_records(folder: Path, seed: int, people: int) -> None:
    """Six episodes for each person."""
    rng = stream(seed, "records")
    register = adults(rng, people)
    harm, death = rng.random(people) < 0.03, rng.random(people) < 0.09
    episodes, deaths = made_up_events(rng, register["person_id"].to_numpy(), harm, death, 6)
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in {"register": register, "episodes": episodes, "deaths": deaths}.items():
        plain = frame.lazy().cast({pl.selectors.enum(): pl.String})
        plain.sink_parquet(folder / f"{name}.parquet", row_group_size=ROW_GROUP)
    (folder / "wave.toml").write_text(CELL_WAVE)


def score(links: pl.DataFrame, truth: pl.DataFrame, cut: float = 0.5) -> dict[str, float]:
    """A wrong link for somebody in the register is both a false and a missed one."""
    keys = ["respondent_id", "person_id"]
    made = links.filter(pl.col("probability") >= cut).cast(dict.fromkeys(keys, pl.String))
    right = len(made.join(truth.cast(pl.String), on=keys))
    wanted = truth["person_id"].count()
    return {
        "f1": 2 * right / (len(made) + wanted),
        "false": len(made) - right,
        "expected_false": float((1 - made["probability"]).sum()),
        "missed": wanted - right,
    }
