"""Write the two made-up files of this example: python data/event_graphs/make.py"""

from pathlib import Path

import numpy as np
import polars as pl

rng = np.random.default_rng(2017)


def save(name: str, **columns: np.ndarray) -> None:
    counts = pl.DataFrame(columns).group_by(*columns).len("count").sort(*columns)
    counts.with_columns(pl.col(pl.String).replace("", None)).write_csv(Path(__file__).parent / name)


def yes(chance: float | np.ndarray, people: int) -> np.ndarray:
    return np.where(rng.random(people) < chance, "yes", "no")


# Age, area and a reminder bear on taking part. Sex and mode do not.
n = 12_000
age = rng.choice(["16-34", "35-64", "65+"], n, p=[0.3, 0.48, 0.22])
area = rng.choice(["deprived", "other"], n, p=[0.3, 0.7])
reminder = yes(0.5, n)
chance = np.where(age == "16-34", 0.3, 0.6) - 0.15 * (area == "deprived")
chance += 0.15 * ((reminder == "yes") & (age != "16-34"))
save(
    "invited.csv",
    sex=rng.choice(["female", "male"], n),
    age=age,
    area=area,
    mode=rng.choice(["post", "web"], n, p=[0.35, 0.65]),
    reminder=reminder,
    participated=yes(chance, n),
)

# Smokers fall ill more often, and more often leave the question on smoking blank.
n = 3_000
smokes = rng.random(n) < 0.3
ill = rng.random(n) < np.where(smokes, 0.5, 0.15)
blank = rng.random(n) < np.where(smokes, 0.3, 0.05)
save(
    "case_control.csv",
    sex=rng.choice(["female", "male"], n),
    smoking=np.where(blank, "", np.where(smokes, "smoker", "non-smoker")),
    disease=np.where(ill, rng.choice(["mild", "severe"], n, p=[0.65, 0.35]), "none"),
)
