"""How often the checks on deliveries stop a sound wave, and how often they catch a lost stretch.

python -m benchmarks.delivery_rates [--waves 100] [--calendars 2000]

Each wave is drawn afresh and compared with the one before, which is more noise than a refresh has.
"""

import argparse
from collections import Counter, defaultdict
from datetime import timedelta

from fullsample import pipeline
from fullsample.checks import drift
from fullsample.checks.gaps import barest_stretch
from fullsample.checks.measures import measures
from fullsample.checks.run import gather
from fullsample.core.check_settings import CheckName
from fullsample.expectations.suite import SUITE, validate
from fullsample.stats.streams import stream
from fullsample.wave import load_wave
from tests.support.deliveries import COUNTRIES, Country

GATE = ("events_throughout", "link_rate", "outcomes_alike", *drift.CHECK_OF.values())
LOSSES = {"last 60%": (0.4, 10_000), "a year": (0.3, 365), "a month": (0.3, 31)}
"""Where in the window the lost stretch starts, and its days."""


def stopped(name: str, country: Country, waves: int) -> dict[int, set[str]]:
    """The checks that stop each wave that is stopped, all judged in one batch."""
    values: dict[CheckName, list[float]] = defaultdict(list)
    owners: dict[CheckName, list[int]] = defaultdict(list)
    before = None
    for number in range(waves + 1):
        wave = load_wave(country.wave(stream(0, name, number)))
        study = pipeline.prepare(wave, checks=False)
        now = measures(study)
        if before is not None:
            for check, found in (gather(study) | drift.evidence(before, now, wave.checks)).items():
                if check in GATE:
                    values[check] += found.values.tolist()
                    owners[check] += [number] * len(found.values)
        before = now
    stops = defaultdict(set)
    for check, broken in validate(values).items():
        for place in broken:
            stops[owners[check][place]].add(str(check))
    return stops


def gaps_found(name: str, country: Country, draws: int, start: float = 0, days: int = 0) -> int:
    found, least = 0, SUITE["events_throughout"].least or 0
    for number in range(draws):
        events, first, last = country.calendar(stream(1, name, number))
        lost = first + (last - first) * start
        left = {day: n for day, n in events.items() if not lost <= day < lost + timedelta(days)}
        found += barest_stretch(left, first, last).chance < least
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, default=100)
    parser.add_argument("--calendars", type=int, default=1000)
    options = parser.parse_args()
    pipeline.blas().limit(limits=1)
    heads = ["Design", "Sound waves stopped", "Sound calendars stopped"]
    heads += [f"Loss of {loss} caught, of 50" for loss in LOSSES]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for name, country in COUNTRIES.items():
        stops = stopped(name, country, options.waves)
        causes = Counter(check for checks in stops.values() for check in checks)
        cells = [
            f"{name} ({country.admissions:,} admissions)",
            " ".join([f"{len(stops)} of {options.waves}", *causes]),
            f"{gaps_found(name, country, options.calendars)} of {options.calendars:,}",
            *(str(gaps_found(name, country, 50, *loss)) for loss in LOSSES.values()),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
