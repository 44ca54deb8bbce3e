"""Made-up studies from a known staged tree, for benchmarks and tests."""

from math import prod

import numpy as np
import polars as pl

SHAPES = {7: (2,), 9: (3,), 15: (2, 2), 31: (2, 2, 2), 55: (2, 3, 3), 117: (3, 2, 2, 3)}
SHAPES |= {487: (2, 3, 3, 3, 3), 2187: (3, 3, 3, 3, 3, 3)}
"""For each number of situations, the number of labels of each covariate."""


def simulate(
    situations: int, seed: int, outcome_stages: int = 4, per_path: float = 100
) -> pl.DataFrame:
    """One row per person invited.

    The columns are group, x1, x2, ... and participated; x2, x4, ... can be missing. Situations
    get their stages at random, so that the stages follow no regression pattern.
    """
    rng, shape = np.random.default_rng(seed), SHAPES[situations]
    labels: dict[str, list[str | None]] = {"group": ["case", "control"]}
    for i, width in enumerate(shape, start=1):
        labels[f"x{i}"] = [*(f"v{j}" for j in range(width - 1)), f"v{width - 1}" if i % 2 else None]
    labels["participated"] = ["no", "yes"]
    place, paths, columns = np.zeros(int(per_path * 2 * prod(shape)), int), 1, []
    for name, names in labels.items():
        stages, highest = (outcome_stages, 0.85) if name == "participated" else (3, 0.55)
        stages = min(stages, paths)
        stage = rng.permutation(np.arange(paths) % stages)
        last = np.linspace(0.2, highest, stages) if paths > 1 else np.array([0.6])
        others = rng.dirichlet(np.full(len(names) - 1, 12.0), size=stages) * (1 - last)[:, None]
        edge = (rng.random((len(place), 1)) >= others.cumsum(axis=1)[stage[place]]).sum(axis=1)
        columns.append(pl.Series(name, names, pl.String).gather(edge))
        place, paths = place * len(names) + edge, paths * len(names)
    return pl.DataFrame(columns)
