"""Read a wave's shared files into a study."""

from fullsample.readers import read
from fullsample.settings.base import Kind
from fullsample.settings.wave import Wave
from fullsample.study import Study


def read_study(wave: Wave) -> Study:
    needs = [section.needs(wave) for section in wave.sections()]
    roles: dict[str, Kind] = {"id": "id", "strata": "label", "psu": "label"}
    roles |= {"weight": "number", "design_weight": "number", "count": "number"}
    frames = {}
    for name in ("survey", "population", "non_participants"):
        if source := getattr(wave, name):
            columns: dict[str, Kind] = {
                getattr(source, role): kind
                for role, kind in roles.items()
                if getattr(source, role, None)
            }
            for need in needs:
                columns |= getattr(need, name)
            columns |= dict.fromkeys(wave.cells.columns if wave.cells else (), "label")
            frames[name] = read(source.file, source, columns)
    return Study(
        wave,
        population_count=wave.population.count if wave.population else None,
        consent_rate=(wave.survey and wave.survey.consent_rate) or 1.0,
        **frames,  # type: ignore[arg-type]
    )
