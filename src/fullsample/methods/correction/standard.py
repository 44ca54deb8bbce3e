"""The standard population of a directly standardised figure."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from fullsample.core.errors import SettingsError
from fullsample.core.labels import span
from fullsample.methods.correction.cells import Grid
from fullsample.methods.correction.settings import Correct
from fullsample.readers.answers import known_label
from fullsample.stats.types import Floats, Ints

# The 2013 European Standard Population (Eurostat), in five-year bands from 0-4 to 90 and over.
ESP_2013 = 100 * np.array(
    [50, 55, 55, 55, 60, 60, 65, 70, 70, 70, 70, 65, 60, 55, 50, 40, 25, 15, 10]
)


class StandardPopulation(NamedTuple):
    band: Ints
    """Each cell's band, such as its age group."""
    share: Floats
    """Each band's share of the standard population."""


def standard_population(
    grid: Grid, settings: Correct, left_out: Collection[str] = ()
) -> StandardPopulation:
    """The cells of a band that is `left_out` hold nobody who was asked, and join a neighbour's."""
    assert settings.standardise is not None
    bands, given = grid[settings.standardise], settings.standard
    kept = np.flatnonzero([label not in left_out for label in bands.levels])
    labels = [bands.levels[place] for place in kept]
    if given == "population":
        sizes = bands.totals(grid.population)[kept]
    elif given == "esp2013":
        sizes = np.array([european_standard(label) for label in labels])
    else:
        named = {known_label(bands.name, key, bands.levels): size for key, size in given.items()}
        if lacking := [label for label in labels if label not in named]:
            raise SettingsError(f"`standard` needs a weight for {bands.name} {', '.join(lacking)}.")
        sizes = np.array([named[label] for label in labels])
    band = np.minimum(np.searchsorted(kept, bands.codes), len(kept) - 1)
    return StandardPopulation(band, sizes / sizes.sum())


def european_standard(label: str) -> float:
    """The people of an age band in `ESP_2013`, taken as evenly spread within each five years.

    A bare number is refused, since it is more often a band's code than one year of age.
    """
    by_year = np.repeat(ESP_2013 / 5, 5)
    ages = span(label)
    if ages is None or ages[0] >= len(by_year) or label.replace(".", "").isdigit():
        raise SettingsError(
            f"'{label}' is not an age band such as 20-24 or 75+. Give `standard` as weights."
        )
    return float(by_year[int(ages[0]) : int(min(ages[1] + 1, len(by_year)))].sum())
