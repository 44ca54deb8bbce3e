"""The tasks that deal with the store. They run where the flow does, under the wave's lock."""

import json
from pathlib import Path

from fullsample.core.glossary import GLOSSARY
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.core.view import View
from fullsample.disclosure.basis import basis
from fullsample.report.files import files
from fullsample.report.render import render
from fullsample.store import Version
from fullsample.store.contents import contents
from fullsample.store.manifest import Recipe
from fullsample.store.recipe import Stamps, recipe, refuse_changed
from fullsample.store.version import SUMMARY
from fullsample.store.writer import Writer
from fullsample.tasks.base import guarded_task
from fullsample.wave import Wave


@guarded_task
def fingerprint(wave: Wave, store: Path) -> Recipe:
    return recipe(wave, store)


@guarded_task
def report(study: Study, tables: Tables, writer: Writer, made_from: Recipe) -> dict[str, bytes]:
    """Every file of the version but its manifest."""
    wave, methods = study.wave, study.wave.methods()
    view, people = View.of(wave, tables), basis(study)
    provenance = {
        "wave": wave.name,
        "version": writer.next_number(),
        "run": writer.run,
        **made_from,
    }
    texts = {
        "report.html": render(view, provenance),
        SUMMARY: "\n\n".join(filter(None, (method.summary(view) for method in methods))),
        **files(view),
    }
    restricted = {GLOSSARY, *people, *(name for method in methods for name in method.restricted)}
    return contents(tables | people, restricted, texts)


@guarded_task
def store(
    wave: Wave,
    before: Stamps,
    writer: Writer,
    made_from: Recipe,
    tables: Tables,
    contents: dict[str, bytes],
) -> Version:
    refuse_changed(wave, before)
    checks = json.loads(tables["checks"].write_json()) if "checks" in tables else []
    return writer.commit(made_from, checks, contents)
