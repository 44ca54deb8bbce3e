"""Made-up volunteer samples whose population is known.

`python -m tests.support.volunteers` rewrites the files of the example wave.
"""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, ndtri


def normal_population(
    rng: np.random.Generator, size: int, width: int = 1, correlation: float = 0.5
) -> pl.DataFrame:
    """Normal auxiliaries z1, z2, ..., their best proxy x, an outcome y, and its top 30%, `yes`."""
    z = rng.standard_normal((size, width))
    x = z.sum(axis=1) / np.sqrt(width)
    y = correlation * x + np.sqrt(1 - correlation**2) * rng.standard_normal(size)
    columns = {f"z{place + 1}": z[:, place] for place in range(width)}
    return pl.DataFrame({**columns, "x": x, "y": y, "yes": (y > ndtri(0.7)).astype(int)})


def volunteers(
    rng: np.random.Generator, people: pl.DataFrame, share: float, on_x: float, on_y: float
) -> pl.DataFrame:
    """About `share` of the people, with these log odds of taking part."""
    odds = np.log(share / (1 - share)) + on_x * people["x"] + on_y * people["y"]
    return people.filter(rng.random(len(people)) < expit(odds.to_numpy()))


def write_example(folder: Path, size: int = 60_000) -> None:
    """A town's adults, of whom the healthier, older and better educated join a health panel."""
    rng = np.random.default_rng(7)
    age, female = rng.integers(18, 80, size), rng.integers(0, 2, size)
    education = rng.choice(3, size, p=[0.3, 0.42, 0.28])
    rents = rng.random(size) < expit(0.3 - 0.6 * education - 0.03 * (age - 45))
    years = (age - 48) / 18

    def latent(mean: np.ndarray) -> np.ndarray:
        return mean + rng.standard_normal(size)

    wellbeing = latent(0.3 * years + 0.45 * education - 0.6 * rents)
    activity = latent(-0.55 * years + 0.35 * education - 0.25 * female)
    smoking = latent(-0.45 - 0.2 * years - 0.5 * education + 0.6 * rents)
    people = pl.DataFrame(
        {
            "age": age,
            "sex": np.array(["male", "female"])[female],
            "education": np.array(["school", "college", "degree"])[education],
            "tenure": np.where(rents, "rents", "owns"),
            "wellbeing": (48 + 7 * wellbeing).round().astype(int),
            "active_hours": (6 + 1.8 * activity).clip(0).round(1),
            "sleep_hours": (7 + latent(0.1 * female - 0.2 * rents)).round(1),
            "smoker": np.where(smoking > 0, "yes", "no"),
        }
    )
    odds = -4.1 + 0.3 * female + 0.1 * years + 0.15 * education - 0.15 * rents
    odds += 0.2 * wellbeing + 0.15 * activity - 0.15 * smoking
    people.filter(rng.random(size) < expit(odds)).write_csv(folder / "panel.csv")
    cells = people.group_by("age", "sex", "education", "tenure").len("people")
    cells.sort(pl.all()).write_csv(folder / "population.csv")
    print(
        people.select(pl.col("wellbeing", "^.*_hours$").mean(), pl.col("smoker").eq("yes").mean())
    )


if __name__ == "__main__":
    write_example(Path(__file__).parents[2] / "data" / "selection_bias")
