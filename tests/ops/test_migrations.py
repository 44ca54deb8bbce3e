"""Tables stored without a glossary get the one that a run would have written."""

import polars as pl

from fullsample.core.glossary import GLOSSARY
from fullsample.store.migrations import with_glossary
from fullsample.wave import load_wave
from tests.release.waves import UNITS, people, run_tables, wave


def test_every_name_gets_back_its_parts():
    survey = people(900, areas=(">=50,000", "a, b", "isle"), skew=0.1)
    asked = {"totals": True, "standardise": "sex", "by": [["area"], ["sex", "area"]]}
    compare = [{"where": {"area": "a, b"}, "reference": {"area": ">=50,000"}}]
    settings = load_wave(
        wave(
            survey.with_columns(pl.col("smokes").replace("Once", "above_14")),
            UNITS | asked | {"quantiles": [0.5], "compare": compare},
            {"variable": "smokes", "kind": "category", **asked},
        )
    )
    tables = run_tables(settings)
    written = tables.pop(GLOSSARY)
    made = with_glossary(settings, tables)[GLOSSARY]

    names = written.filter(pl.col("kind").is_in(["domain", "statistic"]), pl.col("name") != "all")
    assert len(names) == 28 and set(names.rows()) <= set(made.rows())
    notes = made.filter(kind="note")
    assert (
        notes["name"].str.contains("isle").any() and not notes["parts"].str.contains("isle").any()
    )
