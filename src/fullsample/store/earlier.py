"""What a wave's last version measured of its inputs, for the checks on drift."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from fullsample.checks.drift import CHECK_OF, LastMeasured, comparable
from fullsample.checks.measures import InputMeasure, as_table, counted, of_people
from fullsample.core.errors import SettingsError, VerificationError
from fullsample.core.standard_tables import DELIVERIES
from fullsample.disclosure.basis import BASIS
from fullsample.store.folders import Store
from fullsample.store.version import Version
from fullsample.wave import Wave


def last_measures(store: Store, wave: Wave) -> LastMeasured | None:
    """Those of the latest version that is not damaged, if the wave has one."""
    for version in reversed(store.versions(wave.name)):
        with suppress(VerificationError):
            then = version.settings()
            measures = (
                version.table(DELIVERIES.name)
                if DELIVERIES.name in version.table_names()
                else as_table(_from_results(version, then))
            )
            # A reason that was in the wave file then cannot be about a change made since.
            given = then.checks.overrides
            reasons = {name: given[name] for name in given if name in CHECK_OF.values()}
            return LastMeasured(comparable(measures, then, wave), reasons)
    return None


def _from_results(version: Version, wave: Wave) -> Iterator[InputMeasure]:
    """Release 0.1.0 stored no measures, but its other tables give the main ones."""
    names = version.table_names(restricted=True)
    if "record_files" in names:
        for file, rows in version.table("record_files").select("file", "rows").iter_rows():
            yield counted(f"records.{file}", "rows", rows)
    if "link_fields" in names:
        register = version.table("link_fields").filter(file="register")
        yield from (counted("linkage.register", "rows", rows) for rows in register["people"][:1])
    if "population" in names and wave.cells and wave.population and not wave.population.weight:
        cells = version.table("population")
        yield from of_people("population", cells, wave.cells.columns, "count", None)
    if BASIS in names and wave.survey:
        with suppress(SettingsError):  # Only its owner may read it.
            people = version.table(BASIS)
            if wave.survey.weight in people.columns:
                people = people.filter(pl.col(wave.survey.weight) > 0)
            yield counted("survey", "participants", len(people))
