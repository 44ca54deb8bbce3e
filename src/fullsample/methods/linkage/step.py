"""The linkage step of a run. Identifiers go no further than this."""

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.study import Study
from fullsample.core.tables import Note, Tables, notes_table
from fullsample.methods.linkage import choose, quality
from fullsample.methods.linkage.inputs import Inputs, prepare
from fullsample.methods.linkage.known import PAIR, known_links
from fullsample.methods.linkage.review import review_table
from fullsample.methods.linkage.search import Search, search
from fullsample.readers.registers import registers
from fullsample.stats.streams import stream

_LOW_LINK_RATE = 0.7


def link(study: Study) -> Study:
    """Add `links`, `link_candidates` and `link_review`, all restricted, and the quality tables."""
    wave, settings = study.wave, study.wave.linkage
    assert settings is not None
    consenters = study.survey[wave.survey.id] if wave.survey and wave.survey.id else None
    with registers(threads=1) as db:
        inputs = prepare(db, settings, consenters)
        known = known_links(db, settings)
        found = search(db, inputs, settings.most_pairs)
    if not found and known.matches.is_empty():
        raise InputError(
            "The linkage found no candidates: no respondent shares enough identifiers with "
            "anybody in the register. Check the two files and the columns under [linkage]."
        )
    unweighed = (
        found.pairs.select(*PAIR, "odds")
        if found
        else pl.DataFrame(schema={**PAIR, "odds": pl.Float64})
    )
    pairs = choose.weigh(unweighed, known)
    ids, usable = inputs.respondents["id"], inputs.respondents["trusted"].is_not_null().to_numpy()
    if found:
        usable = usable | found.chance.findable
    links = choose.links_of(pairs, ids, usable, settings)
    tables = {"links": links}
    tables["link_candidates"] = choose.candidates_of(pairs, ids, usable, settings)
    if found:
        rng = stream(wave.seed, "clerical review")
        tables["link_review"] = review_table(inputs.fields, found.pairs, pairs, links, rng)
        tables |= quality.model_tables(found, inputs.fields, len(links))
    rates, uneven = quality.rates_table(_groups(study, inputs), links["linked"])
    notes = [*inputs.notes, *known.notes, *_doubts(study, found, links)]
    if settings.register_covers == "population":  # otherwise the rates are those of illness
        notes += uneven
    return study.with_tables(
        tables,
        _flow(study, links),
        quality.outcome_tables(links, pairs),
        rates,
        {"link_fields": inputs.completeness},
        notes_table("linkage", notes),
    )


def _groups(study: Study, inputs: Inputs) -> pl.DataFrame:
    """The survey's demographics in the respondents' order, or else sex as the linkage has it."""
    wave, survey = study.wave, study.survey
    names = [name for name in (wave.cells.demographics if wave.cells else ()) if name in survey]
    if names:
        return survey[names][inputs.respondents["row"]]
    if "sex" not in inputs.fields:
        return pl.DataFrame()
    return inputs.respondents.select(
        pl.col("sex").replace_strict({"M": "male", "F": "female"}, default="other or missing")
    )


def _flow(study: Study, links: pl.DataFrame) -> Tables:
    """Stages before consent are worked back from the rates."""
    survey, stages = study.wave.survey, {}
    if survey:
        responded = len(links) / study.consent_rate
        if survey.response_rate:
            stages["sampled"] = round(responded / survey.response_rate)
        stages["responded"] = round(responded)
    stages["consented"] = len(links)
    stage = "linked, or found to have no events" if links["no_events"].any() else "linked"
    stages[stage] = int((links["linked"] | links["no_events"]).sum())
    return quality.flow_table(stages)


def _doubts(study: Study, found: Search | None, links: pl.DataFrame) -> list[Note]:
    assert study.wave.linkage
    notes, linked = [], int(links["linked"].sum())
    if found and not found.fit.converged:
        text = "The model did not settle, so its probabilities are rough. Compare more fields."
        notes.append(Note("model", text, "warning"))
    if not linked:
        text = "Nobody was linked. Check that the two files are about the same people."
        notes.append(Note("links", text, "warning"))
    elif study.wave.linkage.register_covers == "events_only":
        text = "The register lists only people with events, so no match is taken as no event."
        notes.append(Note("links", f"{text} A missed link therefore hides an event."))
    elif linked < _LOW_LINK_RATE * len(links):
        text = "Many respondents have no link. If the register lists only people with events, "
        notes.append(Note("links", text + 'set register_covers = "events_only".', "warning"))
    counted = {
        "await clerical review in link_review": len(links.filter(status="review")),
        "lost their best candidate to a more probable respondent": int(links["conflict"].sum()),
        "gave too few identifiers to be found": len(links.filter(status="too_few_identifiers")),
    }
    return notes + [
        Note("links", f"Some respondents {text}.", count=n) for text, n in counted.items() if n
    ]
