"""Find the waves of a series, in time order."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from fullsample.core.errors import SettingsError
from fullsample.core.glossary import Glossary
from fullsample.core.labels import in_order
from fullsample.core.settings import nearest
from fullsample.store import Store, Version
from fullsample.wave import Wave


@dataclass(frozen=True)
class Point:
    """A wave's latest version."""

    version: Version
    wave: Wave
    period: float
    """Its place in the order of names, from 1, where no wave of the series gives a period."""

    @cached_property
    def glossary(self) -> Glossary:
        """The domains and statistics behind the names in its tables."""
        return self.version.view().glossary


def find_series(store: Store, name: str | None = None) -> list[Point]:
    """With no name, the store's only series. Waves that name no series form one of their own."""
    series = defaultdict(list)
    for wave in in_order(store.waves()):
        for version in store.versions(wave)[-1:]:
            if "estimates" in version.table_names():
                settings = version.settings()
                series[settings.series].append((version, settings))
    named = sorted(each for each in series if each is not None)
    if name is None and len(named) > 1:
        raise SettingsError(f"The store holds several series. Name one of: {', '.join(named)}.")
    if name is not None and name not in named:
        hint = nearest(name, named) if named else "No wave file sets `series`."
        raise SettingsError(f"The store has no series '{name}'. {hint}")
    waves = series[name or next(iter(named), None)]
    if len(waves) < 2:
        raise SettingsError(
            "A trend needs two stored waves with a [[correct]] section and the same `series`. Run "
            "them with the same --store."
        )
    return _in_time(waves)


def _in_time(waves: list[tuple[Version, Wave]]) -> list[Point]:
    undated = [version.wave for version, wave in waves if wave.period is None]
    if 0 < len(undated) < len(waves):
        raise SettingsError(
            f"Add `period` to the wave file of {', '.join(undated)}, and run again."
        )
    points = [
        Point(version, wave, float(place) if wave.period is None else wave.period)
        for place, (version, wave) in enumerate(waves, 1)
    ]
    points.sort(key=lambda point: point.period)
    for one, other in pairwise(points):
        if one.period == other.period:
            raise SettingsError(
                f"{one.version.wave} and {other.version.wave} have the same period. Give one of "
                "them another `period` or another `series`."
            )
    return points
