"""Evidence on whether the files arrived whole: their rows, their dates, and the links they give."""

from contextlib import suppress

from scipy import special

from fullsample.checks.evidence import FEW, Evidence
from fullsample.checks.gaps import barest_stretch
from fullsample.checks.own import open_input
from fullsample.core.check_settings import CheckName
from fullsample.core.errors import InputError
from fullsample.core.sources import sources_in
from fullsample.core.study import EventDates, Study


def with_every_input(study: Study) -> Study:
    """With the rows of the inputs that no step has counted, such as a code list."""
    for key, source in sources_in(study.wave):
        if key not in study.deliveries:
            # Without its method's columns a header may not be found. That matters to a promise.
            with suppress(*[InputError] * (source.rows is None)):
                if counted := open_input(key, source, ()).delivery:
                    study = study.with_deliveries({key: counted})
    return study


def evidence(study: Study) -> dict[CheckName, Evidence]:
    """A check that does not apply has no values."""
    promised = (
        (
            each.found - each.promised,
            f"{key} has {each.found:,} rows, but rows = {each.promised} were promised.",
        )
        for key, each in study.deliveries.items()
        if each.promised is not None
    )
    gaps = [_gap(key, dates) for key, dates in study.event_dates.items()]
    return {
        "promised_rows": Evidence.each(promised),
        "events_throughout": Evidence.each((min(p * len(gaps), 1), text) for p, text in gaps),
        "link_rate": _link_rate(study),
    }


def traced(study: Study) -> tuple[int, int] | None:
    """How many respondents were found, and of how many, where all of them should be."""
    wave, found = study.wave, []
    if study.links and study.links.register_lists_everybody:
        found.append((int(study.links.chosen["linked"].sum()), len(study.links.chosen)))
    outcomes = wave.cells.outcomes if wave.cells and len(study.survey) else ()
    derived = (study.survey[name] for name in outcomes if name in wave.supplied().survey)
    found += [(each.count(), len(each)) for each in derived]
    return min(found, key=lambda pair: pair[0] / pair[1], default=None)


def _gap(key: str, dates: EventDates) -> tuple[float, str]:
    """It names months, since a stretch starts and ends beside somebody's event."""
    if not dates.events:
        return 0, f"{key} has no rows."
    if not dates.window:
        return 1, ""
    first, last = dates.window
    if sum(dates.events.values()) >= FEW and not any(first <= day <= last for day in dates.events):
        return 0, f"{key} has no event between {first} and {last}."
    chance, first, last = barest_stretch(dates.events, first, last)
    when = " to ".join(dict.fromkeys(f"{day:%B %Y}" for day in (first, last)))
    return chance, f"{key} has no events, or far too few, in {when}."


def _link_rate(study: Study) -> Evidence:
    """The chance of so few links at the least rate allowed."""
    if not (counts := traced(study)):
        return Evidence.each([])
    (linked, sought), least = counts, study.wave.checks.least_link_rate
    share = f"{linked / sought:.0%}" if linked >= FEW else "Almost none"
    text = f"{share} of the respondents were found, and least_link_rate is {least:.0%}."
    return Evidence.each([(float(special.bdtr(linked, sought, least)), text)])
